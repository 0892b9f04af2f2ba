// Softmax and normalisation.

#include "front/ops/neural.h"
#include "front/onnx/layers/window.h"
#include "front/ops/reduction.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

constexpr double kEpsilon = 1e-5;

Ints axes_from(UOp x, int64_t axis) { return axis_range(resolve_axis(axis, rank(x)), rank(x)); }

/// Before opset 13 these operators act on all the axes from `axis` on, taken together.
template <UOp (*function)(UOp, const Ints&)>
UOp over_classes(const Call& call) {
  if (call.opset >= 13) return function(call[0], {call.integer("axis", -1)});
  return function(call[0], axes_from(call[0], call.integer("axis", 1)));
}

/// 1 at the first greatest element, and 0 elsewhere. The axes are neighbours.
UOp hardmax(UOp x, const Ints& axes) {
  const Sizes sizes = x.sizes();
  const int64_t first = resolve_axis(axes.front(), rank(x));
  if (product_of(sizes) == 0) return x;
  Sizes merged(sizes.begin(), sizes.begin() + first);
  merged.push_back(product_of(std::span(sizes).subspan(first, axes.size())));
  merged.push_back(product_of(std::span(sizes).subspan(first + axes.size())));
  const UOp rows = view(x, merged);
  return view(cast(equal(places_along(rows, first), argmax(rows, first, true)), x.dtype()), sizes);
}

UOps normalized_batch(const Call& call) {
  const UOp x = call[0];
  const double epsilon = call.real("epsilon", kEpsilon);
  if (!call.flag("training_mode")) {
    if (call.wants(1)) fail("statistics without `training_mode` are not supported");
    return {batch_norm(x, call[1], call[2], call[3], call[4], epsilon)};
  }
  Ints axes = all_axes(x);
  std::erase(axes, 1);
  const UOp centre = mean(widen(x), axes, true);
  const UOp centred = subtract(widen(x), centre);
  const UOp variance = mean(centred * centred, axes);
  const double momentum = call.real("momentum", 0.9);
  const auto updated = [&](UOp running, UOp now) {
    return astype(add(times(astype(running, now.dtype()), momentum), times(now, 1 - momentum)),
                  running.dtype());
  };
  return {batch_norm(x, call[1], call[2], flatten(centre), variance, epsilon),
          updated(call[3], flatten(centre)), updated(call[4], variance)};
}

/// A vector has one channel. Without `spatial`, each element of a sample is a channel of its own.
UOps batch_normalization(const Call& call) {
  const Sizes sizes = call[0].sizes();
  if (sizes.size() != 1 && call.flag("spatial", true)) return normalized_batch(call);
  Call flat = call;
  const Size batch = size_of(call[0], 0);
  flat.inputs = {view(call[0], {batch, product_of(std::span(sizes).subspan(1))})};
  for (size_t i = 1; i < call.inputs.size(); ++i) flat.inputs.emplace_back(flatten(call[i]));
  UOps results = normalized_batch(flat);
  results[0] = view(results[0], sizes);
  return results;
}

/// Before opset 9 the operator was experimental, and had two flags in place of `axes`.
UOp mean_variance_normalization(const Call& call) {
  const UOp x = widen(expect_floats(call[0]));
  Ints axes = call.attribute<Ints>("axes").value_or(call.flag("across_channels") ? Ints() : Ints{0, 2, 3});
  if (axes.empty()) axes = all_axes(x);
  UOp result = subtract(x, mean(x, axes, true));
  if (call.flag("normalize_variance", true))
    result =
        divide(result, plus(unary(Op::Sqrt, mean(result * result, axes, true)), call.real("epsilon", 1e-9)));
  return astype(result, call[0].dtype());
}

UOp unit_norm(const Call& call) {
  const UOp x = widen(call[0]);
  const Ints axes = {call.integer("axis", -1)};
  const UOp norm = p_norm(x, call.integer("p", 2), [&](UOp terms) { return sum(terms, axes, true); });
  return astype(select(equal(norm, scalar_like(x, 0)), scalar_like(x, 0), divide(x, norm)), call[0].dtype());
}

UOps layer_normalization(const Call& call) {
  const UOp x = widen(stashed(call, call[0]));
  const Ints axes = axes_from(x, call.integer("axis", -1));
  const double epsilon = call.real("epsilon", kEpsilon);
  const UOp centre = mean(x, axes, true);
  const UOp centred = subtract(x, centre);
  const UOp deviation = unary(Op::Sqrt, plus(mean(centred * centred, axes, true), epsilon));
  const DType statistics = call.type("stash_type", DType::F32);
  return {affine(standardize(x, axes, epsilon), call[1], call.optional(2), call[0].dtype()),
          astype(centre, statistics), astype(reciprocal(deviation), statistics)};
}

UOp rms_normalization(const Call& call) {
  const Ints axes = axes_from(call[0], call.integer("axis", -1));
  return astype(rms_norm(stashed(call, call[0]), call[1], axes, call.real("epsilon", kEpsilon)),
                call[1].dtype());
}

UOp instance_normalization(const Call& call) {
  const UOp x = call[0];
  return layer_norm(x, per_channel(call[1], x), per_channel(call[2], x), spatial_axes(x),
                    call.real("epsilon", kEpsilon));
}

/// Before opset 21 the scale and the bias have one value for each group.
UOp group_normalization(const Call& call) {
  const UOp x = call[0];
  const auto groups = call.required<int64_t>("num_groups");
  if (groups < 1 || dim(x, 1) % groups != 0)
    fail("cannot split the channels of {} into {} groups", type_of(x), groups);
  const UOp grouped = split_axis(stashed(call, x), 1, {groups, dim(x, 1) / groups});
  UOp values = standardize(grouped, spatial_axes(grouped), call.real("epsilon", kEpsilon));
  if (call.opset >= 21) values = view(values, x.sizes());
  return view(affine(values, per_channel(call[1], values), per_channel(call[2], values), x.dtype()),
              x.sizes());
}

UOp local_response_normalization(const Call& call) {
  const UOp x = widen(call[0]);
  const int64_t size = checked_list("size", {call.required<int64_t>("size")}, 1, 1).front();
  const UOp squares = pad(x * x, widths_on_axis(x, 1, (size - 1) / 2, size / 2));
  const UOp nearby = sum(sliding_window(squares, 1, size), {1});
  const UOp base = scalar_like(x, call.real("bias", 1)) +
                   nearby * scalar_like(x, call.real("alpha", 1e-4) / static_cast<double>(size));
  return astype(x / power(base, scalar_like(x, call.real("beta", 0.75))), call[0].dtype());
}

}  // namespace

constexpr OperatorTable kNeuralOperators = {
    {"Softmax", 1, "axis", over_classes<softmax>},
    {"LogSoftmax", 1, "axis", over_classes<log_softmax>},
    {"Hardmax", 1, "axis", over_classes<hardmax>},
    {"BatchNormalization", 5, "epsilon momentum spatial training_mode is_test<7", batch_normalization},
    {"MeanVarianceNormalization", 1, "axes epsilon across_channels<9 normalize_variance<9",
     mean_variance_normalization},
    {"LpNormalization", 1, "axis p=1|2", unit_norm},
    {"LayerNormalization", 3, "axis epsilon stash_type=TYPE", layer_normalization},
    {"RMSNormalization", 2, "axis epsilon stash_type=TYPE", rms_normalization},
    {"InstanceNormalization", 3, "epsilon", instance_normalization},
    {"GroupNormalization", 3, "epsilon num_groups stash_type=TYPE", group_normalization},
    {"LRN", 1, "alpha beta bias size", local_response_normalization},
};

}  // namespace tenet::onnx
