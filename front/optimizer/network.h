#pragma once

// A model's main graph while it is optimised: which node gives each value, and what is still needed.

#include <deque>

#include "front/onnx/proto.h"
#include "rules/language/rule.h"

namespace tenet::optimizer {

struct Step;
struct Value;

/// An input or an initializer of the model.
struct Given {};
/// A constant that is computed now, and stored.
struct Folded {};
/// Where a value comes from. A Value stands for "the same as that one".
using Definition = std::variant<Given, Folded, Value*, Step*>;

struct Value {
  std::string name;  ///< empty if the model did not have it
  /// What it means, in the normal form of the current rules. The result of a node that is not imported is a
  /// Param. It is null if Tenet cannot give the value a type.
  UOp tensor;
  Definition definition;
  bool is_pinned = false;  ///< its name must stay: it is an output, or a subgraph reads it
  int64_t uses = 0;
  std::vector<const Rule*> firings;  ///< those that led to `tensor`, and are not yet written into the model

  Step* step() const {
    Step* const* held = std::get_if<Step*>(&definition);
    return held != nullptr ? *held : nullptr;
  }
};

struct Step {
  /// A node that the optimiser made has no `original`. One that is not imported has only a `type` here.
  onnx::Operation operation;
  const ::onnx::NodeProto* original = nullptr;
  bool is_imported = false;
  std::vector<Value*> inputs;    ///< null where one is left out
  std::vector<Value*> captured;  ///< what its subgraphs read
  std::vector<Value*> outputs;   ///< likewise; each may since have got another definition
  int64_t cost = 0;
  int64_t uses = 0;  ///< how many values in use it defines
};

/// Counts uses, so that the cost of a change includes the nodes that it leaves unused or brings back.
class Network {
 public:
  /// Each comes after those that it is defined from.
  std::vector<Value*> values;

  /// These live as long as the Network. The caller puts a value into `values`.
  Value& add(Value value) { return all_values_.emplace_back(std::move(value)); }
  Step& add(Step step) { return all_steps_.emplace_back(std::move(step)); }

  /// Keeps the value, and all that it needs, in use.
  static void pin(Value& value);

  /// How much the cost would fall if a value that is in use had this definition.
  static int64_t gain(const Value& value, const Definition& definition);
  /// Gives the values that are no longer in use.
  static std::vector<Value*> redefine(Value& value, const Definition& definition);

  /// The steps in use, each after those that it reads from.
  std::vector<Step*> steps() const;

 private:
  std::deque<Value> all_values_;
  std::deque<Step> all_steps_;
};

/// The value that this one is the same as, which is itself unless it is defined as another.
const Value& source_of(const Value& value);

/// Nodes count most, and products more than others, so that none is computed twice to save a cheap node. Of
/// two graphs with the same nodes, that with fewer computed operands is cheaper.
int64_t cost_of(std::string_view type, int64_t computed_operands);

}  // namespace tenet::optimizer
