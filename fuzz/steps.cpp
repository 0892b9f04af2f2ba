#include "fuzz/steps.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "ir/build.h"

namespace tenet::fuzz {
namespace {

/// A contraction does at most this many multiply-adds for each element of a tensor's budget.
constexpr int64_t kWorkPerElement = 40;

int64_t rank(UOp x) { return std::ssize(x.shape()); }

/// By what factor `x` can grow within `budget`.
int64_t room(UOp x, int64_t budget) { return budget / std::max<int64_t>(element_count(x.shape()), 1); }

Shape with_size(Shape shape, int64_t axis, int64_t size) {
  shape[axis] = size;
  return shape;
}

Shape with_new_axis(Shape shape, int64_t axis, int64_t size) {
  shape.insert(shape.begin() + axis, size);
  return shape;
}

/// `x` repeated along a new axis.
UOp repeated(UOp x, int64_t axis, int64_t count) {
  return expand(reshape(x, with_new_axis(x.shape(), axis, 1)), with_new_axis(x.shape(), axis, count));
}

UOp at_least_rank(UOp x, int64_t least) {
  Shape shape = x.shape();
  if (rank(x) < least) shape.insert(shape.begin(), least - rank(x), 1);
  return rank(x) < least ? reshape(x, shape) : x;
}

UOp sliced(UOp x, int64_t axis, int64_t start, int64_t size) {
  return x.graph().make(Op::Shrink, {x},
                        ShrinkArg{with_size(Ints(rank(x)), axis, start), with_size(x.shape(), axis, size)});
}

UOp padded(UOp x, int64_t axis, int64_t before, int64_t after) {
  return x.graph().make(
      Op::Pad, {x}, PadArg{with_size(Ints(rank(x)), axis, before), with_size(Ints(rank(x)), axis, after)});
}

/// Each element's position along `axis`.
UOp counter(Graph& graph, DType type, const Shape& shape, int64_t axis) {
  const UOp iota = graph.make(Op::Iota, {}, IotaArg{type, shape[axis]});
  return broadcast_to(reshape(iota, with_size(Shape(shape.size(), 1), axis, shape[axis])), shape);
}

/// Turns `axis` into two: the place within a window of `width`, and which window. Rows that are one
/// longer than the period of a repeated axis each start one element further on.
UOp windows(UOp x, int64_t axis, int64_t width, int64_t stride) {
  const int64_t size = x.shape()[axis];
  const auto split = [&](int64_t rows, int64_t length) {
    return with_new_axis(with_size(x.shape(), axis, length), axis, rows);
  };
  const UOp tiled = reshape(repeated(x, axis, width + 1), with_size(x.shape(), axis, (width + 1) * size));
  const UOp rows = reshape(sliced(tiled, axis, 0, width * (size + 1)), split(width, size + 1));
  const int64_t count = (size - width) / stride + 1;
  const UOp starts = sliced(rows, axis + 1, 0, count * stride);
  if (stride == 1) return starts;
  const UOp grouped = reshape(starts, with_new_axis(split(width, count), axis + 2, stride));
  return reshape(sliced(grouped, axis + 2, 0, 1), split(width, count));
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

  /// Deals the prime factors of the element count out to new axes.
  UOp regroup(UOp x) {
    int64_t left = element_count(x.shape());
    Shape shape(random_.between(left == 1 ? 0 : 1, random_.pick({2, 3, 5})), 1);
    if (left == 0) shape[random_.below(std::ssize(shape))] = 0;
    for (int64_t factor = 2; left > 1; ++factor) {
      for (; left % factor == 0; left /= factor) shape[random_.below(std::ssize(shape))] *= factor;
    }
    return reshape(x, shape);
  }

  UOp transpose(UOp x) {
    Ints order(rank(x));
    std::iota(order.begin(), order.end(), 0);
    random_.shuffle(order);
    return permute(x, order);
  }

  UOp repeat(UOp x) {
    const int64_t axis = random_.between(0, rank(x));
    return repeated(x, axis, draft_.size(room(x, draft_.budget())));
  }

  UOp pad(UOp x) {
    PadArg margins{Ints(rank(x)), Ints(rank(x))};
    for (int64_t& margin : margins.before) margin = random_.pick({0, 0, 0, 1, 1, 2, 5});
    for (int64_t& margin : margins.after) margin = random_.pick({0, 0, 0, 1, 1, 3, 8});
    return graph_.make(Op::Pad, {x}, margins);
  }

  UOp shrink(UOp x) {
    ShrinkArg box;
    for (const int64_t size : x.shape()) {
      box.size.push_back(random_.percent(40) ? size : std::min(size, draft_.size(size)));
      box.start.push_back(random_.between(0, size - box.size.back()));
    }
    return graph_.make(Op::Shrink, {x}, box);
  }

  UOp flip(UOp x) {
    Ints reversed(rank(x));
    for (int64_t& flag : reversed) flag = random_.below(2);
    return graph_.make(Op::Flip, {x}, reversed);
  }

  UOp gather_or_scatter(UOp x) {
    x = at_least_rank(x, 1);
    const int64_t axis = random_.below(rank(x));
    const int64_t count = draft_.size(room(x, draft_.budget() * x.shape()[axis]));
    const UOp picks = positions(with_size(x.shape(), axis, count), axis, x.shape()[axis]);
    if (random_.percent(55)) return graph_.make(Op::Gather, {x, picks}, axis);
    return graph_.make(Op::Scatter, {x, picks, draft_.partner(x.dtype(), picks.shape())}, axis);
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
    const int64_t last = rank(x) - 1;
    const int64_t depth = x.shape()[last];
    const int64_t columns = draft_.size(room(x, draft_.budget() * std::min(depth, kWorkPerElement)));
    Shape shape = random_.percent(50) ? Shape(x.shape().begin(), x.shape().end() - 2) : Shape();
    shape.insert(shape.end(), {columns, depth});
    const UOp weights =
        random_.percent(50) ? draft_.partner(x.dtype(), shape) : transposed_leaf(x.dtype(), shape);
    return contract(reshape(x, with_new_axis(x.shape(), last, 1)),
                    reshape(weights, with_new_axis(shape, std::ssize(shape) - 2, 1)),
                    with_new_axis(x.shape(), last, columns), {last + 1});
  }

  /// A pooling or a convolution over the last two axes.
  UOp slide(UOp x) {
    x = at_least_rank(x, 2);
    if (element_count(x.shape()) == 0) return x;
    x = reshape(x, {element_count(x.shape()) / x.shape()[rank(x) - 2] / x.shape().back(),
                    x.shape()[rank(x) - 2], x.shape().back()});
    for (const int64_t axis : {2, 1}) {
      if (random_.percent(40)) x = padded(x, axis, 1, 1);
      const int64_t width = random_.between(1, std::min<int64_t>(x.shape()[axis], 3));
      x = windows(x, axis, width, random_.between(1, 2));
    }
    if (random_.percent(40)) return reduce_somehow(x, {1, 3});
    x = suited_to(Op::Mul, x);
    const int64_t filters = draft_.size(room(x, draft_.budget() * kWorkPerElement));
    const UOp weights = draft_.leaf(x.dtype(), {filters, x.shape()[0], x.shape()[1], 1, x.shape()[3], 1});
    return contract(x, weights, with_new_axis(x.shape(), 0, filters), {1, 2, 4});
  }

  /// Softmax, normalisation and argmax: each row meets its own reduction.
  UOp by_rows(UOp x) {
    x = at_least_rank(x, 1);
    const int64_t axis = random_.percent(75) ? rank(x) - 1 : random_.below(rank(x));
    const int64_t size = x.shape()[axis];
    const auto spread = [&](ReduceKind kind, UOp rows) {
      return repeated(draft_.reduce(kind, rows, {axis}), axis, size);
    };
    if (random_.percent(20)) {
      const UOp is_greatest = binary(Op::Eq, x, spread(ReduceKind::Maximum, x));
      const UOp places = counter(graph_, DType::I64, x.shape(), axis);
      return draft_.reduce(ReduceKind::Minimum, where(is_greatest, places, constant_like(places, size)),
                           {axis});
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
    const int64_t size = x.shape()[axis];
    const int64_t more = draft_.size(size + 1);
    const UOp back = padded(draft_.partner(x.dtype(), with_size(x.shape(), axis, more)), axis, size, 0);
    const UOp in_front = less(counter(graph_, DType::I64, back.shape(), axis), size);
    return where(in_front, padded(x, axis, 0, more), back);
  }

 private:
  UOp suited_to(Op op, UOp x) {
    DType type = x.dtype();
    while (!accepts(op, type)) type = draft_.dtype();
    return type == x.dtype() ? x : cast(x, type);
  }

  UOp operand_for(UOp x) {
    if (random_.percent(70)) return draft_.partner(x.dtype(), random_.percent(92) ? x.shape() : Shape());
    const Style style = random_.pick({Style::Whole, Style::Whole, Style::Ordinary, Style::Edges});
    return graph_.constant(random_scalar(random_, x.dtype(), style));
  }

  UOp condition_for(UOp x) {
    if (random_.percent(25)) return draft_.partner(DType::Bool, x.shape());
    const Op op = random_.pick({Op::Lt, Op::Lt, Op::Le, Op::Ne});
    if (rank(x) == 0 || random_.percent(70)) return binary(op, x, operand_for(x));
    const UOp rows = counter(graph_, DType::I32, x.shape(), random_.below(rank(x)));
    return binary(op, rows, counter(graph_, DType::I32, x.shape(), rank(x) - 1) + random_.between(-1, 2));
  }

  /// Mostly within `size`, and sometimes just or far outside.
  UOp positions(const Shape& shape, int64_t axis, int64_t size) {
    DType type = DType::Bool;
    while (!is_machine_int(type)) type = random_.percent(50) ? DType::I64 : random_.pick(kMachineTypes);
    if (random_.percent(25)) return floor_mod(draft_.partner(type, shape), size + 1);
    if (random_.percent(15)) {
      const UOp scaled = counter(graph_, type, shape, axis) * random_.between(-1, 2);
      return scaled + random_.between(-1, size);
    }
    Array values(type, random_.percent(40) ? with_size(Shape(shape.size(), 1), axis, shape[axis]) : shape);
    for (int64_t i = 0; i < values.size(); ++i) {
      values.set(i, random_.percent(4) ? random_scalar(random_, type, Style::Edges)
                                       : Scalar::from_int(type, random_.between(-1, size)));
    }
    return broadcast_to(draft_.leaf(values), shape);
  }

  UOp reduce_somehow(UOp x, const Ints& axes) {
    using enum ReduceKind;
    const ReduceKind kind = random_.pick({Sum, Sum, Sum, Product, Maximum, Maximum, Minimum});
    return draft_.reduce(kind, suited_to(combiner(kind), x), axes);
  }

  /// A leaf that is stored with its last two axes exchanged.
  UOp transposed_leaf(DType type, Shape shape) {
    Ints order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::iter_swap(order.rbegin(), order.rbegin() + 1);
    std::iter_swap(shape.rbegin(), shape.rbegin() + 1);
    return permute(draft_.leaf(type, shape), order);
  }

  /// As the front end does, this mostly widens halves before it multiplies them.
  UOp contract(UOp a, UOp b, const Shape& shape, const Ints& axes) {
    const bool widens = is_half(a.dtype()) && random_.percent(70);
    const UOp left = broadcast_to(widens ? cast(a, DType::F32) : a, shape);
    const UOp right = broadcast_to(widens ? cast(b, DType::F32) : b, shape);
    const UOp total = draft_.reduce(ReduceKind::Sum, left * right, axes);
    return widens ? cast(total, a.dtype()) : total;
  }

  Draft& draft_;
  Graph& graph_;
  Random& random_;
};

struct WeightedStep {
  int weight;
  UOp (Steps::*make)(UOp);
};

constexpr std::array<WeightedStep, 15> kSteps = {{
    {42, &Steps::elementwise},
    {4, &Steps::select},
    {8, &Steps::convert},
    {5, &Steps::regroup},
    {5, &Steps::transpose},
    {4, &Steps::repeat},
    {3, &Steps::pad},
    {3, &Steps::shrink},
    {2, &Steps::flip},
    {5, &Steps::gather_or_scatter},
    {7, &Steps::reduce},
    {5, &Steps::matmul},
    {2, &Steps::slide},
    {3, &Steps::by_rows},
    {2, &Steps::concatenate},
}};

}  // namespace

UOp random_step(Draft& draft, UOp x) {
  int total = 0;
  for (const WeightedStep& step : kSteps) total += step.weight;
  int64_t ticket = draft.random().below(total);
  const auto* step =
      std::ranges::find_if(kSteps, [&](const WeightedStep& s) { return (ticket -= s.weight) < 0; });
  return (Steps(draft).*step->make)(x);
}

}  // namespace tenet::fuzz
