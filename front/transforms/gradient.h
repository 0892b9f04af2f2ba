#pragma once

// Reverse-mode differentiation by the rules in rules/tables/gradient/. docs/gradients.md says what is proved,
// and what happens at ties and kinks.

#include "ir/core/node.h"

namespace tenet {

class Observer;

/// The program is valid, and has nothing to differentiate or an op that cannot be.
class NoDerivative : public InputError {
 public:
  using InputError::InputError;
};

/// Inlines the functions, the short scans, and the named ops that have no derivative of their own.
UOp with_derivatives_known(UOp root);

/// For each of `inputs`, the sum over the outputs of the cotangent's product with the Jacobian. Each
/// cotangent has its output's type. Inputs and outputs are floats, and what lies between them is as
/// `with_derivatives_known` leaves it.
UOps vjp(std::span<const UOp> outputs, std::span<const UOp> cotangents, std::span<const UOp> inputs,
         Observer* observer = nullptr);

/// These give a Stage::Tensor program one more output, `NAME.grad`, for each input in `inputs`, or if that is
/// empty for each float input. A name that is taken gets a further `.grad`.

/// The gradient of the sum of the elements of one output: by default, the first of a float type.
UOp with_gradients(UOp sink, const std::string& output = "", const Names& inputs = {});
/// The cotangent of each float output is a new input, `NAME.cotangent`.
UOp with_vjp(UOp sink, const Names& inputs = {}, Observer* observer = nullptr);

}  // namespace tenet
