#include "ir/core/node.h"

#include <algorithm>
#include <array>
#include <forward_list>
#include <memory_resource>
#include <utility>

#include "ir/core/typing.h"

namespace tenet {
namespace {

/// The facts of a counter that stays below `count`. An empty loop never reads its counter.
Facts counter_facts(int64_t count) {
  return Facts::between(DType::Index, 0, std::max<int64_t>(count - 1, 0));
}

Facts infer_facts(UOp node) {
  const DType type = node.dtype();
  if (has_flag(node.op(), Elementwise)) {
    if (node.sources().size() == 2)
      return transfer(node.op(), type, std::array{node[0].facts(), node[1].facts()});
    std::array<Facts, 3> operands;
    std::ranges::transform(node.sources(), operands.begin(), &UOp::facts);
    return transfer(node.op(), type, std::span(operands).first(node.sources().size()));
  }
  if (has_flag(node.op(), View)) return node[0].facts();
  switch (node.op()) {
    case Op::Const: return Facts::of_value(node.value());
    case Op::Range:
    case Op::Thread: return counter_facts(node.extent());
    case Op::Iota: return transfer(Op::Cast, type, std::array{counter_facts(node.shape()[0])});
    case Op::Var: {
      const auto& var = node.arg_as<VarArg>();
      return Facts::between(type, var.min ? *var.min : -Facts::kUnbounded,
                            var.max ? *var.max : Facts::kUnbounded);
    }
    default: return Facts::of_type(type);
  }
}

/// Finds a node by the hash of its structure, by linear probing in one flat array.
class NodeTable {
 public:
  UOp find(size_t hash, const auto& is_wanted) const {
    for (size_t position = hash;; ++position) {
      const Slot& slot = slots_[position & (slots_.size() - 1)];
      if (!slot.node || (slot.hash == hash && is_wanted(slot.node))) return slot.node;
    }
  }

  void insert(size_t hash, UOp node) {
    if (++size_ * 2 > slots_.size()) {
      for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2))) {
        if (slot.node) place(slot);
      }
    }
    place({hash, node});
  }

  size_t size() const { return size_; }

 private:
  struct Slot {
    size_t hash = 0;
    UOp node;
  };

  void place(const Slot& slot) {
    size_t position = slot.hash;
    while (slots_[position & (slots_.size() - 1)].node) ++position;
    slots_[position & (slots_.size() - 1)] = slot;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(512);  ///< a power of two, at most half full
  size_t size_ = 0;
};

}  // namespace

Sizes UOp::sizes() const { return is_symbolic() ? *node_->sizes : sizes_of(shape()); }

bool UOp::depends_on(UOp range) const {
  return std::ranges::find(free_ranges(), range) != free_ranges().end();
}

UOp UOp::with_sources(std::span<const UOp> sources) const {
  return std::ranges::equal(sources, this->sources()) ? *this : graph().make(op(), sources, arg());
}

/// A scalar op makes no call to the allocator: nodes and their lists go in an arena, and only arguments and
/// shapes that own memory are kept apart, to be destroyed.
struct Graph::Storage {
  UOp add(Graph& graph, size_t hash, Op op, std::span<const UOp> sources, Arg&& arg) {
    TensorType type = type_of(op, sources, arg);
    Node& node =
        *new (arena.allocate(sizeof(Node), alignof(Node))) Node{.graph = &graph,
                                                                .id = static_cast<uint32_t>(table.size()),
                                                                .op = op,
                                                                .dtype = type.dtype,
                                                                .sources = kept(sources),
                                                                .arg = kept(std::move(arg)),
                                                                .shape = &no_shape};
    const UOp handle(&node);
    if (!type.shape.empty()) node.shape = kept(std::move(type.shape), node.sources);
    if (!type.sizes.empty()) node.sizes = &sizes.emplace_front(std::move(type.sizes));
    node.facts = infer_facts(handle);
    node.free_ranges = free_ranges_of(handle);
    table.insert(hash, handle);
    return handle;
  }

  /// Most nodes are binary ops on two scalar indices, so each op is checked on those only once.
  TensorType type_of(Op op, std::span<const UOp> sources, const Arg& arg) {
    const auto is_scalar_index = [](UOp node) {
      return node.dtype() == DType::Index && node.shape().empty();
    };
    const bool is_common = sources.size() == 2 && has_flag(op, Elementwise) && is_scalar_index(sources[0]) &&
                           is_scalar_index(sources[1]) && std::holds_alternative<std::monostate>(arg);
    if (!is_common) return infer_type(op, sources, arg);
    std::optional<DType>& known = index_results[static_cast<size_t>(op)];
    if (!known) known = infer_type(op, sources, arg).dtype;
    return {*known};
  }

  std::span<const UOp> kept(std::span<const UOp> nodes) {
    if (nodes.empty()) return {};
    auto* copy = static_cast<UOp*>(arena.allocate(nodes.size_bytes(), alignof(UOp)));
    return {copy, std::uninitialized_copy(nodes.begin(), nodes.end(), copy)};
  }

  const Arg* kept(Arg&& arg) {
    if (std::holds_alternative<std::monostate>(arg)) return &no_arg;
    if (const auto* value = std::get_if<Scalar>(&arg))
      return new (arena.allocate(sizeof(Arg), alignof(Arg))) Arg(*value);
    return &args.emplace_front(std::move(arg));
  }

  const Shape* kept(Shape&& shape, std::span<const UOp> sources) {
    const auto alike = std::ranges::find(sources, shape, &UOp::shape);
    return alike != sources.end() ? &alike->shape() : &shapes.emplace_front(std::move(shape));
  }

  std::span<const UOp> free_ranges_of(UOp node) {
    if (node.op() == Op::Range) return kept_with_room({&node, 1});
    if (node.op() == Op::Linear) return {};
    std::span<const UOp> longest;
    for (const UOp source : node.operands()) {
      if (source.free_ranges().size() > longest.size()) longest = source.free_ranges();
    }
    if (longest.empty()) return {};
    ranges.clear();
    for (const UOp source : node.operands()) {
      if (source.free_ranges().data() == longest.data()) continue;
      for (const UOp range : source.free_ranges()) {
        if (!std::binary_search(longest.begin(), longest.end(), range)) ranges.push_back(range);
      }
    }
    if (node.bound_ranges().empty()) {
      if (ranges.empty()) return longest;
      if (ranges.size() == 1 && extend(longest, ranges[0])) return {longest.data(), longest.size() + 1};
    }
    ranges.insert(ranges.end(), longest.begin(), longest.end());
    std::sort(ranges.begin(), ranges.end());
    ranges.erase(std::unique(ranges.begin(), ranges.end()), ranges.end());
    for (const UOp bound : node.bound_ranges()) std::erase(ranges, bound);
    return kept_with_room(ranges);
  }

  /// A list of ranges is followed by as many null slots, and then by its first range as an end mark. A sum
  /// that gains a newer range with each term then shares one list among its prefixes.
  std::span<const UOp> kept_with_room(std::span<const UOp> list) {
    if (list.empty()) return {};
    auto* copy = static_cast<UOp*>(arena.allocate(2 * list.size_bytes() + sizeof(UOp), alignof(UOp)));
    UOp* room = std::uninitialized_copy(list.begin(), list.end(), copy);
    std::construct_at(std::uninitialized_fill_n(room, list.size(), UOp()), list[0]);
    return {copy, room};
  }

  /// Whether the slot after the list holds `range`, or was free to.
  static bool extend(std::span<const UOp> list, UOp range) {
    UOp& next = *const_cast<UOp*>(list.data() + list.size());
    if (!next && list.back() < range) next = range;
    return next == range;
  }

  NodeTable table;
  std::pmr::monotonic_buffer_resource arena{size_t{16} << 10};
  std::forward_list<Arg> args;
  std::forward_list<Shape> shapes;
  std::forward_list<Sizes> sizes;
  const Arg no_arg;
  const Shape no_shape;
  std::array<std::optional<DType>, kOpCount> index_results;
  UOps ranges;  ///< scratch
};

Graph::Graph() : storage_(std::make_unique<Storage>()) {}
Graph::~Graph() = default;

size_t Graph::size() const { return storage_->table.size(); }

UOp Graph::make(Op op, std::span<const UOp> sources, Arg arg) {
  if (op == Op::Const && sources.empty() && std::holds_alternative<Scalar>(arg))
    return constant(std::get<Scalar>(arg));
  const bool is_bare = std::holds_alternative<std::monostate>(arg);
  size_t hash = hash_combine(is_bare ? 0 : hash_of(arg), static_cast<size_t>(op));
  for (const UOp source : sources) {
    if (!source || &source.graph() != this) fail<InternalError>("a source of `{}` is not in its graph", op);
    hash = hash_combine(hash, source.id());
  }
  const UOp known = storage_->table.find(hash, [&](UOp node) {
    return node.op() == op && std::ranges::equal(node.sources(), sources) &&
           (is_bare ? &node.arg() == &storage_->no_arg : node.arg() == arg);
  });
  return known ? known : storage_->add(*this, hash, op, sources, std::move(arg));
}

UOp Graph::constant(Scalar value) {
  const size_t hash = hash_combine(hash_combine(1, value.bits()), static_cast<size_t>(value.dtype()));
  const UOp known =
      storage_->table.find(hash, [&](UOp node) { return node.is_const() && node.value() == value; });
  return known ? known : storage_->add(*this, hash, Op::Const, {}, value);
}

std::string_view op_name(UOp node) {
  if (node.op() == Op::Named) return node.arg_as<NamedArg>().name;
  return node.op() == Op::Reduce ? name_of(node.arg_as<ReduceArg>().kind) : info(node.op()).name;
}

}  // namespace tenet
