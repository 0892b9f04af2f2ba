#pragma once

#include "front/models/signature.h"

namespace tenet {

/// The shapes for which a model is to be built. A model may need more of its sizes than their bounds say, as
/// when a skip connection needs an even height. The inputs' sizes are then rewritten so that they meet that
/// need at all values: `height` becomes `2 * "height // 2"`. A run tests its inputs against those sizes, so a
/// poor choice here can refuse a shape, but cannot give a wrong result.
class SizeDomain {
 public:
  /// It keeps the shapes of `bindings.inputs` within the domain.
  SizeDomain(InputTypes types, const Bindings& bindings);

  const InputTypes& types() const { return types_; }

  /// Takes a step toward meeting the need or, with none, toward fixed sizes. Gives false if
  /// `bindings.narrowing` allows no such step. It gives true only a bounded number of times.
  bool narrow(const std::optional<SizeNeed>& need);

  /// Its value on the given inputs, if they settle it.
  std::optional<int64_t> example_of(const Size& size) const;

 private:
  bool meet(const SizeNeed& need);
  bool make_zero(const Size& gap);
  bool make_not_negative(const Size& gap);
  bool bound_one_variable(const Size& gap, const SizeVar& x);
  bool bound_all_variables(const Size& gap);
  bool eliminate(const Size& gap);
  bool keep_residue(const SizeVar& x, int64_t modulus);
  bool fix(const Sizes& sizes);

  /// Gives false, and changes nothing, if that would fix a size that must stay symbolic.
  bool replace(const SizeVar& x, const Size& value);

  InputTypes types_;
  Narrowing narrowing_;
  SizeValues example_;  ///< the variables that the given inputs settle
  /// For each variable that was made as a quotient, the first variable's name and the divisor.
  std::map<std::string, std::pair<std::string, int64_t>> quotients_;
  int steps_ = 0;
};

}  // namespace tenet
