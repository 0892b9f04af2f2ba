#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "ir/analysis/facts.h"
#include "ir/core/arg.h"

namespace tenet {

class Graph;
struct Node;

/// A handle to an immutable node, valid while its Graph lives. Nodes are hash-consed, so two handles
/// from one graph are equal exactly when their structure is. A default handle is null.
class UOp {
 public:
  UOp() = default;
  explicit UOp(const Node* node) : node_(node) {}

  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const UOp&) const = default;
  /// Orders by age, which is the same in every run. Sources are older than their users.
  bool operator<(const UOp& other) const { return id() < other.id(); }

  Graph& graph() const;
  uint32_t id() const;
  Op op() const;
  DType dtype() const;
  /// The size of each axis or, where that is symbolic, its greatest value.
  const Shape& shape() const;
  bool is_symbolic() const;
  Sizes sizes() const;
  std::span<const UOp> sources() const;
  UOp operator[](size_t position) const { return sources()[position]; }
  const Arg& arg() const;
  template <class T>
  const T& arg_as() const {
    return std::get<T>(arg());
  }

  const Facts& facts() const;
  /// The loop counters that the node uses and does not itself close, oldest first.
  std::span<const UOp> free_ranges() const;
  bool depends_on(UOp range) const;

  /// Of an End or Fold, the loops that it closes, outermost first; of other nodes, none.
  std::span<const UOp> bound_ranges() const;
  /// The sources that come before `bound_ranges`.
  std::span<const UOp> operands() const { return sources().first(sources().size() - bound_ranges().size()); }

  bool is_const() const { return op() == Op::Const; }
  const Scalar& value() const { return arg_as<Scalar>(); }      ///< of a Const
  int64_t extent() const { return arg_as<RangeArg>().extent; }  ///< of a Range or Thread
  Role role() const { return arg_as<RangeArg>().role; }         ///< likewise

  /// The same op and argument over other sources.
  UOp with_sources(std::span<const UOp> sources) const;

 private:
  const Node* node_ = nullptr;
};

using UOps = std::vector<UOp>;

/// The name of the node's op, or of its kind of Reduce, or of the named op that it calls.
std::string_view op_name(UOp node);

/// What a UOp points to. The type, shape, facts and free ranges are inferred when the node is made. All that
/// it refers to belongs to its Graph, and is shared with its sources where it is the same.
struct Node {
  Graph* graph;
  uint32_t id;
  Op op;
  DType dtype;
  std::span<const UOp> sources;
  const Arg* arg;
  const Shape* shape;
  const Sizes* sizes;  ///< null unless one is symbolic
  std::span<const UOp> free_ranges;
  Facts facts;
};

/// The arena that owns nodes. Use one graph from one thread at a time; reading alone is safe from many.
class Graph {
 public:
  Graph();
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  /// The one node with this structure; nothing is simplified. The sources must belong to this graph.
  /// Throws InputError if their number, types or shapes, or the argument, do not suit the op.
  UOp make(Op op, std::span<const UOp> sources, Arg arg = {});
  UOp make(Op op, std::initializer_list<UOp> sources, Arg arg = {}) {
    return make(op, std::span(sources.begin(), sources.size()), std::move(arg));
  }

  UOp constant(Scalar value);
  UOp constant(DType type, Wide value) { return constant(Scalar::from_int(type, value)); }
  UOp index(int64_t value) { return constant(DType::Index, value); }
  UOp boolean(bool value) { return constant(Scalar::from_bool(value)); }

  size_t size() const;

 private:
  struct Storage;
  std::unique_ptr<Storage> storage_;
};

inline Graph& UOp::graph() const { return *node_->graph; }
inline uint32_t UOp::id() const { return node_->id; }
inline Op UOp::op() const { return node_->op; }
inline DType UOp::dtype() const { return node_->dtype; }
inline const Shape& UOp::shape() const { return *node_->shape; }
inline bool UOp::is_symbolic() const { return node_->sizes != nullptr; }
inline std::span<const UOp> UOp::sources() const { return node_->sources; }
inline const Arg& UOp::arg() const { return *node_->arg; }
inline std::span<const UOp> UOp::bound_ranges() const {
  if (op() == Op::End) return sources().subspan(1);
  if (op() == Op::Fold) return sources().subspan(1 + operand_count(arg_as<ReduceKind>()));
  return {};
}
inline const Facts& UOp::facts() const { return node_->facts; }
inline std::span<const UOp> UOp::free_ranges() const { return node_->free_ranges; }

}  // namespace tenet

template <>
struct std::hash<tenet::UOp> {
  size_t operator()(tenet::UOp node) const noexcept { return node.id(); }
};
