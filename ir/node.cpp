#include "ir/node.h"

#include <algorithm>
#include <array>
#include <deque>
#include <unordered_map>

#include "ir/typing.h"

namespace tenet {
namespace {

/// The facts of a counter that stays below `count`. An empty loop never reads its counter.
Facts counter_facts(int64_t count) {
  return Facts::between(DType::Index, 0, std::max<int64_t>(count - 1, 0));
}

Facts infer_facts(UOp node) {
  const DType type = node.dtype();
  if (has_flag(node.op(), Elementwise)) {
    std::array<Facts, 3> operands;
    std::ranges::transform(node.sources(), operands.begin(), &UOp::facts);
    return transfer(node.op(), type, std::span(operands).first(node.sources().size()));
  }
  if (has_flag(node.op(), View)) return node[0].facts();
  switch (node.op()) {
    case Op::Const: return Facts::of_value(node.value());
    case Op::Range: return counter_facts(node.extent());
    case Op::Iota: return transfer(Op::Cast, type, std::array{counter_facts(node.shape()[0])});
    case Op::Var: {
      const auto& var = node.arg_as<VarArg>();
      return Facts::between(type, var.min ? *var.min : -Facts::kUnbounded,
                            var.max ? *var.max : Facts::kUnbounded);
    }
    default: return Facts::of_type(type);
  }
}

UOps infer_free_ranges(UOp node) {
  if (node.op() == Op::Range) return {node};
  UOps ranges;
  if (node.op() == Op::Linear) return ranges;
  for (const UOp source : node.operands()) {
    ranges.insert(ranges.end(), source.free_ranges().begin(), source.free_ranges().end());
  }
  std::sort(ranges.begin(), ranges.end());
  ranges.erase(std::unique(ranges.begin(), ranges.end()), ranges.end());
  for (const UOp bound : node.bound_ranges()) std::erase(ranges, bound);
  return ranges;
}

}  // namespace

bool UOp::depends_on(UOp range) const {
  return std::ranges::find(free_ranges(), range) != free_ranges().end();
}

std::span<const UOp> UOp::bound_ranges() const {
  if (op() == Op::End) return sources().subspan(1);
  if (op() == Op::Fold) return sources().subspan(1 + operand_count(arg_as<ReduceKind>()));
  return {};
}

UOp UOp::with_sources(std::span<const UOp> sources) const {
  return std::ranges::equal(sources, this->sources()) ? *this : graph().make(op(), sources, arg());
}

struct Graph::Storage {
  std::deque<Node> nodes;
  std::unordered_multimap<size_t, UOp> by_hash;
};

Graph::Graph() : storage_(std::make_unique<Storage>()) {}
Graph::~Graph() = default;

size_t Graph::size() const { return storage_->nodes.size(); }

UOp Graph::make(Op op, std::span<const UOp> sources, Arg arg) {
  size_t hash = hash_combine(hash_of(arg), static_cast<size_t>(op));
  for (const UOp source : sources) {
    if (!source || &source.graph() != this) fail<InternalError>("a source of `{}` is not in its graph", op);
    hash = hash_combine(hash, source.id());
  }
  for (auto [entry, last] = storage_->by_hash.equal_range(hash); entry != last; ++entry) {
    const UOp known = entry->second;
    if (known.op() == op && std::ranges::equal(known.sources(), sources) && known.arg() == arg) return known;
  }

  TensorType type = infer_type(op, sources, arg);
  Node& node = storage_->nodes.emplace_back(Node{.graph = this,
                                                 .id = static_cast<uint32_t>(size()),
                                                 .op = op,
                                                 .sources = {sources.begin(), sources.end()},
                                                 .arg = std::move(arg),
                                                 .dtype = type.dtype,
                                                 .shape = std::move(type.shape)});
  const UOp handle(&node);
  node.facts = infer_facts(handle);
  node.free_ranges = infer_free_ranges(handle);
  storage_->by_hash.emplace(hash, handle);
  return handle;
}

}  // namespace tenet
