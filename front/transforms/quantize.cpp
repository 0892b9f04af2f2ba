#include "front/transforms/quantize.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "front/ops/quantized.h"
#include "front/ops/reduction.h"
#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "ir/core/typing.h"
#include "ir/eval/evaluator.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/program/specialize.h"
#include "passes/fusion/registry.h"

namespace tenet {
namespace {

using namespace ops;

constexpr int64_t kLevels = 127;
constexpr int64_t kFewestTerms = 16;
/// So that a sum fits i32.
constexpr int64_t kMostTerms = 1 << 17;
/// So that the reciprocal of a scale is finite.
constexpr double kLeastPeak = 2 * kLevels * 0x1p-108;
/// So that rows stay aligned to whole vectors.
constexpr int64_t kScaleCopies = 16;
/// For the roundings of f32 on the way.
constexpr double kRoundingAllowance = 1.001;

/// An operand of a product, with the summed axis last and without its broadcast.
UOp operand_of(UOp product, size_t which) {
  UOp x = product[0][which];
  const int64_t axis = product.arg_as<ReduceArg>().axes.front();
  if (x.op() == Op::Expand && size_of(x[0], axis) == size_of(x, axis)) x = x[0];
  return move_axis(x, axis, -1);
}

bool is_long_product(UOp node) {
  if (node.op() != Op::Reduce || node.dtype() != DType::F32 || node[0].op() != Op::Mul) return false;
  const auto& [kind, axes] = node.arg_as<ReduceArg>();
  if (kind != ReduceKind::Sum || axes.size() != 1 || rank(node[0][0]) != rank(node[0][1])) return false;
  const Size terms = size_of(node[0], axes.front());
  return terms.is_fixed() && terms.constant() >= kFewestTerms && terms.constant() <= kMostTerms;
}

UOp peak_of(UOp x) { return maximum(amax(unary(Op::Abs, x), {-1}, true), scalar_like(x, kLeastPeak)); }

struct Quantized {
  UOp pairs;
  UOp scale;  ///< one for each row
};

Quantized by_rows(UOp x) {
  const UOp peak = peak_of(x);
  const UOp levels = unary(Op::Round, multiply(x, constant_like(x, kLevels) / peak));
  return {paired(cast(levels, DType::I32), -1), squeeze(peak / constant_like(x, kLevels), {-1})};
}

/// A kernel has one result, so this puts each row's scale behind its pairs. Then the kernel that produces the
/// row can give both.
Quantized as_one_tensor(const Quantized& rows) {
  Graph& graph = rows.pairs.graph();
  const int64_t count = dim(rows.pairs, -1);
  const Sizes tail = with_size(rows.pairs.sizes(), rank(rows.pairs) - 1, kScaleCopies);
  const UOp scales =
      broadcast_to_sizes(unsqueeze(graph.make(Op::Bitcast, {rows.scale}, DType::I32), {-1}), tail);
  const UOp both = concatenate(std::array{rows.pairs, scales}, -1);
  return {narrow(both, -1, 0, count), graph.make(Op::Bitcast, {pick(both, -1, count)}, DType::F32)};
}

UOp approximated(UOp product, size_t activation, const Target& target) {
  Quantized a = by_rows(operand_of(product, activation));
  if (runs_whole(target, Fusion::Row)) a = as_one_tensor(a);
  const Quantized b = by_rows(operand_of(product, 1 - activation));
  const UOp sums = cast(contract(a.pairs, b.pairs, 1, Op::Dot2), DType::F32);
  // The smaller scale first, so that nothing overflows on the way. kLeastPeak rules out underflow.
  const UOp scaled = multiply(multiply(sums, minimum(a.scale, b.scale)), maximum(a.scale, b.scale));
  return broadcast_to_sizes(scaled, product.sizes());
}

/// The greatest share of the bound that `value` uses. An element is excused only if neither it nor the exact
/// product is a finite f32.
UOp share_of_bound(UOp product, UOp value) {
  const UOp a = cast(operand_of(product, 0), DType::F64);
  const UOp b = cast(operand_of(product, 1), DType::F64);
  const auto half_step = [](UOp x) {
    return squeeze(peak_of(x) / constant_like(x, Wide{2} * kLevels), {-1});
  };
  const auto total = [](UOp x) { return sum(unary(Op::Abs, x), {-1}); };
  const UOp terms =
      multiply(half_step(b), total(a) + half_step(a) * dim(a, -1)) + multiply(half_step(a), total(b));
  const UOp exact = contract(a, b, 1);
  const UOp shares = divide(unary(Op::Abs, subtract(cast(value, DType::F64), exact)),
                            plus(times(terms, kRoundingAllowance), 0x1p-126));
  const auto is_finite = [](UOp x) { return less_than(unary(Op::Abs, x), scalar_like(x, INFINITY)); };
  const UOp excused =
      unary(Op::Not, elementwise(Op::Or, {is_finite(cast(exact, DType::F32)), is_finite(value)}));
  const UOp judged =
      select(excused, scalar_like(a, 0), select(is_nan(shares), scalar_like(a, INFINITY), shares));
  return maximum(amax(judged, all_axes(judged)), scalar_like(a, 0));
}

}  // namespace

std::vector<QuantizedProduct> quantize_products(UOp sink, const Target& target,
                                                std::span<const DataCheck> checks) {
  std::vector<QuantizedProduct> products;
  if (target.support(Op::Dot2, DType::I32) != Support::Native) return products;
  UOps assumptions;
  for (const DataCheck& check : checks) {
    if (check.is_assumption()) assumptions.push_back(check.finding);
  }
  const UOps behind = toposort(assumptions);
  const std::unordered_set<UOp> assumed(behind.begin(), behind.end());
  std::unordered_set<UOp> varying;
  transform(sink, [&](UOp node, std::span<const UOp> sources) {
    const auto varies = [&](UOp source) { return varying.contains(source); };
    if (node.op() == Op::Param || std::ranges::any_of(node.sources(), varies)) varying.insert(node);
    if (!is_long_product(node) || assumed.contains(node) || varies(node[0][0]) == varies(node[0][1]))
      return node.with_sources(sources);
    const UOp quantized = approximated(node.with_sources(sources), varies(node[0][0]) ? 0 : 1, target);
    products.push_back({node, quantized});
    return quantized;
  });
  return products;
}

UOp with_quantized(UOp root, std::span<const QuantizedProduct> products) {
  NodeMap replacements;
  for (const auto& [original, quantized] : products) replacements.emplace(original, quantized);
  return substitute(root, replacements);
}

std::vector<double> audit_quantization(UOp sink, std::span<const QuantizedProduct> products,
                                       std::span<const Array> values, const Inputs& inputs) {
  Graph& graph = sink.graph();
  Inputs all = inputs;
  for (const auto& [name, value] : bind_sizes(sink, inputs)) all[name] = size_entry(value);
  NodeMap given;
  UOps shares;
  for (size_t i = 0; i < products.size(); ++i) {
    const UOp product = products[i].original;
    std::string name = fmt::format("product_{}", i);
    while (!all.emplace(name, values[i]).second) name += '_';
    const TensorType type = type_of(product);
    const UOp value = make_param(graph, name, type);
    shares.push_back(share_of_bound(substitute(product, given), value));
    given.emplace(product, value);
  }
  std::vector<double> found;
  for (const Array& share : evaluate(graph.make(Op::Sink, shares, Names(shares.size())), all))
    found.push_back(share.at(0).as_double());
  return found;
}

}  // namespace tenet
