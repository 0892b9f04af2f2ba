#pragma once

// The graph behind Tensors. A Graph frees nothing and serves one thread, so these nodes are counted and kept
// apart, and are lowered to a Graph for each op, gradient or compilation.

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "api/library/access.h"
#include "front/models/checks.h"

namespace tenet::api {

using LazyPointer = std::shared_ptr<LazyNode>;

/// One call of a function that is being differentiated.
struct Differentiation {
  uint64_t number;  ///< one that is nested in it has a greater
  std::atomic<bool> is_open = true;
};

/// A function that a loop or a branch calls, in a Graph of its own.
struct LazyFunction {
  Graph graph;
  UOp body;
};

class LazyNode {
 public:
  /// As a UOp's, but for Param. That stands for an argument of a function that is being compiled. If it has
  /// sources it stands for the first: in a function that is being differentiated, or `with_checks`.
  struct Definition {
    Op op;
    Arg arg;
    std::vector<LazyPointer> sources;
    std::vector<DataCheck> checks;  ///< for their messages: their findings are the sources after the first
    std::vector<std::shared_ptr<const LazyFunction>> callees;  ///< they come before `sources` in a UOp's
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
  /// Whether a gradient that is being taken passes through it.
  bool carries_gradient() const { return is_smooth_ && outermost_ != nullptr && outermost_->is_open; }
  /// The loosest mode that may compute it.
  Math math() const { return math_; }
  bool is_open_stand_in() const { return own_ != nullptr && own_->is_open; }
  /// Whether it is a constant or a brief broadcast, which ops treat specially, and so must be shown.
  bool is_transparent() const { return is_transparent_; }

  /// One that is made later has a greater.
  uint64_t number() const { return number_; }
  static uint64_t next_number() { return made_++; }

  Definition definition() const;
  std::optional<Array> elements() const;
  /// From now on it is Data, unless it has elements already. A traced node keeps its definition too.
  void keep(Array elements);

 private:
  static inline std::atomic<uint64_t> made_ = 0;
  uint64_t number_ = next_number();
  TensorType type_;
  bool is_weak_;
  bool is_abstract_;
  std::shared_ptr<const Differentiation> own_;        ///< of a stand-in
  std::shared_ptr<const Differentiation> outermost_;  ///< of those that it depends on, and that were open
  bool is_smooth_;                                    ///< it follows a stand-in by way of floats alone
  Math math_;
  bool is_transparent_;
  int broadcasts_ = 0;  ///< how many Reshapes and Expands in a row end here

  mutable std::mutex mutex_;  ///< guards the two below
  Definition definition_;
  std::optional<Array> elements_;
};

/// What is built on this thread while one lives is never computed in a looser mode, whatever program it
/// becomes part of.
class MathLimit {
 public:
  explicit MathLimit(Math math);
  MathLimit(const MathLimit&) = delete;
  ~MathLimit();

 private:
  Math outer_;
};

/// The mode that describes the results under these options.
Math promise_of(const Options& options);
/// The options, with a mode that is no looser than this one.
Options limited(Options options, Math math);

Tensor tensor_of(const Array& elements);
/// It computes them if need be.
Array elements_of(const Tensor& x);
/// A Param with no source.
Tensor placeholder(const TensorType& type);
/// A rank-0 tensor, as one that is promoted as a bare number is.
Tensor weakened(const Tensor& x);
/// `x`, whose computation enforces these checks. `findings` take the place of their own.
Tensor with_checks(const Tensor& x, const Tensors& findings, std::vector<DataCheck> checks);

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

  /// What the tensors that have been looked into ask of their program.
  const std::vector<DataCheck>& checks() const { return checks_; }
  std::vector<DataCheck> take_checks() {
    findings_.clear();
    return std::exchange(checks_, {});
  }
  Math math() const { return math_; }

  /// From now on `lift` makes everything that depends on this Param anew, from `x`.
  void replace(UOp param, const Tensor& x);
  /// What was lowered comes back as itself. The last of `nodes` are the findings of `checks`: it gives the
  /// others, each with all of those checks.
  Tensors lift(std::span<const UOp> nodes, std::span<const DataCheck> checks = {});

 private:
  UOp made(const LazyNode::Definition& definition, const UOps& sources);

  Graph& graph_;
  Leaf leaf_;
  int64_t params_ = 0;
  std::vector<DataCheck> checks_;
  std::unordered_set<UOp> findings_;
  Math math_ = Math::Fast;
  std::unordered_map<LazyPointer, UOp> lowered_;
  std::unordered_map<UOp, LazyPointer> lifted_;
  std::unordered_map<UOp, std::shared_ptr<const LazyFunction>> functions_;
};

/// Builds on the operands with the compiler's own operations, which throw if they do not suit.
Tensor built(const Tensors& operands, const std::function<UOp(const UOps& operands)>& build);
Tensor built(const Tensor& x, const std::function<UOp(UOp x)>& build);
Tensor built(const std::function<UOp(Graph& graph)>& build);

}  // namespace tenet::api
