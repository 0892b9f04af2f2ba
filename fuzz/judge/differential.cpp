#include "fuzz/judge/differential.h"

#include <algorithm>

#include "fuzz/judge/judge.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/core/typing.h"
#include "ir/program/specialize.h"
#include "ir/program/state.h"

namespace tenet::fuzz {
namespace {

/// The same values, repeated or cut short, for the least or the greatest value of every size.
Inputs at_other_sizes(UOp sink, Inputs inputs, int64_t SizeVar::* bound) {
  SizeValues sizes;
  for (const SizeVar& dim : size_variables(sink)) inputs[dim.name] = size_entry(sizes[dim.name] = dim.*bound);
  for (const UOp param : find_all(sink, Op::Param)) {
    if (!param.is_symbolic()) continue;
    Array& given = inputs.at(param.arg_as<ParamArg>().name);
    Array resized(param.dtype(), shape_at(param.sizes(), sizes));
    for (int64_t i = 0; given.size() > 0 && i < resized.size(); ++i)
      resized.set(i, given.at(i % given.size()));
    given = resized;
  }
  return inputs;
}

/// Runs a step of the compiler under test, and gives what it threw.
std::optional<Fault> fault_in(const std::function<void()>& step) {
  try {
    step();
    return std::nullopt;
  } catch (const MissingError&) {
    throw;
  } catch (const Declined&) {
    throw;
  } catch (const Faulted& faulted) {
    return faulted.fault();
  } catch (const std::exception& error) {
    return Fault{FaultKind::Error, fmt::format("the compiler threw: {}", error.what())};
  }
}

}  // namespace

std::string_view format_as(FaultKind kind) {
  constexpr std::array<std::string_view, 4> kNames = {"mismatch", "error", "crash", "hang"};
  return kNames[static_cast<size_t>(kind)];
}

std::vector<Inputs> runs_of(UOp sink, const Inputs& inputs) {
  const Inputs later = without_states(sink, inputs);
  if (size_variables(sink).empty()) return {inputs, later};
  return {inputs, at_other_sizes(sink, later, &SizeVar::greatest),
          at_other_sizes(sink, later, &SizeVar::least)};
}

std::optional<Fault> find_fault(UOp sink, const Inputs& inputs, const CompileOptions& options,
                                const Compiler& compiler, std::optional<Standard> standard,
                                ElementCounts* counts, double tolerance) {
  std::unique_ptr<Executable> executable;
  if (std::optional<Fault> fault = fault_in([&] { executable = compiler(sink, options); })) return fault;
  std::vector<Inputs> runs = runs_of(sink, inputs);
  if (standard == Standard::Foreign) runs.resize(1);
  const bool is_stateful = std::ranges::any_of(find_all(sink, Op::Param), is_state);
  constexpr std::array kOccasions = {"", "at the greatest sizes, ", "at the least sizes, "};
  std::optional<Judge> judge;
  std::vector<Array> results;
  for (size_t run = 0; run < runs.size(); ++run) {
    // A state may be inexact, so each run is judged from the states that the one before really left.
    if (run == 0 || is_stateful || runs.size() > 2)
      judge.emplace(sink, run == 0 ? inputs : with_next_states(sink, runs[run], results),
                    standard.value_or(standard_of(options.math, options.extra_rules)), Cancellation(),
                    tolerance);
    // The expected values may share storage with the inputs, so the compiled code gets copies.
    Inputs copies;
    for (const auto& [name, array] : runs[run]) copies.emplace(name, array.clone());
    if (std::optional<Fault> fault = fault_in([&] { results = executable->run(copies); })) return fault;
    if (const std::optional<std::string> objection = judge->objection(results))
      return Fault{FaultKind::Mismatch,
                   (runs.size() == 2 && run == 1 ? "on the second run, " : kOccasions.at(run)) + *objection};
    if (counts != nullptr) *counts += judge->take_counts();
    if (copies != runs[run]) return Fault{FaultKind::Mismatch, "the compiled program changed an input"};
  }
  return std::nullopt;
}

}  // namespace tenet::fuzz
