// Attention, by a softmax over all the keys or through a recurrent state.

#include <algorithm>
#include <cmath>

#include "front/onnx/layers/heads.h"
#include "front/onnx/operator.h"
#include "front/ops/neural.h"
#include "front/ops/reduction.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

/// The queries, keys or values as [batch, heads, steps, width].
UOp attention_operand(const Call& call, size_t position) {
  const std::string_view heads = position == 0 ? "q_num_heads" : "kv_num_heads";
  const UOp x = expect_floats(call[position]);
  if (rank(x) != 4) return split_heads(x, call.required<int64_t>(heads));
  if (call.integer(heads, dim(x, 1)) != dim(x, 1)) fail("`{}` does not suit {}", heads, type_of(x));
  return x;
}

/// Which keys each query may see. The tensors broadcast to [batch, heads, queries, keys].
struct Sight {
  UOp is_visible;             ///< null if every key is
  UOp bias;                   ///< null if nothing is added to the scores
  bool may_be_blind = false;  ///< whether a query may see no key at all

  void narrow_to(UOp condition) {
    is_visible = is_visible ? elementwise(Op::And, {is_visible, condition}) : condition;
  }
};

Sight sight_by_mask(const Call& call, UOp scores) {
  UOp mask = call.optional(3);
  if (!mask) return {};
  if (mask.dtype() != DType::Bool) mask = astype(mask, widen(scores).dtype());
  mask = unsqueeze(mask, axis_range(0, 4 - rank(mask)));
  const Size missing = size_of(scores, 3) - size_of(mask, 3);
  // From opset 24 on, even a mask for one key hides the others, and is not broadcast over them.
  const auto is_for_one_key = [&] {
    return is_at_most(size_of(mask, 3), 1) && is_at_most(1, size_of(mask, 3));
  };
  if (missing != 0 && never_exceeds(0, missing) && (call.opset >= 24 || !is_for_one_key())) {
    mask = pad(mask, widths_on_axis(mask, 3, 0, missing),
               scalar_like(mask, mask.dtype() == DType::Bool ? 0 : -INFINITY));
  }
  if (broadcast_sizes(mask.sizes(), scores.sizes()) != scores.sizes())
    fail("the mask {} does not suit the scores {}", type_of(call[3]), type_of(scores));
  if (mask.dtype() == DType::Bool) return {.is_visible = mask, .may_be_blind = true};
  return {binary(Op::Ne, mask, scalar_like(mask, -INFINITY)), mask, true};
}

/// How far a window reaches to one side, if it ends there.
std::optional<int64_t> window_reach(const Call& call, std::string_view name) {
  const int64_t reach = call.integer(name, -1);
  if (reach < -1) fail("`{}` must be -1 or more, not {}", name, reach);
  return reach < 0 ? std::nullopt : std::optional(std::min(reach, kMaxElements));
}

Sight sight_of(const Call& call, UOp scores) {
  Sight sight = sight_by_mask(call, scores);
  const UOp keys = places_along(scores, 3);
  // The queries' places among the keys: after the cached ones, or last among those that are not padding.
  UOp queries = places_along(scores, 2);
  if (call.optional(4)) queries = queries + size_as(call.graph, size_of(call[4], 2), DType::I64);
  if (call.optional(6)) {
    if (call.optional(4)) fail("it takes `nonpad_kv_seqlen` or a past, not both");
    if (call[6].sizes() != Sizes{size_of(scores, 0)} || !is_signed(call[6].dtype()))
      fail("the lengths {} do not suit the scores {}", type_of(call[6]), type_of(scores));
    const UOp lengths = along_axis(astype(call[6], DType::I64), 0, 4);
    call.scope.require_within(lengths, 0, size_of(scores, 3) + 1);
    queries = add(queries, lengths - size_as(call.graph, size_of(scores, 2), DType::I64));
    sight.narrow_to(less_than(keys, lengths));
    sight.may_be_blind = true;
  }
  if (const auto left = window_reach(call, "left_window_size")) {
    sight.narrow_to(elementwise(Op::Le, {queries + -*left, keys}));
    sight.may_be_blind = true;
  }
  std::optional<int64_t> right = window_reach(call, "right_window_size");
  if (call.flag("is_causal")) right = 0;
  if (right) sight.narrow_to(elementwise(Op::Le, {keys, queries + *right}));
  return sight;
}

/// Each side takes the root of the scale, so that a product at 16 bits does not overflow before it is scaled.
std::pair<UOp, UOp> scaled_operands(const Call& call, UOp queries, UOp keys) {
  const double scale = call.real("scale", 1 / std::sqrt(std::max<int64_t>(dim(queries, 3), 1)));
  const double root = std::sqrt(std::abs(scale));
  return {times(queries, std::copysign(root, scale)), times(keys, root)};
}

UOps softmax_attention(const Call& call) {
  const UOp queries = attention_operand(call, 0);
  UOp keys = attention_operand(call, 1);
  UOp values = attention_operand(call, 2);
  if (call.optional(4) || call.optional(5)) {
    keys = concatenate(UOps{call[4], keys}, 2);
    values = concatenate(UOps{call[5], values}, 2);
  }
  if (size_of(keys, 0) != size_of(queries, 0) || size_of(keys, 0) != size_of(values, 0) ||
      size_of(keys, 1) != size_of(values, 1))
    fail("the keys {} and values {} do not suit {}", type_of(keys), type_of(values), type_of(queries));
  const DType type = queries.dtype();
  const int64_t heads = dim(queries, 1);

  const auto [scaled_queries, scaled_keys] = scaled_operands(call, queries, shared_heads(keys, heads));
  const UOp scores = matmul(scaled_queries, swap_axes(scaled_keys, 2, 3));
  UOp capped = widen(scores);
  if (const double cap = call.real("softcap", 0); cap > 0)
    capped = times(unary(Op::Tanh, capped / scalar_like(capped, cap)), cap);
  const Sight sight = sight_of(call, scores);
  const UOp biased = sight.bias ? add(capped, sight.bias) : capped;
  const UOp hidden = scalar_like(biased, -INFINITY);
  const auto masked = [&](UOp fill) {
    return sight.is_visible ? select(sight.is_visible, biased, fill) : biased;
  };
  // A query that sees nothing gives zeros. Its softmax is of zeros too, since a NaN would reach the gradient.
  const UOp sees = sight.may_be_blind ? amax(sight.is_visible, {3}, true) : UOp();
  const auto unless_blind = [&](UOp x) { return sees ? select(sees, x, scalar_like(x, 0)) : x; };
  const DType precision = call.type("softmax_precision", biased.dtype());
  if (!is_float(precision)) fail("`softmax_precision` must be a float type, not {}", precision);
  const UOp weights = astype(softmax(astype(masked(unless_blind(hidden)), precision), {3}), type);

  const UOp shared_values = astype(shared_heads(values, heads), type);
  const bool is_plain =
      !sight.is_visible && biased == widen(scores) && precision == biased.dtype() && !call.wants(3);
  const UOp result = is_plain ? call_named("attention", {scaled_queries, scaled_keys, shared_values})
                              : unless_blind(matmul(weights, shared_values));
  const UOps stages = {scores, capped, masked(hidden), unless_blind(weights)};
  return {rank(call[0]) == 3 ? joined_heads(result) : result, keys, values,
          astype(stages.at(call.integer("qk_matmul_output_mode", 0)), type)};
}

/// The inputs of LinearAttention in f32, as [batch, heads, steps, width]. The last two may be null.
struct Tokens {
  UOp queries;
  UOp keys;
  UOp values;
  UOp decay;
  UOp rate;
};

Tokens tokens_of(const Call& call) {
  const auto input = [&](size_t position, int64_t heads) {
    const UOp x = split_heads(astype(call[position], DType::F32), heads);
    if (size_of(x, 0) != size_of(call[0], 0) || size_of(x, 2) != size_of(call[0], 1))
      fail("input {}, a {}, does not suit {}", position, type_of(call[position]), type_of(call[0]));
    return x;
  };
  const auto key_heads = call.required<int64_t>("kv_num_heads");
  const int64_t heads = call.flag("v_num_heads") ? call.integer("v_num_heads", 0) : key_heads;
  Tokens tokens{.queries = input(0, call.required<int64_t>("q_num_heads")), .values = input(2, heads)};
  tokens.keys = shared_heads(input(1, key_heads), heads);
  if (call.flag("v_num_heads")) tokens.queries = shared_heads(tokens.queries, heads);

  const std::string rule = call.text("update_rule", "gated_delta");
  if (rule.starts_with("gated")) tokens.decay = input(4, heads);
  if (rule.ends_with("delta")) tokens.rate = input(5, dim(call[5], -1) == 1 ? 1 : heads);
  if ((call.optional(4) && !tokens.decay) || (call.optional(5) && !tokens.rate))
    fail("it has an input that the rule {:?} does not take", rule);
  const int64_t width = dim(tokens.keys, 3);
  if ((tokens.decay && dim(tokens.decay, 3) != 1 && dim(tokens.decay, 3) != width) ||
      (tokens.rate && dim(tokens.rate, 3) != 1))
    fail("the decay or beta does not suit {} heads of width {}", heads, width);
  return tokens;
}

/// Written out token by token.
UOps linear_attention(const Call& call) {
  const Tokens tokens = tokens_of(call);
  const int64_t steps = dim(call[0], 1);
  call.scope.count_nodes(steps);
  const Sizes sizes = {size_of(tokens.keys, 0), size_of(tokens.keys, 1), size_of(tokens.keys, 3),
                       size_of(tokens.values, 3)};
  if (call.optional(3) && call[3].sizes() != sizes)
    fail("the state must have the shape {}, not {}", to_string(sizes), to_string(call[3].sizes()));
  const DType state_type = call[call.optional(3) ? 3 : 0].dtype();
  UOp state =
      call.optional(3) ? astype(call[3], DType::F32) : broadcast_to_sizes(scalar_like(tokens.keys, 0), sizes);
  const auto read = [&](UOp queries) { return matmul(queries, shared_heads(state, dim(queries, 1))); };

  // Each list begins with a part of no steps, which gives the result's shape if there are none.
  UOps outputs = {read(narrow(tokens.queries, 2, 0, 0))};
  UOps states = {narrow(unsqueeze(state, {1}), 1, 0, 0)};
  for (int64_t step = 0; step < steps; ++step) {
    const auto row = [&](UOp all) { return narrow(all, 2, step, 1); };
    if (tokens.decay) state = multiply(state, unary(Op::Exp, swap_axes(row(tokens.decay), 2, 3)));
    UOp update = row(tokens.values);
    if (tokens.rate) update = multiply(row(tokens.rate), update - read(row(tokens.keys)));
    state = state + multiply(swap_axes(row(tokens.keys), 2, 3), update);
    outputs.push_back(read(row(tokens.queries)));
    if (call.wants(2)) states.push_back(unsqueeze(state, {1}));
  }
  const double scale = call.real("scale", 0);
  const UOp scaled = times(concatenate(outputs, 2), scale != 0 ? scale : 1 / std::sqrt(dim(tokens.keys, 3)));
  return {astype(joined_heads(scaled), call[0].dtype()), astype(state, state_type),
          astype(concatenate(states, 1), state_type)};
}

}  // namespace

constexpr OperatorTable kAttentionOperators = {
    {"Attention", 7,
     "is_causal kv_num_heads q_num_heads qk_matmul_output_mode=0|1|2|3 scale softcap softmax_precision=TYPE "
     "left_window_size right_window_size",
     softmax_attention},
    {"LinearAttention", 6,
     "chunk_size kv_num_heads q_num_heads v_num_heads scale update_rule=linear|gated|delta|gated_delta",
     linear_attention},
};

}  // namespace tenet::onnx
