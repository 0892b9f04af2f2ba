#include "fuzz/generate/steps.h"

#include <algorithm>

#include "fuzz/generate/control_flow.h"
#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/named/inlining.h"
#include "ir/ops/movement.h"

namespace tenet::fuzz {
namespace {

using ops::rank;

/// A contraction does at most this many multiply-adds for each element of a tensor's budget.
constexpr int64_t kWorkPerElement = 40;

/// The judge unrolls a loop, to bound its errors.

/// Of a size that is never negative, though its bounds may not show that.
int64_t at_least(const Size& size) { return std::max<int64_t>(size.least(), 0); }

/// By what factor `x` can grow within `budget`.
int64_t room(UOp x, int64_t budget) { return budget / std::max<int64_t>(element_count(x.shape()), 1); }

Sizes with_new_axis(Sizes shape, int64_t axis, const Size& size) {
  shape.insert(shape.begin() + axis, size);
  return shape;
}

UOp reshaped(UOp x, Sizes shape) { return moved(Op::Reshape, x, {std::move(shape)}); }

UOp at_least_rank(UOp x, int64_t least) {
  if (rank(x) >= least) return x;
  Sizes shape = x.sizes();
  shape.insert(shape.begin(), least - rank(x), 1);
  return reshaped(x, shape);
}

/// `x` repeated along a new axis.
UOp repeated(UOp x, int64_t axis, const Size& count) {
  return moved(Op::Expand, reshaped(x, with_new_axis(x.sizes(), axis, 1)),
               {with_new_axis(x.sizes(), axis, count)});
}

UOp padded(UOp x, int64_t axis, const Size& before, const Size& after) {
  return moved(Op::Pad, x, {with_size(Sizes(rank(x)), axis, before), with_size(Sizes(rank(x)), axis, after)});
}

/// Each element's position along `axis`.
UOp counter(Graph& graph, DType type, const Sizes& shape, int64_t axis) {
  const UOp line =
      reshaped(iota(graph, type, shape[axis]), with_size(Sizes(shape.size(), 1), axis, shape[axis]));
  return broadcast_to_sizes(line, shape);
}

class Steps {
 public:
  explicit Steps(Draft& draft) : draft_(draft), graph_(draft.graph()), random_(draft.random()) {}

  UOp elementwise(UOp x) {
    std::vector<Op> ops;
    const bool any_type = random_.percent(20);
    for (const OpInfo& row : op_table()) {
      if (!has_flag(row.op, Elementwise) || row.op == Op::Cast || row.op == Op::Bitcast) continue;
      if (any_type || accepts(row.op, x.dtype())) ops.push_back(row.op);
    }
    const Op op =
        random_.percent(25) ? random_.pick({Op::Add, Op::Sub, Op::Mul, Op::Max}) : random_.pick(ops);
    x = suited_to(op, x);
    UOps sources{x};
    while (sources.size() < (op == Op::Where ? 2 : info(op).arity)) sources.push_back(operand_for(x));
    if (random_.percent(30)) random_.shuffle(sources);
    if (op == Op::Where) sources.insert(sources.begin(), condition_for(x));
    return graph_.make(op, sources);
  }

  UOp select(UOp x) {
    const UOp condition = condition_for(x);
    return where(condition, x, operand_for(x));
  }

  UOp convert(UOp x) {
    if (!accepts(Op::Bitcast, x.dtype()) || random_.percent(75)) return cast(x, draft_.dtype());
    std::vector<DType> types(kMachineTypes.begin(), kMachineTypes.end());
    std::erase_if(types, [&](DType type) { return bit_width(type) != bit_width(x.dtype()); });
    return graph_.make(Op::Bitcast, {x}, random_.pick(types));
  }

  /// Deals the symbolic sizes, and the prime factors of the others, out to new axes.
  UOp regroup(UOp x) {
    Sizes factors;
    for (const Size& size : x.sizes()) {
      if (!size.is_fixed() || size == 0) factors.push_back(size);
      for (int64_t left = size.is_fixed() ? size.constant() : 1, factor = 2; left > 1; ++factor) {
        for (; left % factor == 0; left /= factor) factors.emplace_back(factor);
      }
    }
    Sizes shape(random_.between(factors.empty() ? 0 : 1, random_.pick({2, 3, 6})), 1);
    for (const Size& factor : factors) {
      Size& size = shape[random_.below(std::ssize(shape))];
      size = size * factor;
    }
    return reshaped(x, shape);
  }

  UOp transpose(UOp x) {
    Ints order = all_axes(x);
    random_.shuffle(order);
    return permute(x, order);
  }

  UOp repeat(UOp x) {
    const int64_t axis = random_.between(0, rank(x));
    return repeated(x, axis, draft_.size(room(x, draft_.budget())));
  }

  UOp pad(UOp x) {
    SizeLists margins(2, Sizes(rank(x)));
    for (Size& margin : margins[0])
      margin = random_.percent(8) ? draft_.size(9) : random_.pick({0, 0, 0, 1, 1, 2, 5});
    for (Size& margin : margins[1]) margin = random_.pick({0, 0, 0, 1, 1, 3, 8});
    return moved(Op::Pad, x, margins);
  }

  UOp shrink(UOp x) {
    SizeLists box(2);
    for (const Size& whole : x.sizes()) {
      Size size = random_.percent(40) ? whole : draft_.size(whole.greatest());
      if (!never_exceeds(size, whole))
        size = random_.percent(25) ? smaller(size, whole) : whole - random_.between(0, whole.least());
      const Size slack = whole - size;
      Size start = random_.percent(15) ? slack : draft_.size(at_least(slack));
      if (start.is_fixed() || !never_exceeds(start, slack)) start = random_.between(0, at_least(slack));
      box[0].push_back(start);
      box[1].push_back(size);
    }
    return moved(Op::Shrink, x, box);
  }

  UOp flip(UOp x) {
    Ints reversed(rank(x));
    for (int64_t& flag : reversed) flag = random_.below(2);
    return graph_.make(Op::Flip, {x}, reversed);
  }

  UOp gather_or_scatter(UOp x) {
    x = at_least_rank(x, 1);
    const int64_t axis = random_.below(rank(x));
    const Size count = draft_.size(room(x, draft_.budget() * x.shape()[axis]));
    const UOp picks = positions(with_size(x.sizes(), axis, count), axis, x.shape()[axis]);
    if (random_.percent(55)) return graph_.make(Op::Gather, {x, picks}, axis);
    return graph_.make(Op::Scatter, {x, picks, draft_.partner(x.dtype(), picks.sizes())}, axis);
  }

  /// Writes through a view, often from another view of the same tensor.
  UOp assign(UOp x) {
    UOp places = positions_in(graph_, x.sizes());
    for (int64_t views = random_.between(0, 3); views > 0; --views) {
      places = (this->*random_.pick({&Steps::shrink, &Steps::shrink, &Steps::flip, &Steps::transpose,
                                     &Steps::regroup}))(places);
    }
    if (random_.percent(12)) {
      const UOp anywhere = positions({draft_.size(draft_.budget())}, 0, element_count(x.shape()));
      places = cast(anywhere, DType::I64);
    }
    const Size count = product_of(places.sizes());
    const Size total = product_of(x.sizes());
    if (!never_exceeds(count, total) || random_.percent(60))
      return graph_.make(Op::Put, {x, places, draft_.partner(x.dtype(), places.sizes())});
    UOp own = reshaped(random_.percent(50) ? flip(x) : x, {total});
    own = reshaped(ops::narrow(own, 0, random_.between(0, at_least(total - count)), count), places.sizes());
    return graph_.make(Op::Put,
                       {x, places, random_.percent(50) ? own : binary(Op::Max, own, operand_for(own))});
  }

  UOp call(UOp x) {
    x = random_step(draft_, x);
    return draft_.outlined(random_.percent(50) ? elementwise(x) : x);
  }

  /// A loop over the rows of `x`, which carries up to two tensors.
  UOp control(UOp x) { return random_control_flow(draft_, x); }

  UOp named(UOp x) {
    x = at_least_rank(x, 2);
    const int64_t axis = random_.below(rank(x));
    if (random_.percent(15)) return call_named("transposed", {x});
    if (random_.percent(25)) {
      const Size more = draft_.size(x.shape()[axis] + 1);
      return call_named("concat", {x, draft_.partner(x.dtype(), with_size(x.sizes(), axis, more))}, {{axis}});
    }
    x = suited_to(Op::Mul, x);
    if (is_float(x.dtype()) && random_.percent(40)) {
      if (random_.percent(20)) {
        Ints along(rank(x));
        along[axis] = along[random_.below(rank(x))] = 1;
        return call_named(random_.pick({"layer_norm", "rms_norm"}), {x, constant_like(x, 1)}, {along});
      }
      return random_.percent(50) ? call_named("softmax", {x}, {{axis}})
                                 : call_named(random_.pick({"relu", "sigmoid", "gelu"}), {x});
    }
    if (x.sizes()[1].is_fixed() && rank(x) <= 4 && random_.percent(50)) return convolved(x);
    Sizes shape = with_size(x.sizes(), rank(x) - 2, x.sizes().back());
    shape.back() = draft_.size(room(x, draft_.budget() * std::min(x.shape().back(), kWorkPerElement)));
    return call_named("matmul", {x, draft_.partner(x.dtype(), shape)});
  }

  /// A dim as a value.
  UOp measure(UOp x) {
    if (draft_.dims().empty()) return elementwise(x);
    const UOp size = cast(size_node(graph_, Size(random_.pick(draft_.dims())), DType::I64), x.dtype());
    return binary(accepts(Op::Add, x.dtype()) ? Op::Add : Op::Xor, x, size);
  }

  UOp reduce(UOp x) {
    Ints axes;
    const int64_t surely = random_.percent(95) && rank(x) > 0 ? random_.below(rank(x)) : -1;
    for (int64_t axis = 0; axis < rank(x); ++axis) {
      if (axis == surely || random_.percent(25)) axes.push_back(axis);
    }
    return reduce_somehow(x, axes);
  }

  UOp matmul(UOp x) {
    x = at_least_rank(suited_to(Op::Mul, x), 2);
    const Sizes sizes = x.sizes();
    const int64_t last = rank(x) - 1;
    const Size columns = draft_.size(room(x, draft_.budget() * std::min(x.shape()[last], kWorkPerElement)));
    Sizes shape = random_.percent(50) ? Sizes(sizes.begin(), sizes.end() - 2) : Sizes();
    shape.insert(shape.end(), {columns, sizes[last]});
    const UOp weights =
        random_.percent(50) ? draft_.partner(x.dtype(), shape) : transposed_leaf(x.dtype(), shape);
    return contract(reshaped(x, with_new_axis(sizes, last, 1)),
                    reshaped(weights, with_new_axis(shape, std::ssize(shape) - 2, 1)),
                    with_new_axis(sizes, last, columns), {last + 1});
  }

  /// A pooling or a convolution over the last two axes.
  UOp slide(UOp x) {
    x = at_least_rank(x, 2);
    const Sizes sizes = x.sizes();
    if (element_count(x.shape()) == 0 || std::ranges::count(std::span(sizes).last(2), 0, &Size::least) > 0)
      return matmul(x);
    const Size channels = product_of(std::span(sizes).first(sizes.size() - 2));
    x = reshaped(x, {channels, sizes[sizes.size() - 2], sizes.back()});
    for (const int64_t axis : {2, 1}) {
      if (random_.percent(40)) x = padded(x, axis, 1, 1);
      const int64_t width = random_.between(1, std::min<int64_t>(x.sizes()[axis].least(), 3));
      x = ops::sliding_window(x, axis, width, random_.between(1, 2));
    }
    if (random_.percent(40)) return reduce_somehow(x, {1, 3});
    x = suited_to(Op::Mul, x);
    const Size filters = draft_.size(room(x, draft_.budget() * kWorkPerElement));
    const UOp weights = draft_.leaf(x.dtype(), {filters, channels, x.shape()[1], 1, x.shape()[3], 1});
    return contract(x, weights, with_new_axis(x.sizes(), 0, filters), {1, 2, 4});
  }

  /// Softmax, normalisation and argmax: each row meets its own reduction.
  UOp by_rows(UOp x) {
    x = at_least_rank(x, 1);
    const int64_t axis = random_.percent(75) ? rank(x) - 1 : random_.below(rank(x));
    const Size size = x.sizes()[axis];
    const auto spread = [&](ReduceKind kind, UOp rows) {
      return repeated(draft_.reduce(kind, rows, {axis}), axis, size);
    };
    if (random_.percent(20)) {
      const UOp is_greatest = binary(Op::Eq, x, spread(ReduceKind::Maximum, x));
      const UOp places = counter(graph_, DType::I64, x.sizes(), axis);
      return draft_.reduce(ReduceKind::Minimum,
                           where(is_greatest, places, size_node(graph_, size, DType::I64)), {axis});
    }
    x = suited_to(Op::Sub, x);
    const bool softmax = random_.percent(50);
    const UOp shifted = x - spread(softmax ? ReduceKind::Maximum : ReduceKind::Sum, x);
    if (!is_float(x.dtype())) return shifted * spread(ReduceKind::Sum, shifted);
    if (!softmax) return shifted / unary(Op::Sqrt, spread(ReduceKind::Sum, shifted * shifted) + 1);
    const UOp powers = unary(Op::Exp, shifted);
    return powers / spread(ReduceKind::Sum, powers);
  }

  UOp concatenate(UOp x) {
    x = at_least_rank(x, 1);
    const int64_t axis = random_.below(rank(x));
    const Size size = x.sizes()[axis];
    const Size more = draft_.size(size.greatest() + 1);
    const UOp back = padded(draft_.partner(x.dtype(), with_size(x.sizes(), axis, more)), axis, size, 0);
    const UOp in_front =
        binary(Op::Lt, counter(graph_, DType::I64, back.sizes(), axis), size_node(graph_, size, DType::I64));
    return where(in_front, padded(x, axis, 0, more), back);
  }

 private:
  UOp suited_to(Op op, UOp x) {
    DType type = x.dtype();
    while (!accepts(op, type)) type = draft_.dtype();
    return type == x.dtype() ? x : cast(x, type);
  }

  UOp operand_for(UOp x) {
    if (random_.percent(70)) return draft_.partner(x.dtype(), random_.percent(92) ? x.sizes() : Sizes());
    const Style style = random_.pick({Style::Whole, Style::Whole, Style::Ordinary, Style::Edges});
    return graph_.constant(random_scalar(random_, x.dtype(), style));
  }

  UOp condition_for(UOp x) {
    if (random_.percent(25)) return draft_.partner(DType::Bool, x.sizes());
    const Op op = random_.pick({Op::Lt, Op::Lt, Op::Le, Op::Ne});
    if (rank(x) == 0 || random_.percent(70)) return binary(op, x, operand_for(x));
    const UOp rows = counter(graph_, DType::I32, x.sizes(), random_.below(rank(x)));
    return binary(op, rows, counter(graph_, DType::I32, x.sizes(), rank(x) - 1) + random_.between(-1, 2));
  }

  /// Mostly within `size`, and sometimes just or far outside.
  UOp positions(const Sizes& shape, int64_t axis, int64_t size) {
    DType type = DType::Bool;
    while (!is_machine_int(type)) type = random_.percent(50) ? DType::I64 : random_.pick(kMachineTypes);
    if (random_.percent(25)) return floor_mod(draft_.partner(type, shape), size + 1);
    if (random_.percent(15)) {
      const UOp scaled = counter(graph_, type, shape, axis) * random_.between(-1, 2);
      return scaled + random_.between(-1, size);
    }
    const Sizes stored = random_.percent(40) ? with_size(Sizes(shape.size(), 1), axis, shape[axis]) : shape;
    Array values(type, bounds_of(stored));
    for (int64_t i = 0; i < values.size(); ++i) {
      values.set(i, random_.percent(4) ? random_scalar(random_, type, Style::Edges)
                                       : Scalar::from_int(type, random_.between(-1, size)));
    }
    const UOp picks = draft_.leaf(values);
    return broadcast_to_sizes(
        all_fixed(stored) ? picks : moved(Op::Shrink, picks, {Sizes(stored.size()), stored}), shape);
  }

  UOp reduce_somehow(UOp x, const Ints& axes) {
    using enum ReduceKind;
    const ReduceKind kind = random_.pick({Sum, Sum, Sum, Product, Maximum, Maximum, Minimum});
    return draft_.reduce(kind, suited_to(combiner(kind), x), axes);
  }

  UOp convolved(UOp x) {
    const int64_t channels = x.shape()[1];
    const int64_t groups =
        random_.pick<int64_t>({1, channels % 2 == 0 ? 2 : 1, std::max<int64_t>(channels, 1)});
    Sizes weights = {groups * random_.between(1, 2), channels / groups};
    std::vector<Ints> attributes(4);
    for (int64_t axis = kLeadingAxes; axis < rank(x); ++axis) {
      weights.emplace_back(random_.between(1, 2));
      attributes[0].push_back(random_.between(1, 2));
      attributes[1].push_back(random_.below(2));
      attributes[2].push_back(x.sizes()[axis].least() < 3 ? 3 : random_.below(2));
      attributes[3].push_back(random_.between(1, 2));
    }
    attributes.push_back({groups});
    return call_named("conv", {x, draft_.leaf(x.dtype(), weights)}, std::move(attributes));
  }

  /// A leaf that is stored with its last two axes exchanged.
  UOp transposed_leaf(DType type, Sizes shape) {
    std::iter_swap(shape.rbegin(), shape.rbegin() + 1);
    return ops::swap_axes(draft_.leaf(type, shape), -1, -2);
  }

  /// As the front end does, this mostly widens halves before it multiplies them.
  UOp contract(UOp a, UOp b, const Sizes& shape, const Ints& axes) {
    const bool widens = is_half(a.dtype()) && random_.percent(70);
    const UOp left = broadcast_to_sizes(widens ? cast(a, DType::F32) : a, shape);
    const UOp right = broadcast_to_sizes(widens ? cast(b, DType::F32) : b, shape);
    const UOp total = draft_.reduce(ReduceKind::Sum, left * right, axes);
    return widens ? cast(total, a.dtype()) : total;
  }

  Draft& draft_;
  Graph& graph_;
  Random& random_;
};

}  // namespace

UOp random_assignment(Draft& draft, UOp x) { return Steps(draft).assign(x); }

UOp random_elementwise(Draft& draft, UOp x) { return Steps(draft).elementwise(x); }

UOp random_step(Draft& draft, UOp x) {
  const auto step = draft.random().pick_weighted<UOp (Steps::*)(UOp)>({
      {42, &Steps::elementwise}, {4, &Steps::select},
      {8, &Steps::convert},      {5, &Steps::regroup},
      {5, &Steps::transpose},    {4, &Steps::repeat},
      {3, &Steps::pad},          {3, &Steps::shrink},
      {2, &Steps::flip},         {5, &Steps::gather_or_scatter},
      {7, &Steps::reduce},       {5, &Steps::matmul},
      {2, &Steps::slide},        {3, &Steps::by_rows},
      {2, &Steps::concatenate},  {3, &Steps::assign},
      {2, &Steps::call},         {2, &Steps::measure},
      {3, &Steps::named},        {draft.style().has_control_flow ? 3 : 0, &Steps::control},
  });
  return (Steps(draft).*step)(x);
}

}  // namespace tenet::fuzz
