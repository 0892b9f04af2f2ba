#pragma once

// Runs a rule about scalars as it was written, with its calls, traps and poison. It shares no code with
// rules/language/expansion.cpp, whose outcome the solver reads, so each sample tests one against the other.

#include "verify/prover/prover.h"

namespace tenet {

/// What running one side comes to.
struct Behaviour {
  enum class Kind : uint8_t { Value, Poison, Trap, Undefined };

  Kind kind = Kind::Value;
  Scalar value;  ///< means nothing unless the kind is Value
  /// Whether another choice of some `freeze` might have given another kind, or another value.
  bool kind_is_chosen = false;
  bool value_is_chosen = false;

  /// Whether a source that behaves so may be replaced by what gave `result`.
  bool allows(const Behaviour& result, bool no_signed_zeros) const;
};

/// The instance is one `as_written`. Methods throw IndexOverflow.
class Execution {
 public:
  Execution(const RuleInstance& instance, const Assignment& assignment)
      : instance_(instance), assignment_(assignment) {}

  /// Each op and call of the side is added to `steps`, after its operands, up to one that ends the run.
  Behaviour run(const Term& side, std::vector<Counterexample::Entry>* steps = nullptr);

  /// Whether the clause is true for some value of what is poison in it. Other effects are ignored.
  bool may_hold(const Term& clause);

  bool is_poison(int variable) const;

  /// Whether anything so far has gone where a function says that it is `unmodelled`. Then nothing else
  /// counts.
  bool left_the_model() const { return left_the_model_; }

 private:
  struct Value {
    Scalar value;
    bool is_poison = false;
    bool is_chosen = false;
  };
  enum class Truth : uint8_t { False, Either, True };
  using Locals = std::vector<Value>;

  /// `locals` are those of the function around the term, or null in the rule itself.
  Value evaluate(const Term& term, const Locals* locals);
  Value leaf(const Term& term);
  Value applied(const Term& term, std::span<const Value> operands);
  Value call(const CheckedFunction& function, Locals locals);
  Truth truth(const Term& condition, const Locals* locals);
  void note(const Term& term, const Value& value);

  const RuleInstance& instance_;
  const Assignment& assignment_;
  std::map<int, Value> lets_;
  std::optional<Behaviour::Kind> ending_;
  bool kind_is_chosen_ = false;
  bool left_the_model_ = false;
  std::vector<Counterexample::Entry>* steps_ = nullptr;
  std::string cause_;  ///< the condition that held in the latest call, if there are `steps_`
};

}  // namespace tenet
