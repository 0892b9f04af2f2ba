#pragma once

// The graph behind Tensors. A Graph frees nothing and serves one thread, so these nodes are counted and kept
// apart, and are lowered to a Graph for each op, gradient or compilation.

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "api/library/access.h"

namespace tenet::api {

using LazyPointer = std::shared_ptr<LazyNode>;

/// One call of a function that is being differentiated.
struct Differentiation {
  uint64_t number;  ///< one that is nested in it has a greater
  std::atomic<bool> is_open = true;
};

class LazyNode {
 public:
  /// As a UOp's, but for two ops. A Param stands for an argument of a function that is being compiled. If it
  /// has a source, it stands for that tensor in a function that is being differentiated.
  struct Definition {
    Op op;
    Arg arg;
    std::vector<LazyPointer> sources;
  };

  LazyNode(TensorType type, Definition definition, bool is_weak = false,
           std::shared_ptr<const Differentiation> stands_in_for = nullptr);
  LazyNode(const LazyNode&) = delete;
  /// Frees a chain of any length without recursing.
  ~LazyNode();

  const TensorType& type() const { return type_; }
  bool is_weak() const { return is_weak_; }
  /// Whether it depends on an argument of a function that is being compiled, and so has no elements.
  bool is_abstract() const { return is_abstract_; }
  /// Whether a transform that is under way will need its definition.
  bool is_traced() const { return is_abstract_ || (outermost_ != nullptr && outermost_->is_open); }
  bool is_open_stand_in() const { return own_ != nullptr && own_->is_open; }
  /// Whether it is a constant or a brief broadcast, which ops treat specially, and so must be shown.
  bool is_transparent() const { return is_transparent_; }

  Definition definition() const;
  std::optional<Array> elements() const;
  /// From now on it is Data, unless it has elements already. A traced node keeps its definition too.
  void keep(Array elements);

 private:
  TensorType type_;
  bool is_weak_;
  bool is_abstract_;
  std::shared_ptr<const Differentiation> own_;        ///< of a stand-in
  std::shared_ptr<const Differentiation> outermost_;  ///< of those that it depends on, and that were open
  bool is_transparent_;
  int broadcasts_ = 0;  ///< how many Reshapes and Expands in a row end here

  mutable std::mutex mutex_;  ///< guards the two below
  Definition definition_;
  std::optional<Array> elements_;
};

Tensor tensor_of(const Array& elements);
/// It computes them if need be.
Array elements_of(const Tensor& x);
/// A Param with no source.
Tensor placeholder(const TensorType& type);
/// A rank-0 tensor, as one that is promoted as a bare number is.
Tensor weakened(const Tensor& x);

/// Tensors in a Graph, and nodes of that Graph as Tensors.
class Lowering {
 public:
  /// Gives the node that is to stand for a tensor, or null to go on to its sources.
  using Leaf = std::function<UOp(const LazyPointer& node, const LazyNode::Definition& definition)>;

  Lowering(Graph& graph, Leaf leaf) : graph_(graph), leaf_(std::move(leaf)) {}

  /// A Param for a tensor that is not looked into.
  UOp new_param(const TensorType& type);
  UOp lower(const Tensor& x);
  UOps lower(const Tensors& tensors);

  /// From now on `lift` makes everything that depends on this Param anew, from `x`.
  void replace(UOp param, const Tensor& x);
  /// What was lowered comes back as itself.
  Tensors lift(std::span<const UOp> nodes);

 private:
  Graph& graph_;
  Leaf leaf_;
  int64_t params_ = 0;
  std::unordered_map<LazyPointer, UOp> lowered_;
  std::unordered_map<UOp, LazyPointer> lifted_;
};

/// Builds on the operands with the compiler's own operations, which throw if they do not suit.
Tensors built(const Tensors& operands, const std::function<UOps(Graph& graph, const UOps& operands)>& build);
Tensor built(const Tensors& operands, const std::function<UOp(const UOps& operands)>& build);
Tensor built(const Tensor& x, const std::function<UOp(UOp x)>& build);
Tensor built(const std::function<UOp(Graph& graph)>& build);

}  // namespace tenet::api
