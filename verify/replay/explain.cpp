#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "ir/core/any_width.h"
#include "ir/core/typing.h"
#include "verify/prover/terms.h"
#include "verify/replay/evaluation.h"
#include "verify/replay/execution.h"
#include "verify/replay/replay.h"

namespace tenet {
namespace {

using Entry = Counterexample::Entry;
using Step = Evaluation::Step;

std::string text_of(std::span<const Scalar> values) { return fmt::format("[{}]", fmt::join(values, ", ")); }

std::string text_of(const Array& array) {
  if (array.shape().empty()) return array.at(0).to_string();
  std::vector<Scalar> values(array.size());
  for (int64_t i = 0; i < array.size(); ++i) values[i] = array.at(i);
  return fmt::format("{} {}", type_of(array), text_of(values));
}

bool wrapped(const Step& step) {
  const Term& term = *step.term;
  if (term.kind != Term::Kind::Apply || !is_machine_int(term.dtype) || step.operands.empty()) return false;
  if (is_float(step.operands[0].dtype())) return false;
  const llvm::APSInt a = exact_value(step.operands.front());
  const llvm::APSInt b = exact_value(step.operands.back());
  const llvm::APSInt result = exact_value(step.value.at(0));
  switch (term.op) {
    case Op::Cast: return result != a;
    case Op::Neg: return result != -a;
    case Op::Abs: return result < 0;
    case Op::Add: return result != a + b;
    case Op::Sub: return result != a - b;
    case Op::Mul: return result != a * b;
    case Op::FloorDiv:
    case Op::TruncDiv: return b == -1 && result != -a;
    case Op::Shl: return b < 0 || b >= bit_width(term.dtype) ? a != 0 : result != a << b.getZExtValue();
    default: return false;
  }
}

/// The steps that compute something, each once. The last shows its operands by value.
std::vector<Entry> entries_of(std::span<const Step> steps, const RuleInstance& instance, bool completed) {
  std::vector<Entry> entries;
  for (const Step& step : steps) {
    const bool is_last = completed && &step == &steps.back();
    if (!is_last && (step.repeated || step.term->operands.empty()) && !is_let(*step.term, instance)) continue;
    Term shown = *step.term;
    if (is_last && shown.kind == Term::Kind::Apply) {
      std::ranges::transform(step.operands, shown.operands.begin(), literal_term);
    }
    Entry entry = {print_term(shown, instance), text_of(step.value), wrapped(step)};
    if (is_last || std::ranges::count(entries, entry.expression, &Entry::expression) == 0) {
      entries.push_back(std::move(entry));
    }
  }
  return entries;
}

/// A function is shown only where `steps` read it.
void add_values(const RuleInstance& instance, int position, const Assigned& assigned,
                std::span<const Step> steps, std::vector<Entry>& entries) {
  const Variable& variable = instance.variables[position];
  if (variable.kind == Variable::Kind::Function) {
    std::map<std::vector<Wide>, Scalar> read;
    for (const Step& step : steps) {
      if (step.term->kind != Term::Kind::At || step.term->variable != position) continue;
      std::vector<Wide> indices;
      std::ranges::transform(step.operands, std::back_inserter(indices), &Scalar::as_int);
      read[indices] = step.value.at(0);
    }
    for (const auto& [at, value] : read) {
      entries.push_back({fmt::format("{}[{}]", variable.name, fmt::join(at, ", ")), value.to_string()});
    }
  } else if (variable.kind == Variable::Kind::PerAxis) {
    entries.push_back({variable.name, text_of(assigned.values)});
  } else if (variable.kind != Variable::Kind::Counter && variable.kind != Variable::Kind::Let) {
    const TensorType type = {variable.dtype, assigned.shape};
    entries.push_back({variable.name, type.shape.empty()
                                          ? assigned.values[0].to_string()
                                          : fmt::format("{} {}", type, text_of(assigned.values))});
  }
  if (assigned.lo) entries.push_back({fmt::format("lo({})", variable.name), assigned.lo->to_string()});
  if (assigned.hi) entries.push_back({fmt::format("hi({})", variable.name), assigned.hi->to_string()});
}

Counterexample explain_as_written(const RuleInstance& written, const Assignment& assignment) {
  Counterexample example = {assignment};
  Execution execution(written, assignment);
  execution.run(written.pattern, &example.source);
  execution.run(written.result, &example.result);
  for (int variable = 0; variable < std::ssize(written.variables); ++variable) {
    if (written.effects->is_hidden(variable)) continue;
    if (execution.is_poison(variable)) {
      example.values.push_back({written.variables[variable].name, "poison"});
    } else {
      add_values(written, variable, assignment.variables[variable], {}, example.values);
    }
  }
  return example;
}

}  // namespace

Counterexample explain(const RuleInstance& instance, const Assignment& assignment) {
  if (instance.written) return explain_as_written(*instance.written, assignment);
  Counterexample example = {assignment};
  Evaluation evaluation(instance, assignment);
  std::vector<Step> steps;
  evaluation.value(instance.pattern, &steps);
  example.source = entries_of(steps, instance, true);

  const size_t first = steps.size();
  try {
    evaluation.value(instance.result, &steps);
    example.result = entries_of(std::span(steps).subspan(first), instance, true);
  } catch (const InputError& error) {
    example.result = entries_of(std::span(steps).subspan(first), instance, false);
    example.result.push_back(
        {print_term(instance.result, instance), fmt::format("ill formed: {}", error.what())});
  }
  for (int variable = 0; variable < std::ssize(instance.variables); ++variable) {
    add_values(instance, variable, assignment.variables[variable], steps, example.values);
  }
  return example;
}

}  // namespace tenet
