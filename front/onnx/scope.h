#pragma once

// Turns the nodes of one graph into tensor operations. Branches, loops and functions get scopes of their own.

#include <unordered_map>

#include "front/models/checks.h"
#include "front/onnx/data_sizes.h"
#include "front/onnx/model.h"
#include "front/onnx/shape_values.h"
#include "ir/ops/control.h"
#include "ir/program/origins.h"

namespace tenet::onnx {

/// What a name stands for: nothing, a tensor, or a sequence of tensors.
using Value = std::variant<std::monostate, UOp, UOps>;
using Values = std::vector<Value>;

/// Throw InputError if the value is of another kind.
UOp tensor_in(const Value& value);
const UOps& sequence_in(const Value& value);

/// What all the scopes of one import share.
struct Import {
  Graph& graph;
  const Model& model;
  ShapeValues known;
  ControlFlow control = ControlFlow::Unrolled;
  std::optional<DataSizes> sizes;  ///< if the program may compute any
  std::vector<DataCheck> checks;
  int64_t node_count = 0;
  uint64_t draw_count = 0;
  int open_loops = 0;  ///< those whose one step, which stands for them all, is being built
  Origins origins;
  std::optional<SizeNeed> unmet;  ///< for want of which a node could not be built
};

class Scope {
 public:
  explicit Scope(Import& import) : import_(import), opset_(import.model.opset) {}

  void define(const std::string& name, Value value);
  /// Builds the nodes in order, and gives the named results. A name that is defined hides an initializer.
  Values run(const Initializers& initializers, std::span<const Operation> nodes, const Names& results);

  // The rest is for the node that is being built.

  /// Differs for each step of the loops around the node, and is 0 at their first steps and outside them.
  uint64_t step_number() const;
  /// Gives 0, 1, 2 ... in turn, throughout the model.
  uint64_t next_draw();

  /// The results of a subgraph, which sees this scope's names. Its checks count only where the rank-0
  /// `gate`, if there is one, is true. A loop says which `step` this is.
  Values enter(const Body& body, const Values& arguments, UOp gate = {}, std::optional<int64_t> step = {});
  /// The results of a function, which sees its arguments and the caller's attributes alone.
  Values call(const Function& function, const Operation& caller, const Values& arguments);

  /// Whether a loop of so many steps is to be an Op::Scan.
  bool keeps_loop(const Size& steps) const;
  /// The results of an Op::Scan or an Op::While. Gives nothing if it must be unrolled: as when its step makes
  /// a draw, changes a shape, or needs a value that it carries.
  std::optional<UOps> try_loop(Op op, const UOps& initial, const UOps& sequences, const ops::LoopStep& step);
  /// The results of an Op::Branch, unless its sides give sequences, or tensors of other types or ranks.
  std::optional<UOps> try_branch(UOp condition, const Body& if_true, const Body& if_false);
  /// A rank-0 bool: whether the node is on a side that is taken, and every check so far holds.
  UOp is_reached() const;

  /// Whether the program is to compute this tensor's values as it runs, although they decide a size or a
  /// branch.
  bool leaves_to_run(UOp tensor);
  /// A rank-0 i64 as a size. It is computed if the program may do that, and is else worked out now.
  Size size_from(UOp count, const DataSizes::Limit& limit);

  /// Counts steps that are written out toward the limit on a model's nodes.
  void count_nodes(int64_t count);

  /// Makes it an error for any of `positions` to lie outside `least` to `limit - 1`.
  void require_within(UOp positions, const Size& least, const Size& limit);
  /// The message has the form of a DataCheck's.
  void require(Requirement requirement, std::string_view opening, std::string closing,
               Assumption assumes = Assumption::None);

 private:
  Scope nested(int64_t opset) const;
  /// The tensors that a subgraph of the node may use, and need not compute.
  std::unordered_set<UOp> outer_tensors() const;
  const Value* find(const std::string& name) const;
  Operation resolved(const Operation& node) const;
  void add(const Operation& node);
  void check_assumptions();
  void note_origin(const Operation& node, UOp tensor);
  Values build(const Operation& node, const Values& arguments);

  Import& import_;
  int64_t opset_;
  int depth_ = 0;
  uint64_t step_ = 0;
  const Scope* outer_ = nullptr;
  const Attributes* attributes_ = nullptr;  ///< of the node that called the function
  UOp gate_;
  std::string path_;    ///< the nodes that this scope is inside, as a message names them
  std::string place_;   ///< those, and the node that is being built
  std::string output_;  ///< that node's first
  /// What an Origin's name starts with: the nodes that called the functions around it. There is none within
  /// the definition of an operator, whose nodes are not the model's.
  std::optional<std::string> callers_ = "";
  std::unordered_map<std::string, Value> values_;
};

}  // namespace tenet::onnx
