// A `tensor(n, e)` becomes a nest of loops: one for each axis, then those of its reduction. Each loop is an
// axis of the values within `e`, and each read is made of views, so that kernels index it without a gather.

#include "ir/named/inlining.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet {
namespace {

using namespace ops;

/// A sum of multiples of loop counters.
struct Affine {
  Size offset;
  std::map<size_t, int64_t> steps;  ///< by loop

  friend Affine operator+(Affine a, const Affine& b) {
    for (const auto& [loop, step] : b.steps) a.steps[loop] += step;
    return {a.offset + b.offset, std::move(a.steps)};
  }
  friend Affine operator*(Affine a, const Size& factor) {
    if (!a.steps.empty() && !factor.is_fixed())
      fail_unfixed(factor, fmt::format("it must take steps of {}, which varies", factor));
    if (factor == 0) return {};
    for (auto& [loop, step] : a.steps) step = (factor * step).constant();
    return {a.offset * factor, std::move(a.steps)};
  }
};

struct LoopNest {
  Sizes extents;
  std::vector<Affine> position;  ///< by axis
  std::vector<Affine> counters;  ///< one, or one for each axis

  Affine add_loop(const Size& extent) {
    extents.push_back(extent);
    return extent == 1 ? Affine() : Affine{0, {{extents.size() - 1, 1}}};
  }
  bool is_empty() const { return std::ranges::count(bounds_of(extents), 0) != 0; }
  /// One more than the greatest value.
  Size end_of(const Affine& index) const {
    Size end = index.offset + 1;
    for (const auto& [loop, step] : index.steps) end = end + (extents[loop] - 1) * step;
    return end;
  }
};

/// `x` with its elements this far apart on each axis, and the rank-0 `fill` between them.
UOp spaced(UOp x, const Ints& distances, UOp fill) {
  for (int64_t axis = 0; axis < rank(x); ++axis) {
    if (distances[axis] == 1) continue;
    x = unsqueeze(x, {axis + 1});
    x = merge_with_next(pad(x, widths_on_axis(x, axis + 1, 0, distances[axis] - 1), fill), axis);
  }
  return x;
}

/// `x` at these positions, with an axis for each loop, of size 1 where the positions ignore that loop.
/// Outside `x` it is the rank-0 `fill`.
UOp view_at(UOp x, std::vector<Affine> positions, const LoopNest& nest, UOp fill) {
  if (nest.is_empty()) return constant_like(x, 0);
  Widths widths;
  for (int64_t axis = 0; axis < rank(x); ++axis) {
    widths.before.push_back(larger(positions[axis].offset * -1, 0));
    widths.after.push_back(larger(nest.end_of(positions[axis]) - size_of(x, axis), 0));
  }
  // The nest repeats a broadcast by itself, and then a derivative sums over it in one reduction.
  if (const Sizes none(rank(x)); x.op() == Op::Expand && widths.before == none && widths.after == none) {
    for (int64_t axis = 0; axis < rank(x); ++axis) {
      if (size_of(x[0], axis) != size_of(x, axis)) positions[axis] = {};
    }
    x = x[0];
  }
  x = pad(x, widths, fill);

  std::vector<size_t> loops;  // by axis of the view; one of size 1 stays with the axis before it
  Sizes sizes(nest.extents.size(), 1);
  for (size_t written = 0; written < positions.size(); ++written) {
    const auto& [offset, steps] = positions[written];
    const int64_t axis = std::ssize(loops);
    const Size start = offset + widths.before[written];
    if (steps.empty()) {
      x = narrow(x, axis, start, 1);
      loops.push_back(loops.empty() ? 0 : loops.back());
      continue;
    }
    const auto [outer, stride] = *steps.begin();
    const auto [inner, dilation] = *steps.rbegin();
    sizes[outer] = nest.extents[outer];
    sizes[inner] = nest.extents[inner];
    if (inner == outer) {
      x = strided(x, axis, start, sizes[outer], stride);
    } else {
      if (!sizes[inner].is_fixed())
        fail_unfixed(sizes[inner], fmt::format("a window's size, {}, varies", sizes[inner]));
      x = narrow(x, axis, start, size_of(x, axis) - start);
      x = narrow(sliding_window(x, axis, sizes[inner].constant(), stride, dilation), axis + 1, 0,
                 sizes[outer]);
      loops.push_back(inner);
    }
    loops.push_back(outer);
  }
  Ints order = all_axes(x);
  std::ranges::stable_sort(order, {}, [&](int64_t axis) { return loops[axis]; });
  return view(transpose(x, order), sizes);
}

class Inliner {
 public:
  Inliner(const NamedOp& op, const NamedArg& call, std::span<const UOp> tensors)
      : op_(op), call_(call), tensors_(tensors), graph_(tensors[0].graph()), rank_(rank(tensors[0])) {}

  UOp run() {
    check_requirements();
    return value(*op_.result);
  }

  /// The result's type, read from the definition without writing it out.
  TensorType type() {
    assumes_room_ = true;
    check_requirements();
    Sizes result = tensors_[0].sizes();
    contains(*op_.result, [&](const OpTerm& term) {
      if (term.kind == Kind::Tensor) result = sizes(term[0]);
      return term.kind == Kind::Tensor;
    });
    for (Size& size : result) {
      if (is_unbounded(size) && size.least() < 0) size = unbounded_size(fmt::format("({})", size));
    }
    return TensorType::of_sizes(tensors_[0].dtype(), result);
  }

 private:
  using Kind = OpTerm::Kind;

  void check_requirements() const {
    check_operands();
    for (const auto& [condition, reason] : op_.requirements) {
      // At rank 0, only a condition that reads no axis is left.
      for (int64_t axis = 0; axis < std::max<int64_t>(rank_, 1); ++axis) {
        if (const OpTerm* unmet = unmet_part(*condition, axis)) {
          const Size left = size((*unmet)[0], axis) + (unmet->op == Op::Lt ? 1 : 0);
          const auto relation = unmet->op == Op::Eq ? SizeNeed::Equal : SizeNeed::AtMost;
          throw SizeError({relation, left, size((*unmet)[1], axis)}, refusal(reason));
        }
      }
    }
  }

  /// A comparison for want of which the requirement fails, or null.
  const OpTerm* unmet_part(const OpTerm& requirement, int64_t axis) const {
    if (requirement.op == Op::And || requirement.op == Op::Or) {
      const OpTerm* first = unmet_part(requirement[0], axis);
      return (first == nullptr) == (requirement.op == Op::And) ? unmet_part(requirement[1], axis) : first;
    }
    const bool is_met = holds(requirement, axis) || (assumes_room_ && requirement.op != Op::Eq &&
                                                     is_unbounded(size(requirement[1], axis)));
    return is_met ? nullptr : &requirement;
  }

  [[noreturn]] void refuse(std::string_view reason) const { throw InputError(refusal(reason)); }

  std::string refusal(std::string_view reason) const {
    std::vector<std::string> operands;
    for (const UOp tensor : tensors_) operands.push_back(fmt::to_string(type_of(tensor)));
    for (size_t slot = 0; slot < op_.attributes.size(); ++slot) {
      const Ints& values = call_.attributes[slot];
      operands.push_back(op_.attributes[slot].is_list ? to_string(values) : fmt::to_string(values.at(0)));
    }
    return fmt::format("cannot compute {}({}): {}", op_.name, fmt::join(operands, ", "), reason);
  }

  void check_operands() const {
    for (size_t slot = 0; slot < tensors_.size(); ++slot) {
      const UOp tensor = tensors_[slot];
      if (tensor.dtype() != tensors_[0].dtype()) refuse("their types differ");
      if (op_.is_scalar(slot) && rank(tensor) != 0)
        refuse(fmt::format("`{}` must be a scalar", op_.tensors[slot]));
      if (!op_.is_scalar(slot) && rank(tensor) != rank_) refuse("their ranks differ");
      if (!op_.is_scalar(slot) && op_.requirements.empty() && tensor.sizes() != tensors_[0].sizes())
        refuse("their shapes differ");
      if (!op_.takes(tensor.dtype())) refuse(op_.types == Floats ? "it takes floats" : "it takes numbers");
    }
    for (size_t slot = 0; slot < op_.attributes.size(); ++slot) {
      const auto& [name, is_list] = op_.attributes[slot];
      if (is_list && std::ssize(call_.attributes[slot]) != std::max<int64_t>(rank_ - op_.first_axis, 0)) {
        refuse(fmt::format("`{}` needs an entry for each axis{}", name,
                           op_.first_axis == 0 ? "" : " after the first two"));
      }
    }
  }

  /// Whether a condition that reads no loop counter is true at every value of the sizes.
  bool holds(const OpTerm& term, int64_t axis) const {
    if (term.op == Op::And) return holds(term[0], axis) && holds(term[1], axis);
    if (term.op == Op::Or) return holds(term[0], axis) || holds(term[1], axis);
    const Size a = size(term[0], axis);
    const Size b = size(term[1], axis);
    return term.op == Op::Eq ? a == b : never_exceeds(term.op == Op::Lt ? a + 1 : a, b);
  }

  Size size(const OpTerm& term, int64_t axis) const { return index(term, axis).offset; }

  Sizes sizes(const OpTerm& term) const {
    Sizes all;
    for (int64_t axis = 0; axis < rank_; ++axis) all.push_back(size(term, axis));
    return all;
  }

  Affine index(const OpTerm& term, int64_t axis) const {
    switch (term.kind) {
      case Kind::Literal: return {std::stoll(term.text)};
      case Kind::Number: return {call_.attributes[term.slot].at(0)};
      case Kind::Entry: return {call_.attributes[term.slot].at(axis - op_.first_axis)};
      case Kind::Rank: return {rank_};
      case Kind::WideBits: return {std::max(bit_width(tensors_[0].dtype()), 32)};
      case Kind::Dim: return {size_of(tensors_[term.slot], axis)};
      case Kind::Axis: return {axis};
      case Kind::Position: return nest_->position.at(axis);
      case Kind::Counter: return nest_->counters.at(nest_->counters.size() == 1 ? 0 : axis);
      case Kind::OnAxis: return index(term[0], size(term[1], axis).constant());
      default: break;
    }
    if (term.op == Op::Where) return index(term[holds(term[0], axis) ? 1 : 2], axis);
    const Affine a = index(term[0], axis);
    const Affine b = index(term[1], axis);
    switch (term.op) {
      case Op::Add: return a + b;
      case Op::Sub: return a + b * -1;
      case Op::Mul: return a * b.offset;
      case Op::Max: return {larger(a.offset, b.offset)};
      case Op::FloorDiv: return quotient(a, b.offset);
      default: fail<InternalError>("a definition cannot use `{}` on indices", term.op);
    }
  }

  Affine quotient(Affine dividend, const Size& divisor) const {
    if (dividend.steps.empty()) {
      if (dividend.offset == 0) return {};
      if (!divisor.is_fixed())
        fail_unfixed(divisor, fmt::format("it must divide by {}, which varies", divisor));
      return {floor_quotient(dividend.offset, divisor.constant())};
    }
    // `add_axis` has given the position a loop for its quotient, unless that is always 0.
    if (never_exceeds(nest_->end_of(dividend), divisor)) return {};
    return {0, {{dividend.steps.begin()->first, 1}}};
  }

  /// The loops of one axis of a Tensor: two if `element` divides its position, and else one.
  void add_axis(LoopNest& nest, const Size& extent, const OpTerm& element) const {
    const int64_t axis = std::ssize(nest.position);
    Size divisor = extent;
    contains(element, [&](const OpTerm& term) {
      const bool divides = term.op == Op::FloorDiv && term[0].kind == Kind::OnAxis &&
                           term[0][0].kind == Kind::Position && size(term[0][1], axis) == axis;
      if (divides) divisor = size(term[1], axis);
      return divides;
    });
    if (divisor == extent) return nest.position.push_back(nest.add_loop(extent));
    const Affine outer = nest.add_loop(quotient({extent}, divisor).offset);
    nest.position.push_back(outer * divisor + nest.add_loop(divisor));
  }

  /// Gives the loops of the reduction. If it runs only along axes on which the result has size 1, it takes
  /// over their loops, and so is the plain reduction of those axes.
  Ints add_counters(LoopNest& nest, const OpTerm& fold) const {
    const Sizes extents = fold.counts_each_axis ? sizes(fold[0]) : Sizes{size(fold[0], 0)};
    Ints reduced;
    for (int64_t axis = 0; fold.counts_each_axis && axis < rank_; ++axis) {
      if (extents[axis] != 1) reduced.push_back(axis);
    }
    if (!reduced.empty() && std::ssize(nest.extents) == rank_ &&
        std::ranges::all_of(reduced, [&](int64_t axis) { return nest.extents[axis] == 1; })) {
      nest.counters.resize(rank_);
      for (const int64_t axis : reduced) {
        nest.extents[axis] = extents[axis];
        nest.counters[axis].steps[axis] = 1;
      }
      return reduced;
    }
    const int64_t first = std::ssize(nest.extents);
    for (const Size& extent : extents) nest.counters.push_back(nest.add_loop(extent));
    return axis_range(first, std::ssize(nest.extents));
  }

  UOp tensor(const OpTerm& term) {
    const OpTerm& element = term[1];
    const Sizes own = sizes(term[0]);
    LoopNest nest;
    for (const Size& extent : own) add_axis(nest, extent, element);
    const bool folds = element.kind == Kind::Fold;
    const Ints reduced = folds ? add_counters(nest, element) : Ints();
    const LoopNest* const outer = std::exchange(nest_, &nest);
    UOp values = broadcast_to_sizes(value(folds ? element[1] : element), nest.extents);
    nest_ = outer;
    if (folds) values = graph_.make(Op::Reduce, {values}, ReduceArg{element.reduction, reduced});
    return view(values, own);
  }

  /// An index within an element, as an i64 with an axis for each loop.
  UOp counted(const Affine& index) const {
    UOp total;
    for (const auto& [loop, step] : index.steps) {
      UOp term = along_axis(iota(graph_, DType::I64, nest_->extents[loop]), static_cast<int64_t>(loop),
                            std::ssize(nest_->extents));
      if (step != 1) term = term * step;
      total = total ? add(total, term) : term;
    }
    const UOp offset = size_as(graph_, index.offset, DType::I64);
    return !total ? offset : index.offset == 0 ? total : total + offset;
  }

  /// A whole tensor or, within one, an element.
  UOp value(const OpTerm& term) {
    if (term.type == OpTerm::Type::Index) return counted(index(term, 0));
    if (term.op == Op::Where && term[0].is_index() && term[0][0].kind == Kind::WideBits)
      return value(term[holds(term[0], 0) ? 1 : 2]);
    const DType type = term.dtype(tensors_[0].dtype());
    switch (term.kind) {
      case Kind::Literal: return graph_.constant(term.value(tensors_[0].dtype()));
      case Kind::Operand: return tensors_[term.slot];
      case Kind::Tensor: return tensor(term);
      case Kind::Read: return read(term);
      case Kind::Count: return size_as(graph_, product_of(sizes(term[0])), type);
      default: return application(term, type);
    }
  }

  UOp read(const OpTerm& term) {
    const bool divides = term[1].op == Op::Div;
    std::vector<Affine> positions(rank_);
    Ints distances(rank_, 1);
    for (int64_t axis = 0; axis < rank_ && !nest_->is_empty(); ++axis) {
      positions[axis] = index(divides ? term[1][0] : term[1], axis);
      if (divides) distances[axis] = size(term[1][1], axis).constant();
    }
    const auto elements = [&](UOp x, UOp fill) {
      return view_at(spaced(x, distances, fill), positions, *nest_, fill);
    };
    const UOp x = value(term[0]);
    const UOp outside = term.operands.size() == 2 ? graph_.constant(x.dtype(), 0) : value(term[2]);
    if (rank(outside) == 0) return elements(x, outside);
    const UOp everywhere = full(graph_, x.sizes(), Scalar::from_bool(true));
    return select(elements(everywhere, scalar_like(everywhere, 0)),
                  elements(x, graph_.constant(x.dtype(), 0)), outside);
  }

  UOp application(const OpTerm& term, DType type) {
    UOps operands;
    Sizes common;
    for (const OpTerm* operand : term.operands)
      common = broadcast_sizes(common, operands.emplace_back(value(*operand)).sizes());
    if (const UOp x = operands[0]; term.op == Op::Cast)
      return x.op() == Op::Expand ? x.with_sources(UOps{astype(x[0], type)}) : astype(x, type);
    for (UOp& operand : operands) {
      if (!operand.shape().empty()) operand = broadcast_to_sizes(operand, common);
    }
    return graph_.make(term.op, operands);
  }

  const NamedOp& op_;
  const NamedArg& call_;
  std::span<const UOp> tensors_;
  Graph& graph_;
  int64_t rank_;
  bool assumes_room_ = false;
  const LoopNest* nest_ = nullptr;  ///< of the Tensor whose element is being made
};

Inliner inliner_for(const NamedArg& call, std::span<const UOp> tensors) {
  const NamedOp* op = named_op(call.name);
  if (op == nullptr) fail("there is no named op `{}`", call.name);
  if (tensors.size() != op->tensors.size() || call.attributes.size() != op->attributes.size())
    fail("the form is {}({})", op->name, op->parameters());
  return {*op, call, tensors};
}

}  // namespace

UOp inline_named(const NamedArg& call, std::span<const UOp> tensors) {
  return inliner_for(call, tensors).run();
}

TensorType named_type(const NamedArg& call, std::span<const UOp> tensors) {
  if (std::ranges::any_of(tensors, [](UOp x) { return std::ranges::any_of(x.sizes(), is_unbounded); }))
    return inliner_for(call, tensors).type();
  // Writing it out shows that it can be compiled.
  Graph scratch;
  return type_of(named_body(scratch, call, tensors));
}

UOp named_body(Graph& graph, const NamedArg& call, std::span<const UOp> tensors) {
  UOps arguments;
  for (const UOp tensor : tensors) {
    const auto [dtype, shape, sizes] = type_of(tensor);
    arguments.push_back(
        graph.make(Op::Buffer, {}, BufferArg{Space::Argument, std::ssize(arguments), dtype, shape, sizes}));
  }
  return inline_named(call, arguments);
}

}  // namespace tenet
