#pragma once

#include "verify/equiv/coefficients.h"
#include "verify/equiv/scalar_prover.h"

namespace tenet::equiv {

enum class Effort : uint8_t {
  Quick,     ///< float ops are unknown functions, and the tensors that both sides share are unknown values
  Thorough,  ///< then the ops get their meaning, if little is left
  Final,     ///< then what the sides share is opened too
};

struct Likeness {
  Ruling ruling;  ///< never Refuted: only the evaluator may say that
  std::optional<Rounding> rounding;
  /// Of normal forms: whether they might match under another view of either tensor.
  bool has_same_outline = false;
  bool differs_in_a_constant =
      false;  ///< whether they were found to have the same atoms, but not the same values
};

/// Proves two tensors of one Graph equal, at a symbolic index.
class TensorProver {
 public:
  TensorProver(Licences licences, ConstantFolder& constants, bool uses_solver, const Deadline& deadline,
               std::vector<std::string>* scripts)
      : licences_(licences),
        constants_(constants),
        uses_solver_(uses_solver),
        deadline_(deadline),
        scripts_(scripts) {}

  /// The tensors of these two have one type, and `b` is the second program's. The first only compares their
  /// normal forms, which is quick. The second goes on to the solver.
  Likeness same_form(UOp a, UOp b);
  Likeness same(UOp a, UOp b, Effort effort);

  bool uses_solver() const { return uses_solver_; }
  bool is_out_of_time() const { return deadline_.has_passed(); }

  /// Whether each bool of `conclusion` is true where that of `premise` is. They have the same sizes.
  bool implies(UOp premise, UOp conclusion);

  /// From now on these tensors do not count as unknown values, even where both sides share them.
  void look_into(std::unordered_set<UOp> tensors) { opened_ = std::move(tensors); }

  /// Inputs on which some tensors that were compared may differ.
  const std::vector<Lead>& leads() const { return leads_; }

 private:
  using Cuts = std::unordered_set<UOp>;

  struct Provers {
    Provers(Licences licences, const Deadline& deadline, std::vector<std::string>* scripts)
        : comparer(licences, scripts, &deadline), scalars(deadline, scripts) {}

    ElementComparer comparer;
    ScalarProver scalars;
  };

  bool is_transparent(UOp tensor) const;
  Cuts nearest_cuts(UOp a, UOp b) const;
  /// For comparing these tensors.
  Provers& provers_for(const UOps& tensors);
  Likeness same_form(UOp a, UOp b, const Cuts& cuts);
  Ruling same_values(UOp a, UOp b, Effort effort);
  Ruling same_elements(UOp a, UOp b, const Cuts& cuts, Effort effort);
  bool same_operands(UOp a, UOp b, Effort effort);
  bool is_over_reals() const { return licences_.covers(granted_by(MathMode::Fast)); }

  Licences licences_;
  ConstantFolder& constants_;
  bool uses_solver_;
  const Deadline& deadline_;
  std::vector<std::string>* scripts_;
  std::unique_ptr<Provers> for_numbers_;
  std::unique_ptr<Provers> for_specials_;
  std::unique_ptr<TensorProver> in_ieee_;  ///< decides `implies` for a prover over the reals
  Irregularities irregularities_;
  std::unordered_set<UOp> opened_;
  std::vector<Lead> leads_;
};

/// Whether one of its elements may depend on any number of those of its sources.
inline bool is_long(UOp node) {
  return node.op() == Op::Reduce || node.op() == Op::Scatter || node.op() == Op::Put;
}

}  // namespace tenet::equiv
