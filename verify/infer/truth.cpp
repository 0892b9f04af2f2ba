#include "verify/infer/truth.h"

#include <array>
#include <map>

#include "ir/eval/arithmetic.h"
#include "rules/language/subterms.h"
#include "verify/replay/evaluation.h"
#include "verify/replay/execution.h"

namespace tenet::infer {
namespace {

using Column = std::vector<std::optional<Scalar>>;

/// Evaluates terms on many examples at once. Conditions share their operands, so each is evaluated once.
class Columns {
 public:
  Columns(const RuleInstance& instance, std::span<const Example*> examples)
      : instance_(instance), examples_(examples) {}

  Column of_clause(const Term& clause) {
    const auto is_as_written = [](const Term& term) { return term.kind >= Term::Kind::Invoke; };
    if (instance_.effects || contains(clause, is_as_written)) {
      return each([&](size_t row) {
        return Scalar::from_bool(Execution(instance_, examples_[row]->assignment).may_hold(clause));
      });
    }
    if (clause.rank_class < 0) return computed(clause);
    return each([&](size_t row) {
      return Scalar::from_bool(Evaluation(instance_, examples_[row]->assignment).satisfies({&clause, 1}));
    });
  }

 private:
  Column each(const auto& value_in) const {
    Column column(examples_.size());
    for (size_t row = 0; row < column.size(); ++row) {
      try {
        column[row] = value_in(row);
      } catch (const InputError&) {
        column[row].reset();
      } catch (const OutOfReach&) {
        column[row].reset();
      }
    }
    return column;
  }

  const Column& shared(const Term& term) {
    const auto [entry, is_new] = known_.try_emplace({print_term(term, instance_), term.dtype});
    if (is_new) entry->second = computed(term);
    return entry->second;
  }

  Column computed(const Term& term) {
    if (term.kind != Term::Kind::Apply) {
      return each([&](size_t row) { return Evaluation(instance_, examples_[row]->assignment).scalar(term); });
    }
    std::vector<const Column*> operands;
    operands.reserve(term.operands.size());
    for (const Term& operand : term.operands) operands.push_back(&shared(operand));
    return each([&](size_t row) -> std::optional<Scalar> {
      std::array<Scalar, 3> values;
      for (size_t i = 0; i < operands.size(); ++i) {
        if (!(*operands[i])[row]) return std::nullopt;
        values[i] = *(*operands[i])[row];
      }
      return apply(term.op, term.dtype, std::span(values).first(operands.size()));
    });
  }

  const RuleInstance& instance_;
  std::span<const Example*> examples_;
  std::map<std::pair<std::string, DType>, Column> known_;
};

}  // namespace

void append_truths(const Rule& rule, std::span<const Condition> conditions, const Examples& examples,
                   std::span<Bits> truths) {
  for (Bits& truth : truths) truth.resize(truth.size() + examples.size());
  for (size_t instance = 0; instance < rule.instances().size(); ++instance) {
    std::vector<const Example*> rows;
    for (const Example& example : examples) {
      if (example.instance == instance) rows.push_back(&example);
    }
    Columns columns(rule.instances()[instance].as_written(), rows);
    for (size_t condition = 0; condition < conditions.size() && !rows.empty(); ++condition) {
      const Column column = columns.of_clause(conditions[condition].terms[instance]);
      const size_t first = truths[condition].size() - examples.size();
      for (size_t row = 0; row < rows.size(); ++row)
        truths[condition][first + (rows[row] - examples.data())] = column[row] && column[row]->bits() != 0;
    }
  }
}

}  // namespace tenet::infer
