// Operators that move, pick and place elements.

#include <algorithm>
#include <numeric>

#include "fuzz/models/proposal.h"

namespace tenet::fuzz {
namespace {

Ints counting(int64_t count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

Ints shuffled(NodeProposal& p, Ints values) {
  p.random.shuffle(values);
  return values;
}

void reshape(NodeProposal& p) {
  Shape sizes = p.shape;
  for (int64_t edits = p.random.between(0, 3); edits > 0 && !sizes.empty(); --edits) {
    const auto at = sizes.begin() + p.random.below(std::ssize(sizes));
    const auto factor = p.random.pick<int64_t>({1, 2, 2, 3, 4});
    if (at + 1 != sizes.end() && p.random.percent(50)) {
      at[1] *= *at;
      sizes.erase(at);
    } else if (*at % factor == 0) {
      *at /= factor;
      sizes.insert(at, factor);
    }
  }
  if (sizes.empty() || p.random.percent(10)) sizes.insert(sizes.begin(), 1);
  const bool keeps_zeros = p.flag("allowzero");
  for (size_t axis = 0; axis < std::min(sizes.size(), p.shape.size()); ++axis) {
    if (!keeps_zeros && sizes[axis] == p.shape[axis] && p.random.percent(30)) sizes[axis] = 0;
  }
  if (p.random.percent(45)) sizes[p.random.below(std::ssize(sizes))] = -1;
  p.constant(1, integers(sizes));
}

void squeeze(NodeProposal& p) {
  Ints axes = counting(p.rank());
  std::erase_if(axes, [&](int64_t axis) { return p.shape[axis] != 1 || p.random.percent(25); });
  if (axes.empty()) fail("it has no axis of size 1");
  if (p.random.percent(85)) p.list("axes", 1, p.spelled(axes, p.rank()));
}

void unsqueeze(NodeProposal& p) {
  const int64_t count = p.random.pick<int64_t>({1, 1, 2});
  Ints axes = shuffled(p, counting(p.rank() + count));
  axes.resize(count);
  p.list("axes", 1, p.spelled(axes, p.rank() + count));
}

void expand(NodeProposal& p) {
  Shape sizes = p.shape;
  for (int64_t& size : sizes) size = size == 1 ? p.random.between(1, 4) : p.random.percent(25) ? 1 : size;
  if (sizes.empty() || p.random.percent(30)) sizes.insert(sizes.begin(), p.random.between(1, 3));
  p.constant(1, integers(sizes));
}

void slice(NodeProposal& p) {
  const Ints axes = shuffled(p, p.some_axes());
  const bool has_steps = !p.has("starts") && p.random.percent(50);
  Ints starts;
  Ints ends;
  Ints steps;
  for (const int64_t axis : axes) {
    const int64_t size = p.shape[axis];
    const int64_t low = p.random.percent(40) ? 0 : p.random.below(size);
    const int64_t high = p.random.percent(40) ? size : p.random.between(low + 1, size);
    const int64_t step = steps.emplace_back(has_steps ? p.random.pick<int64_t>({1, 1, 2, 3, -1, -2}) : 1);
    const int64_t start = step > 0 ? low : high - 1;
    const int64_t end = step > 0 ? high : low - 1;
    starts.push_back(p.random.percent(30) ? start - size : start);
    ends.push_back(end == size            ? p.random.pick<int64_t>({size, size + 5, INT32_MAX, INT64_MAX})
                   : end < 0              ? p.random.pick<int64_t>({-size - 1, INT64_MIN})
                   : p.random.percent(30) ? end - size
                                          : end);
  }
  p.list("starts", 1, starts);
  p.list("ends", 2, ends);
  if (axes != counting(std::ssize(axes)) || p.random.percent(70))
    p.list("axes", 3, p.spelled(axes, p.rank()));
  if (has_steps) p.constant(4, integers(steps));
}

void split(NodeProposal& p) {
  const int64_t axis = p.any_axis();
  const int64_t size = p.shape[axis];
  const int64_t count = std::min(p.random.between(1, 3), size);
  p.node.outputs.resize(count);
  p.set("axis", p.spelled(axis, p.rank()));
  if (p.random.percent(35) && (p.has("num_outputs") || size % count == 0)) return p.set("num_outputs", count);
  Ints lengths(count, 1);
  for (int64_t left = size - count; left > 0; --left) ++lengths[p.random.below(count)];
  p.list("split", 1, lengths);
}

void concat(NodeProposal& p) {
  const int64_t axis = p.any_axis();
  p.set("axis", p.spelled(axis, p.rank()));
  for (int64_t position = p.random.pick<int64_t>({0, 1, 1, 1, 2, 3}); position > 0; --position) {
    Shape sizes = p.shape;
    if (p.random.percent(50)) sizes[axis] = p.random.between(1, 4);
    p.partner(position, p.type, sizes);
  }
  p.random.shuffle(p.node.inputs);
}

/// Only constant padding also crops, since the order of the two is left open otherwise.
void pad(NodeProposal& p) {
  const auto mode = p.random.pick<std::string>(
      {"constant", "constant", "constant", "edge", "reflect", p.draft.opset() >= 19 ? "wrap" : "edge"});
  p.set("mode", mode);
  const bool has_axes = p.signature.inputs.size() > 3 && p.random.percent(25);
  const Ints axes = has_axes ? p.some_axes() : counting(p.rank());
  const bool is_spatial = p.rank() >= 3 && p.random.percent(70);
  Ints widths;
  for (int side = 0; side < 2; ++side) {
    for (const int64_t axis : axes) {
      const int64_t most = mode == "constant" || mode == "edge" ? 2 : std::min<int64_t>(2, p.shape[axis] - 1);
      const bool crops = mode == "constant" && p.shape[axis] > 2 && p.random.percent(8);
      widths.push_back(is_spatial && axis < 2 ? 0 : crops ? -1 : p.random.between(0, most));
    }
  }
  p.list("pads", 1, widths);
  if (has_axes) p.constant(3, integers(p.spelled(axes, p.rank())));
  if (mode != "constant" || p.random.percent(50)) return;
  p.has("value") ? p.set("value", static_cast<float>(p.random.between(-2, 2)))
                 : p.constant(2, p.draft.random_scalar(p.type));
}

/// Positions on an axis, stored or given.
void positions(NodeProposal& p, const Shape& sizes, const std::function<int64_t(int64_t place)>& position_at,
               bool may_be_narrow = true) {
  Ints values = counting(element_count(sizes));
  std::ranges::transform(values, values.begin(), position_at);
  const Array array =
      integers(values, may_be_narrow && p.random.percent(20) ? DType::I32 : DType::I64).reshaped(sizes);
  p.operand(1, p.random.percent(70) ? p.draft.constant(array) : p.draft.input(array));
}

int64_t any_position(NodeProposal& p, int64_t axis) {
  return p.spelled(p.random.below(p.shape[axis]), p.shape[axis]);
}

void gather(NodeProposal& p) {
  const int64_t axis = p.any_axis();
  p.set("axis", p.spelled(axis, p.rank()));
  const bool is_run = p.random.percent(25);
  const Shape sizes = p.numbers(p.random.pick<int64_t>({0, 1, 1, 1, 2}), 1, 4);
  positions(p, sizes, [&](int64_t place) { return is_run ? place % p.shape[axis] : any_position(p, axis); });
}

/// Without a reduction, the order of two updates to one place is left open, so no two go to the same.
void by_elements(NodeProposal& p) {
  const int64_t axis = p.any_axis();
  p.set("axis", p.spelled(axis, p.rank()));
  Shape sizes = p.shape;
  for (int64_t& size : sizes) size = p.random.percent(70) ? size : p.random.between(1, size);
  const Ints order = shuffled(p, counting(p.shape[axis]));
  const int64_t stride = row_major_strides(sizes)[axis];
  const bool reduces = p.has("reduction") && p.type != DType::Bool && p.random.percent(50);
  if (reduces)
    p.set("reduction", p.random.pick<std::string>({"add", "mul", p.draft.opset() >= 18 ? "max" : "add",
                                                   p.draft.opset() >= 18 ? "min" : "add"}));
  const bool scatters = p.node.type != "GatherElements";
  positions(p, sizes, [&](int64_t place) {
    return scatters && !reduces ? order[place / stride % sizes[axis]] : any_position(p, axis);
  });
  if (scatters) p.partner(2, p.type, sizes);
}

void by_tuples(NodeProposal& p) {
  const int64_t depth = p.random.between(1, std::min<int64_t>(p.rank(), 3));
  const int64_t count = p.random.between(1, std::min<int64_t>(p.shape[0], 4));
  const Ints firsts = shuffled(p, counting(p.shape[0]));
  positions(
      p, {count, depth},
      [&](int64_t place) {
        return place % depth == 0 ? firsts[place / depth] : any_position(p, place % depth);
      },
      false);
  if (p.node.type == "GatherND") return;
  Shape sizes(p.shape.begin() + depth - 1, p.shape.end());
  sizes[0] = count;
  p.partner(2, p.type, sizes);
  if (p.random.percent(40)) p.set("reduction", p.random.pick<std::string>({"add", "mul"}));
}

void one_hot(NodeProposal& p) {
  const int64_t depth = p.random.between(1, 6);
  const int64_t count = p.random.between(1, 5);
  p.operand(0, p.draft.input(integers(p.numbers(count, p.draft.opset() >= 11 ? -depth : 0, depth - 1))));
  p.constant(1, Scalar::from_int(DType::I64, depth));
  p.constant(2, p.draft.random_values(p.type, {2}, Spread::Whole));
  p.set("axis", p.random.between(-1, 1));
}

void reverse_sequence(NodeProposal& p) {
  const int64_t batch = p.random.below(2);
  p.set("batch_axis", batch);
  p.set("time_axis", 1 - batch);
  p.constant(1, integers(p.numbers(p.shape[batch], 1, p.shape[1 - batch])));
}

void top_k(NodeProposal& p) {
  const int64_t axis = p.any_axis();
  const int64_t count = p.random.between(1, std::min<int64_t>(p.shape[axis], 5));
  p.set("axis", p.spelled(axis, p.rank()));
  p.has("k") ? p.set("k", count) : p.constant(1, integers({count}));
  p.node.outputs.resize(2);
}

void compress(NodeProposal& p) {
  const int64_t axis = p.any_axis();
  p.set("axis", p.spelled(axis, p.rank()));
  p.constant(1, p.draft.random_values(DType::Bool, {p.shape[axis]}, Spread::Whole));
}

/// It gets an input of its own, so that no rounding decides the size of its result.
void of_exact_input(NodeProposal& p) {
  const Shape sizes = p.numbers(p.node.type == "Unique" ? 1 : p.random.between(1, 3), 1, 6);
  p.operand(0, p.draft.input(p.draft.random_values(p.type, sizes, Spread::Whole)));
  if (p.node.type == "Unique") p.node.outputs.resize(p.random.between(1, 4));
}

}  // namespace

constexpr std::initializer_list<Recipe> kMovementRecipes = {
    {"Reshape", Takes::Any, 0, 5, reshape},
    {"Flatten", Takes::Any, 1, 5,
     [](NodeProposal& p) {
       p.set("axis", p.random.percent(10) ? p.rank() : p.spelled(p.any_axis(), p.rank()));
     }},
    {"Squeeze", Takes::Any, 1, 6, squeeze},
    {"Unsqueeze", Takes::Any, 0, 4, unsqueeze},
    {"Transpose", Takes::Any, 1, 6,
     [](NodeProposal& p) {
       Ints order = counting(p.rank());
       if (p.rank() > 1)
         p.random.percent(35) ? std::swap(order[p.rank() - 1], order[p.rank() - 2]) : p.random.shuffle(order);
       if (p.random.percent(90)) p.set("perm", order);
     }},
    {"Expand", Takes::Any, 0, 4, expand},
    {"Tile", Takes::Any, 1, 4, [](NodeProposal& p) { p.constant(1, integers(p.numbers(p.rank(), 1, 2))); }},
    {"Slice", Takes::Any, 1, 5, slice},
    {"Split", Takes::Any, 1, 5, split},
    {"Concat", Takes::Any, 1, 5, concat},
    {"Pad", Takes::Numbers, 1, 5, pad},
    {"Trilu", Takes::Numbers, 2, 5,
     [](NodeProposal& p) {
       if (p.random.percent(70)) p.constant(1, Scalar::from_int(DType::I64, p.random.between(-2, 2)));
     }},
    {"DepthToSpace SpaceToDepth", Takes::Floats, 4, 4,
     [](NodeProposal& p) { p.set("blocksize", p.random.pick<int64_t>({1, 2, 2, 2})); }},
    {"Gather", Takes::Any, 1, 4, gather},
    {"GatherElements ScatterElements", Takes::Numbers, 1, 4, by_elements},
    {"GatherND ScatterND", Takes::Numbers, 1, 4, by_tuples},
    {"OneHot", Takes::Any, 1, 0, one_hot},
    {"ReverseSequence", Takes::Numbers, 2, 4, reverse_sequence},
    {"TopK", Takes::Numbers, 1, 4, top_k},
    {"Compress", Takes::Any, 1, 4, compress},
    {"NonZero Unique", Takes::Any, 1, 0, of_exact_input},
};

}  // namespace tenet::fuzz
