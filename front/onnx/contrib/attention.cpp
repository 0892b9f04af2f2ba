// ONNX Runtime's attention operators, as its CPU kernels compute them.

#include <algorithm>
#include <cmath>

#include "front/onnx/layers/heads.h"
#include "front/onnx/operator.h"
#include "front/ops/neural.h"
#include "front/ops/reduction.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"

namespace tenet::onnx {
namespace {

using namespace ops;

/// The first opset that has RotaryEmbedding.
constexpr int64_t kRotaryOpset = 23;

/// Each is [batch, heads, steps, width].
struct Heads {
  UOp queries;
  UOp keys;
  UOp values;
};

UOp integers(UOp x) {
  if (!is_machine_int(x.dtype())) fail("it needs integers where it gets {}", type_of(x));
  return astype(x, DType::I64);
}

UOp per_sample(UOp vector) { return along_axis(integers(flatten(vector)), 0, 4); }

/// The last axis, cut into the queries, keys and values.
Heads unpacked(UOp packed, const Ints& widths, int64_t heads, int64_t shared) {
  if (widths.size() != 3 || std::ranges::min(widths) < 1 || std::ranges::max(widths) > dim(packed, -1) ||
      widths[0] + widths[1] + widths[2] != dim(packed, -1))
    fail("cannot cut {} into queries, keys and values of the widths {}", type_of(packed), to_string(widths));
  return {split_heads(narrow(packed, -1, 0, widths[0]), heads),
          split_heads(narrow(packed, -1, widths[0], widths[1]), shared),
          split_heads(narrow(packed, -1, widths[0] + widths[1], widths[2]), shared)};
}

UOp scaled_scores(const Call& call, const Heads& heads) {
  const double scale = call.real("scale", 0);
  const UOp keys = shared_heads(heads.keys, dim(heads.queries, 1));
  return times(matmul(widen(expect_floats(heads.queries)), widen(swap_axes(keys, 2, 3))),
               scale != 0 ? scale : 1 / std::sqrt(std::max<int64_t>(dim(keys, 3), 1)));
}

UOp weighted_values(UOp weights, const Heads& heads) {
  const UOp values = widen(shared_heads(heads.values, dim(heads.queries, 1)));
  return astype(joined_heads(matmul(weights, values)), heads.queries.dtype());
}

/// Which keys a mask keeps. It holds a flag for each, or where they end and perhaps where they start.
UOp kept_keys(UOp mask, UOp scores) {
  if (rank(mask) == 2 || rank(mask) == 3)
    return less_than(constant_like(integers(mask), 0),
                     unsqueeze(integers(mask), rank(mask) == 2 ? Ints{1, 2} : Ints{1}));
  const Size batch = size_of(scores, 0);
  if (mask.sizes() != Sizes{batch} && mask.sizes() != Sizes{batch * 2})
    fail("the mask {} does not suit the scores {}", type_of(mask), type_of(scores));
  const UOp before_end = less_than(places_along(scores, 3), per_sample(narrow(mask, 0, 0, batch)));
  if (mask.sizes() == Sizes{batch}) return before_end;
  return before_end &
         elementwise(Op::Le, {per_sample(narrow(mask, 0, batch, batch)), places_along(scores, 3)});
}

/// A key that is masked is not removed, but has `mask_filter_value` added to its score.
UOp masked_attention(const Call& call, const Heads& heads, UOp mask, UOp bias, const Size& past) {
  const UOp scores = scaled_scores(call, heads);
  const UOp filter = scalar_like(scores, call.real("mask_filter_value", -10000));
  const UOp zero = scalar_like(scores, 0);
  UOp offsets = mask ? select(kept_keys(mask, scores), zero, filter) : UOp();
  if (call.flag("unidirectional")) {
    // The last query sees every key, even if there are more of those.
    const UOp queries = places_along(scores, 2);
    const UOp last_seen = add(queries, size_as(call.graph, past, DType::I64));
    const UOp is_early = less_than(queries, size_as(call.graph, size_of(scores, 2) - 1, DType::I64));
    const UOp is_ahead = elementwise(Op::And, {less_than(last_seen, places_along(scores, 3)), is_early});
    offsets =
        select(is_ahead, scalar_like(scores, -greatest_finite(scores.dtype())), offsets ? offsets : zero);
  }
  if (bias) offsets = offsets ? add(widen(bias), offsets) : widen(bias);
  const UOp total = offsets ? scores + broadcast_to_sizes(offsets, scores.sizes()) : scores;
  return weighted_values(softmax(total, {3}), heads);
}

UOps projecting_attention(const Call& call) {
  if (rank(call[0]) != 3 || rank(call[1]) != 2)
    fail("the weights {} do not suit {}", type_of(call[1]), type_of(call[0]));
  const UOp product = matmul(call[0], call[1]);
  const auto count = call.required<int64_t>("num_heads");
  Heads heads =
      unpacked(call.optional(2) ? add(product, call[2]) : product,
               call.attribute<Ints>("qkv_hidden_sizes").value_or(Ints(3, dim(product, 2) / 3)), count, count);
  if (call.optional(4)) {
    if (rank(call[4]) != 5 || size_of(call[4], 0) != 2)
      fail("the past {} must hold keys and values", type_of(call[4]));
    heads.keys = concatenate(UOps{pick(call[4], 0, 0), heads.keys}, 2);
    heads.values = concatenate(UOps{pick(call[4], 0, 1), heads.values}, 2);
  }
  UOps results = {masked_attention(call, heads, call.optional(3), call.optional(5),
                                   call.optional(4) ? size_of(call[4], 3) : 0)};
  if (call.wants(1)) results.push_back(stack(UOps{heads.keys, heads.values}, 0));
  return results;
}

UOps multi_head_attention(const Call& call) {
  const auto count = call.required<int64_t>("num_heads");
  int64_t start = 0;
  // Keys and values that come in heads have had their biases already.
  const auto operand = [&](size_t position) {
    const UOp x = call[position];
    if (position != 0 && rank(x) == 4) return x;
    if (!call.optional(3)) return split_heads(x, count);
    return split_heads(add(x, narrow(call[3], 0, std::exchange(start, start + dim(x, -1)), dim(x, -1))),
                       count);
  };
  Heads heads{operand(0), operand(1), operand(2)};
  if (call.optional(6) || call.optional(7)) {
    heads.keys = concatenate(UOps{call[6], heads.keys}, 2);
    heads.values = concatenate(UOps{call[7], heads.values}, 2);
  }
  return {masked_attention(call, heads, call.optional(4), call.optional(5),
                           call.optional(6) ? size_of(call[6], 2) : 0),
          heads.keys, heads.values};
}

/// `x` is in heads, and `positions` broadcast to [batch, steps].
UOp rotated(const Call& call, UOp x, UOp positions, UOp cosines, UOp sines, std::string_view interleaved) {
  if (rank(cosines) != 2) fail("a table of cosines must be a matrix, not {}", type_of(cosines));
  Call standard = call;
  standard.opset = std::max(call.opset, kRotaryOpset);
  call.scope.require_within(positions, 0, size_of(cosines, 0));
  const int64_t width =
      call.flag("rotary_embedding_dim") ? call.integer("rotary_embedding_dim", 0) : 2 * dim(cosines, 1);
  return standard.as("RotaryEmbedding",
                     {x, narrow(cosines, 1, 0, width / 2), narrow(sines, 1, 0, width / 2),
                      broadcast_to_sizes(positions, {size_of(x, 0), size_of(x, 2)})},
                     {{"interleaved", call.integer(interleaved, 0)}, {"rotary_embedding_dim", width}});
}

/// One position stands for those from it on.
UOp rotary_embedding(const Call& call) {
  const bool is_in_heads = rank(call[0]) == 4;
  const int64_t width = std::max<int64_t>(2 * dim(call[2], -1), 1);
  const UOp x = is_in_heads ? call[0]
                            : split_heads(call[0], call.flag("rotary_embedding_dim")
                                                       ? call.required<int64_t>("num_heads")
                                                       : dim(call[0], -1) / width);
  UOp positions = integers(call[1]);
  if (rank(positions) < 2) positions = add(view(positions, {}), iota(call.graph, DType::I64, size_of(x, 2)));
  const UOp result = rotated(call, x, positions, call[2], call[3], "interleaved");
  return is_in_heads ? result : joined_heads(result);
}

/// `length` steps: the first `held` of the past, then the new ones, then zeros.
UOp cache_after(UOp past, UOp added, UOp held, const Size& length) {
  const Sizes sizes = with_size(added.sizes(), 2, length);
  const UOp zeros = broadcast_to_sizes(constant_like(added, 0), sizes);
  const UOp step = subtract(places_along(zeros, 2), held);
  // A gather gives 0 out of range.
  const UOp placed = added.graph().make(Op::Gather, {added, broadcast_to_sizes(step, sizes)}, int64_t{2});
  if (!past) return placed;
  return select(is_negative(step), pad(past, widths_on_axis(past, 2, 0, length - size_of(past, 2))), placed);
}

UOp grouped_weights(const Call& call, UOp scores, UOp held, UOp lengths) {
  if (const double cap = call.real("softcap", 0); cap > 0)
    scores = times(unary(Op::Tanh, scores / scalar_like(scores, cap)), cap);
  if (call.optional(10)) {
    const UOp bias = widen(call[10]);
    scores = add(scores, pad(bias, widths_on_axis(bias, 3, 0, size_of(scores, 3) - size_of(bias, 3))));
  }
  const UOp keys = places_along(scores, 3);
  const UOp end = minimum(add(held, places_along(scores, 2)) + 1, lengths);
  UOp is_seen = less_than(keys, end);
  const int64_t window = call.integer("local_window_size", -1);
  if (window == 0) fail("a window of 0 holds no key");
  if (window > 0) is_seen = is_seen & elementwise(Op::Le, {end + -std::min(window, kMaxElements), keys});
  const UOp visible = select(is_seen, scores, scalar_like(scores, -INFINITY));
  if (!call.optional(11) && call.integer("smooth_softmax", 0) != 1) return softmax(visible, {3});
  // A sink is one more key, whose value is zero.
  const UOp sink = call.optional(11) ? along_axis(widen(call[11]), 1, 4) : scalar_like(scores, 0);
  const UOp with_sink =
      concatenate(UOps{visible, broadcast_to_sizes(sink, with_size(visible.sizes(), 3, 1))}, 3);
  return narrow(softmax(with_sink, {3}), 3, 0, size_of(scores, 3));
}

UOps group_query_attention(const Call& call) {
  const auto count = call.required<int64_t>("num_heads");
  const auto shared = call.required<int64_t>("kv_num_heads");
  if (count < 1 || shared < 1 || std::max(count, shared) > kMaxElements)
    fail("there cannot be {} heads and {} shared", count, shared);
  const int64_t width = dim(call[0], -1) / (count + 2 * shared);
  Heads heads =
      call.optional(1)
          ? Heads{split_heads(call[0], count), split_heads(call[1], shared), split_heads(call[2], shared)}
          : unpacked(call[0], {count * width, shared * width, shared * width}, count, shared);
  const Size steps = size_of(call[0], 1);
  const Sizes total = call.sizes(6);
  if (total.size() != 1) fail("the total length must be one value, not {}", to_string(total));
  const Size length = call.optional(3) ? larger(total[0], size_of(call[3], 2)) : total[0];
  const UOp lengths = per_sample(call[5]) + 1;
  call.scope.require_within(lengths, 1, length + 1);
  // In a first prompt the shorter samples are padded, and nothing is held.
  const UOp new_steps = size_as(call.graph, steps, DType::I64);
  const UOp is_first_prompt = equal(new_steps, size_as(call.graph, total[0], DType::I64));
  const UOp held = select(is_first_prompt, constant_like(lengths, 0), lengths - new_steps);
  call.scope.require_within(held, 0, (call.optional(3) ? size_of(call[3], 2) : 0) + 1);
  if (call.flag("do_rotary")) {
    const UOp onward = iota(call.graph, DType::I64, steps);
    UOp positions = add(squeeze(held, {2, 3}), onward);
    if (call.optional(9)) {
      // In a first prompt only the first position is read.
      const UOp given = integers(call[9]);
      positions = select(is_first_prompt, add(pick(flatten(given), 0, 0), onward), given);
    }
    for (UOp* x : {&heads.queries, &heads.keys})
      *x = rotated(call, *x, positions, call[7], call[8], "rotary_interleaved");
  }
  heads.keys = cache_after(call.optional(3), heads.keys, held, length);
  heads.values = cache_after(call.optional(3) ? call[4] : UOp(), heads.values, held, length);
  return {weighted_values(grouped_weights(call, scaled_scores(call, heads), held, lengths), heads),
          heads.keys, heads.values};
}

}  // namespace

constexpr OperatorTable kFusedAttentionOperators = {
    {"com.microsoft.Attention", 6,
     "num_heads qkv_hidden_sizes scale mask_filter_value unidirectional do_rotary=0 rotary_embedding_dim "
     "past_present_share_buffer=0",
     projecting_attention},
    {"com.microsoft.MultiHeadAttention", 8, "num_heads scale mask_filter_value unidirectional",
     multi_head_attention},
    {"com.microsoft.GroupQueryAttention", 12,
     "num_heads kv_num_heads scale softcap local_window_size do_rotary rotary_interleaved smooth_softmax "
     "qk_output=0 k_quant_type=NONE v_quant_type=NONE kv_cache_bit_width=0",
     group_query_attention},
    {"com.microsoft.RotaryEmbedding", 4,
     "interleaved num_heads rotary_embedding_dim scale is_packed_batching=0", rotary_embedding},
};

}  // namespace tenet::onnx
