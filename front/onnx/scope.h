#pragma once

// Turns the nodes of one graph into tensor operations. Branches, loops and functions get scopes of their own.

#include <unordered_map>

#include "front/models/checks.h"
#include "front/onnx/model.h"
#include "front/onnx/shape_values.h"
#include "ir/ops/loops.h"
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
  bool keeps_loops = false;  ///< as in Bindings
  std::vector<DataCheck> checks;
  int64_t node_count = 0;
  uint64_t draw_count = 0;
  int open_scans = 0;  ///< those whose one step, which stands for them all, is being built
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
  /// The results of `ops::scan`, unless its step makes a check or a draw, or needs a value that it carries.
  /// Those must be unrolled.
  std::optional<UOps> try_scan(const UOps& initial, const UOps& sequences, const ops::ScanStep& step);

  /// Counts steps that are written out toward the limit on a model's nodes.
  void count_nodes(int64_t count);

  /// Makes it an error for any of `positions` to lie outside `least` to `limit - 1`.
  void require_within(UOp positions, const Size& least, const Size& limit);

 private:
  Scope nested(int64_t opset) const;
  const Value* find(const std::string& name) const;
  Operation resolved(const Operation& node) const;
  void add(const Operation& node);
  void note_origin(const Operation& node, UOp tensor);
  Values build(const Operation& node, const Values& arguments);
  void require(Requirement requirement, std::string_view opening, std::string closing);

  Import& import_;
  int64_t opset_;
  int depth_ = 0;
  uint64_t step_ = 0;
  const Scope* outer_ = nullptr;
  const Attributes* attributes_ = nullptr;  ///< of the node that called the function
  UOp gate_;
  std::string path_;   ///< the nodes that this scope is inside, as a message names them
  std::string place_;  ///< those, and the node that is being built
  /// What an Origin's name starts with: the nodes that called the functions around it. There is none within
  /// the definition of an operator, whose nodes are not the model's.
  std::optional<std::string> callers_ = "";
  std::unordered_map<std::string, Value> values_;
};

}  // namespace tenet::onnx
