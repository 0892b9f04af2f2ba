#pragma once

// Products with constant weights, computed from 8-bit integers. This is an approximation and no identity, so
// what is checked is a bound on its error.

#include "front/models/checks.h"
#include "passes/target.h"

namespace tenet {

inline constexpr std::string_view kQuantizationBound =
    "A sum of n terms a * w is within 1.001 * (W * sum|a| + A * sum|w| + n * A * W) + 2^-126 of the exact "
    "one, where A and W are max|a| / 254 and max|w| / 254 over its terms, and at least 2^-108";

struct QuantizedProduct {
  UOp original;
  UOp quantized;  ///< of the earlier products' quantised forms
};

/// The products in a Stage::Tensor program without calls that the target reads quantised, earlier ones first:
/// sums of f32 along one fixed axis of 16 to 2^17 terms, with one operand constant, if it has `dot2`.
/// Those that an assumption among `checks` depends on are left, since a size or a branch would change.
std::vector<QuantizedProduct> quantize_products(UOp sink, const Target& target,
                                                std::span<const DataCheck> checks = {});

UOp with_quantized(UOp root, std::span<const QuantizedProduct> products);

/// For each product, its greatest error as a share of the bound. Above 1, the bound is broken.
/// `values` has what the run gave for each product. Each is compared with the product in f64 of the operands
/// that the evaluator computes from the earlier ones.
std::vector<double> audit_quantization(UOp sink, std::span<const QuantizedProduct> products,
                                       std::span<const Array> values, const Inputs& inputs);

}  // namespace tenet
