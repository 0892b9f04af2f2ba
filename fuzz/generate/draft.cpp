#include "fuzz/generate/draft.h"

#include <algorithm>
#include <array>

#include "fuzz/outside/portable.h"
#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/symbolic.h"
#include "ir/core/typing.h"
#include "ir/eval/evaluator.h"
#include "ir/program/specialize.h"

namespace tenet::fuzz {
namespace {

constexpr size_t kHighestRank = 6;

/// Units, primes, and sizes around those of vectors and tiles.
constexpr std::array<int64_t, 27> kSizes = {1,  1,  2,  2,  3,  3,  4,  4,  5,  6,  7,  8,  9, 11,
                                            13, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 70};
constexpr std::array<int64_t, 10> kLargeSizes = {96, 127, 128, 129, 192, 257, 384, 513, 1025, 4099};

bool broadcasts_to(const Sizes& from, const Sizes& to) {
  const auto fits = [](const Size& a, const Size& b) { return a == 1 || a == b; };
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(), fits);
}

bool is_outside_functions(UOp node) { return node.op() != Op::Sink; }

/// As `substitute`, but it leaves the bodies of functions alone.
UOp replaced(UOp root, const NodeMap& replacements) {
  const auto visit = [&](UOp node, std::span<const UOp> sources) {
    const auto found = replacements.find(node);
    return found != replacements.end() ? found->second : node.with_sources(sources);
  };
  return transform(root, visit, is_outside_functions);
}

}  // namespace

Draft::Draft(Graph& graph, Random& random, DraftStyle style)
    : graph_(graph),
      random_(random),
      style_(style),
      large_(random.percent(5)),
      favourite_(random.percent(35) ? DType::F32 : random.pick(kMachineTypes)),
      has_states_(random.percent(20) && !style.is_portable && !style.is_smooth) {
  if (style.is_smooth && !is_float(favourite_)) favourite_ = DType::F64;
  if (style.is_portable) {
    if (is_half(favourite_)) favourite_ = DType::F32;
    return;
  }
  for (int count = random.pick({0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2}); count > 0; --count) {
    const int64_t greatest = std::max<int64_t>(fixed_size(large_ ? 200 : 40), 1);
    const int64_t least = std::min(greatest - 1, random.pick<int64_t>({0, 1, 1, 1, 2, 5}));
    const SizeVar& dim = dims_.emplace_back(fmt::format("n{}", dims_.size()), least, greatest);
    dim_values_[dim.name] = random.between(random.percent(90) ? least + 1 : least, greatest);
    values_[dim.name] = size_entry(dim_values_[dim.name]);
  }
}

int64_t Draft::fixed_size(int64_t limit) {
  if (random_.percent(1)) return 0;
  const int64_t size = large_ && random_.percent(50) ? random_.pick(kLargeSizes) : random_.pick(kSizes);
  return size <= limit ? size : random_.between(1, std::max<int64_t>(limit, 1));
}

Size Draft::size(int64_t limit) {
  if (dims_.empty() || random_.percent(50)) return fixed_size(limit);
  const int64_t factor = random_.percent(10) ? 2 : 1;
  const Size scaled = Size(random_.pick(dims_)) * factor;
  Size size = scaled + random_.pick({0, 0, 0, 0, 0, 0, 1, 3});
  while (random_.percent(20)) {
    const Size other = random_.percent(75) ? Size(random_.between(1, 9)) : Size(random_.pick(dims_)) + 1;
    size = size_operation(random_.pick({Op::FloorDiv, Op::FloorDiv, Op::FloorMod, Op::Min, Op::Max}), size,
                          other);
  }
  return size.greatest() <= limit ? size : fixed_size(limit);
}

Sizes Draft::shape() {
  Sizes shape(random_.pick({0, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 4, 5, 6}));
  int64_t room = budget();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = size(room >> (shape.size() - 1 - axis));  // leaves room for each later axis to be 2
    room /= std::max<int64_t>(shape[axis].greatest(), 1);
  }
  random_.shuffle(shape);
  return shape;
}

DType Draft::dtype() {
  return random_.percent(style_.is_smooth ? 90 : 50) ? favourite_ : random_.pick(kMachineTypes);
}

UOp Draft::input(const Array& values, const Sizes& shape, bool is_state) {
  const std::string name = fmt::format("{}{}", is_state ? "s" : "x", inputs_++);
  values_.emplace(name, values);
  const TensorType type = TensorType::of_sizes(values.dtype(), shape);
  return make_param(graph_, name, type, is_state);
}

UOp Draft::leaf(const Array& values) {
  return random_.percent(20) ? graph_.make(Op::Data, {}, values)
                             : input(values, sizes_of(values.shape()), false);
}

UOp Draft::leaf(DType type, const Sizes& shape) {
  // The bounds of a product with remainders may not show that it is never negative.
  if (random_.percent(6) && product_of(shape).least() >= 0)
    return moved(Op::Reshape, iota(graph_, type, product_of(shape)), {shape});
  // An input cannot have a computed size, but a part of one can.
  Sizes stored = shape;
  for (Size& size : stored) {
    if (std::ranges::any_of(size.variables(), std::bind_front(&ComputedSizes::defines, &computed_sizes_)))
      size = size.greatest();
  }
  if (stored != shape) return moved(Op::Shrink, leaf(type, stored), {Sizes(shape.size()), shape});
  using enum Style;
  const Style style = random_.pick({Whole, Whole, Ordinary, Ordinary, Ordinary, Ordinary, Edges, AnyBits});
  const Shape live = shape_at(shape, dim_values_);
  // One NaN spoils a whole row, so most tensors get few edges or none.
  const int64_t edges = random_.pick<int64_t>({0, 0, 0, 1, 3, element_count(live) / 8});
  const Array values = style_.is_smooth ? random_array(random_, type, live, is_float(type) ? Ordinary : Whole)
                                        : random_array(random_, type, live, style, edges);
  if (has_states_ && all_fixed(shape) && random_.percent(60)) return input(values, shape, true);
  const UOp node = all_fixed(shape) ? leaf(values) : input(values, shape, false);
  if (style == Whole && edges == 0) whole_leaves_.insert(node);
  return node;
}

UOp Draft::subject() {
  if (!tensors_.empty() && random_.percent(96))
    return random_.percent(85) ? tensors_.back() : random_.pick(tensors_);
  const DType type = tensors_.empty() ? favourite_ : dtype();
  return leaf(type, shape());
}

UOp Draft::partner(DType type, const Sizes& shape) {
  UOps earlier = nodes_outside_callees(tensors_);
  std::erase_if(earlier, [&](UOp node) { return node.is_const() || !broadcasts_to(node.sizes(), shape); });
  if (!earlier.empty() && random_.percent(45)) {
    const UOp node = random_.pick(earlier);
    return broadcast_to_sizes(node.dtype() == type ? node : cast(node, type), shape);
  }
  Sizes stored = shape;
  if (random_.percent(35)) {
    for (Size& size : stored) size = random_.percent(50) ? 1 : size;
  }
  return broadcast_to_sizes(leaf(type, stored), shape);
}

Size Draft::computed_size(UOp count, int64_t least, int64_t greatest) {
  const auto value =
      static_cast<int64_t>(evaluate_tensor(replaced(count, stand_ins_), values_).at(0).as_int());
  const SizeVar& dim = dims_.emplace_back(new_size_name(), least, greatest);
  values_[dim.name] = size_entry(dim_values_[dim.name] = std::clamp(value, least, greatest));
  computed_sizes_.add(make_measure(dim, count));
  return Size(dim);
}

UOp Draft::reduce(ReduceKind kind, UOp tensor, Ints axes) {
  if (style_.has_exact_sums && is_float(tensor.dtype())) {
    if (kind == ReduceKind::Product) tensor = whole(tensor, 2);
    if (kind == ReduceKind::Sum && tensor.op() != Op::Mul) tensor = whole(tensor, 4);
    if (kind == ReduceKind::Sum && tensor.op() == Op::Mul) {
      // Terms of at most 9 stay below 2^24 for more terms than a budget allows.
      const UOp left = whole(tensor[0], 4);
      tensor = left * whole(tensor[1], 4);
    }
  }
  return graph_.make(Op::Reduce, {tensor}, ReduceArg{kind, std::move(axes)});
}

/// A tensor that depends on `tensor`, and holds integers whose magnitude is below `modulus`.
UOp Draft::whole(UOp tensor, int64_t modulus) {
  if (modulus > 3 && whole_leaves_.contains(tensor)) return tensor;
  // Movement stays on top, where the compiler looks for a matmul.
  if (has_flag(tensor.op(), View)) return tensor.with_sources(UOps{whole(tensor[0], modulus)});
  const UOp integers = cast(tensor, DType::I32);
  return cast(binary(Op::TruncMod, integers, constant_like(integers, modulus)), tensor.dtype());
}

UOp Draft::outlined(UOp tensor) {
  const auto is_passed = [&](UOp node) { return node.op() == Op::Param || stand_ins_.contains(node); };
  if (is_passed(tensor)) return tensor;
  UOps sources{UOp()};
  NodeMap parameters;
  toposort(tensor, [&](UOp node) {
    if (!is_passed(node) || parameters.contains(node)) return is_outside_functions(node) && !is_passed(node);
    const TensorType type = type_of(node);
    const BufferArg parameter{Space::Argument, std::ssize(parameters), type.dtype, type.shape, type.sizes};
    parameters.emplace(node, graph_.make(Op::Buffer, {}, parameter));
    sources.push_back(node);
    return false;
  });
  sources[0] = graph_.make(Op::Sink, {replaced(tensor, parameters)}, Names{fmt::format("f{}", functions_++)});
  return graph_.make(Op::Call, sources, int64_t{0});
}

bool Draft::offer(UOp node) {
  if (element_count(node.shape()) > 2 * budget() || node.shape().size() > kHighestRank) return false;
  if (stand_ins_.contains(node)) return false;
  const UOp newest = replaced(node, stand_ins_);
  if (style_.is_portable && !is_portable(UOps{newest}, values_)) return false;
  if (style_.is_smooth && !is_float(node.dtype()) && random_.percent(80)) return false;
  const Array value = evaluate_tensor(newest, values_);
  if (has_collapsed(value) && random_.percent(95)) return false;
  const std::string name = fmt::format("t{}", tensors_.size());
  const TensorType type = type_of(node);
  values_.emplace(name, value);
  stand_ins_.emplace(node, make_param(graph_, name, type));
  tensors_.push_back(node);
  return true;
}

UOps Draft::states() const {
  UOps found = nodes_outside_callees(tensors_);
  std::erase_if(found, std::not_fn(is_state));
  return found;
}

}  // namespace tenet::fuzz
