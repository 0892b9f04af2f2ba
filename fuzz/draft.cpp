#include "fuzz/draft.h"

#include <algorithm>
#include <array>

#include "ir/build.h"
#include "ir/evaluator.h"

namespace tenet::fuzz {
namespace {

/// Units, primes, and sizes around those of vectors and tiles.
constexpr std::array<int64_t, 27> kSizes = {1,  1,  2,  2,  3,  3,  4,  4,  5,  6,  7,  8,  9, 11,
                                            13, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 70};
constexpr std::array<int64_t, 10> kLargeSizes = {96, 127, 128, 129, 192, 257, 384, 513, 1025, 4099};

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(),
                                                [](int64_t a, int64_t b) { return a == 1 || a == b; });
}

}  // namespace

Draft::Draft(Graph& graph, Random& random, MathMode math)
    : graph_(graph),
      random_(random),
      math_(math),
      large_(random.percent(5)),
      favourite_(random.percent(35) ? DType::F32 : random.pick(kMachineTypes)) {}

int64_t Draft::size(int64_t limit) {
  if (random_.percent(1)) return 0;
  const int64_t size = large_ && random_.percent(50) ? random_.pick(kLargeSizes) : random_.pick(kSizes);
  return size <= limit ? size : random_.between(1, std::max<int64_t>(limit, 1));
}

Shape Draft::shape() {
  Shape shape(random_.pick({0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5}));
  int64_t room = budget();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = size(room >> (shape.size() - 1 - axis));  // leaves room for each later axis to be 2
    room /= std::max<int64_t>(shape[axis], 1);
  }
  random_.shuffle(shape);
  return shape;
}

DType Draft::dtype() { return random_.percent(50) ? favourite_ : random_.pick(kMachineTypes); }

UOp Draft::leaf(const Array& values) {
  if (random_.percent(20)) return graph_.make(Op::Data, {}, values);
  const std::string name = fmt::format("x{}", values_.size() - stand_ins_.size());
  values_.emplace(name, values);
  return graph_.make(Op::Param, {}, ParamArg{name, values.dtype(), values.shape()});
}

UOp Draft::leaf(DType type, const Shape& shape) {
  if (random_.percent(6))
    return reshape(graph_.make(Op::Iota, {}, IotaArg{type, element_count(shape)}), shape);
  using enum Style;
  const Style style = random_.pick({Whole, Whole, Ordinary, Ordinary, Ordinary, Ordinary, Edges, AnyBits});
  // One NaN spoils a whole row, so most tensors get few edges or none.
  const int64_t edges = random_.pick<int64_t>({0, 0, 0, 1, 3, element_count(shape) / 8});
  const UOp node = leaf(random_array(random_, type, shape, style, edges));
  if (style == Whole && edges == 0) whole_leaves_.insert(node);
  return node;
}

UOp Draft::subject() {
  if (!tensors_.empty() && random_.percent(96))
    return random_.percent(85) ? tensors_.back() : random_.pick(tensors_);
  const DType type = tensors_.empty() ? favourite_ : dtype();
  return leaf(type, shape());
}

UOp Draft::partner(DType type, const Shape& shape) {
  UOps earlier = toposort(tensors_);
  std::erase_if(earlier, [&](UOp node) { return node.is_const() || !broadcasts_to(node.shape(), shape); });
  if (!earlier.empty() && random_.percent(45)) {
    const UOp node = random_.pick(earlier);
    return broadcast_to(node.dtype() == type ? node : cast(node, type), shape);
  }
  Shape stored = shape;
  if (random_.percent(35)) {
    for (int64_t& size : stored) size = random_.percent(50) ? 1 : size;
  }
  return broadcast_to(leaf(type, stored), shape);
}

UOp Draft::reduce(ReduceKind kind, UOp tensor, Ints axes) {
  if (math_ != MathMode::Exact && is_float(tensor.dtype())) {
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

bool Draft::offer(UOp node) {
  if (element_count(node.shape()) > 2 * budget() || node.shape().size() > 5) return false;
  if (stand_ins_.contains(node)) return false;
  const Array value = evaluate_tensor(substitute(node, stand_ins_), values_);
  if (has_collapsed(value) && random_.percent(95)) return false;
  const std::string name = fmt::format("t{}", tensors_.size());
  values_.emplace(name, value);
  stand_ins_.emplace(node, graph_.make(Op::Param, {}, ParamArg{name, node.dtype(), node.shape()}));
  tensors_.push_back(node);
  return true;
}

Inputs Draft::inputs_of(UOp root) const {
  Inputs inputs;
  for (const UOp param : find_all(root, Op::Param))
    inputs.insert(*values_.find(param.arg_as<ParamArg>().name));
  return inputs;
}

}  // namespace tenet::fuzz
