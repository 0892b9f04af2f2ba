#include "front/optimizer/search.h"

#include <algorithm>

#include "front/onnx/operator.h"
#include "front/optimizer/candidates.h"
#include "front/optimizer/normal_form.h"
#include "front/optimizer/opaque_types.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::optimizer {
namespace {

/// A change can make way for one that was refused before it, but seldom more than once.
constexpr int kMostSweeps = 4;
/// How many nodes the search for one definition may try. It keeps the time linear in the model's nodes.
constexpr int kMostTries = 48;
/// Before this opset, broadcasting did not follow NumPy, so no new node is made.
constexpr int64_t kOldestOpsetWritten = 7;

onnx::Operation operation_of(const Candidate& node) {
  return {.type = node.type, .outputs = {"result"}, .attributes = node.attributes};
}

/// The same node, if it is imported and has one result.
std::optional<Candidate> as_candidate(const Step* step) {
  if (step == nullptr || !step->is_imported || step->outputs.size() != 1) return std::nullopt;
  Candidate node{step->operation.type, {}, step->operation.attributes};
  for (const Value* input : step->inputs) node.inputs.push_back(input != nullptr ? input->tensor : UOp());
  return node;
}

Ints inverse_of(const Ints& order) {
  Ints inverse(order.size());
  for (int64_t axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

class Search {
 public:
  Search(Network& network, NodeImporter& importer, const SearchStage& stage, Changes& changes)
      : network_(network),
        importer_(importer),
        insisted_(stage.insisted),
        changes_(changes),
        normal_(stage, changes),
        around_{importer, [this](UOp tensor) { return normal_.of(tensor); },
                [this](UOp tensor) { return available_.contains(tensor); }} {}

  void run() {
    std::erase_if(network_.values, [](const Value* value) {
      return value->uses == 0 && !std::holds_alternative<Given>(value->definition);
    });
    normal_.apply_to(network_.values);
    for (int count = 0; count < kMostSweeps && sweep(); ++count) {
    }
  }

 private:
  /// A definition, and the new values that it needs, in order.
  struct Cover {
    Definition definition;
    std::vector<Value*> added;
  };

  /// Only earlier values are available to each, so no definition can close a cycle.
  bool sweep() {
    bool has_changed = false;
    available_.clear();
    holders_.clear();
    for (Value* value : std::exchange(network_.values, {})) {
      if (value->uses > 0 && value->tensor && value->step() != nullptr) has_changed |= improve(*value);
      make_available(*value);
    }
    return has_changed;
  }

  void make_available(Value& value) {
    network_.values.push_back(&value);
    if (!value.tensor) return;
    Value*& first = available_[value.tensor];
    if (first == nullptr || (first->uses == 0 && value.uses > 0)) first = &value;
    if (value.uses == 0 || !value.tensor.is_symbolic()) return;
    for (const Size& size : value.tensor.sizes()) holders_.emplace(size, value.tensor);
  }

  bool improve(Value& value) {
    const auto same = available_.find(value.tensor);
    if (importer_.is_foldable(value.tensor)) {
      const bool is_stored = same != available_.end() && same->second->step() == nullptr && !value.is_pinned;
      Network::redefine(value, is_stored ? Definition(same->second) : Folded());
      value.firings.clear();
      ++changes_.folded;
      return true;
    }
    if (same != available_.end() && (same->second->uses > 0 || Network::gain(value, same->second) > 0)) {
      apply(value, {same->second});
      return true;
    }
    if (importer_.opset() < kOldestOpsetWritten) return false;

    const bool is_insisted = std::ranges::find_first_of(value.firings, insisted_) != value.firings.end();
    std::optional<Cover> best;
    int64_t best_gain = is_insisted ? INT64_MIN : 0;
    for (const Candidate& node : is_insisted ? candidates_for(value.tensor) : candidates_for(value)) {
      tries_left_ = kMostTries;
      std::vector<Value*> added;
      Step* step = step_for(node, value.tensor, added);
      if (step == nullptr) continue;
      step->outputs = {&value};
      const int64_t gain = Network::gain(value, step);
      if (gain <= best_gain) continue;
      best_gain = gain;
      best = {step, std::move(added)};
    }
    if (best) apply(value, *best);
    return best.has_value();
  }

  void apply(Value& value, const Cover& cover) {
    if (Step* const* step = std::get_if<Step*>(&cover.definition)) {
      const Step& old = *value.step();
      (*step)->operation.name = old.original != nullptr ? old.original->name() : old.operation.name;
    }
    std::vector<Value*> replaced = Network::redefine(value, cover.definition);
    replaced.push_back(&value);
    std::set<const Rule*> rules;
    for (Value* one : replaced)
      std::ranges::copy(std::exchange(one->firings, {}), std::inserter(rules, rules.end()));
    for (const Rule* rule : rules) ++changes_.rules[rule->name()];
    if (rules.empty() && std::holds_alternative<Value*>(cover.definition)) ++changes_.repeated;
    for (Value* added : cover.added) make_available(*added);
  }

  /// Null unless the node computes `target`, and a value is found for each of its operands.
  Step* step_for(Candidate node, UOp target, std::vector<Value*>& added) {
    if (tries_left_-- <= 0) return nullptr;
    for (UOp& input : node.inputs) input = input ? normal_.of(input) : input;
    if (std::ranges::count(node.inputs, target) != 0) return nullptr;
    const onnx::Operation operation = operation_of(node);
    const std::optional<UOps> results = importer_.results_of(operation, node.inputs);
    if (!results || normal_.of(results->front()) != target ||
        !is_valid_node(onnx::node_message(operation), node.inputs, importer_.opset()))
      return nullptr;
    Step step{.operation = operation, .is_imported = true};
    const size_t added_before = added.size();
    int64_t computed = 0;
    for (const UOp input : node.inputs) {
      step.inputs.push_back(input ? value_for(input, added) : nullptr);
      if (input && step.inputs.back() == nullptr) {
        added.resize(added_before);
        return nullptr;
      }
      computed += input && !importer_.is_constant(input) ? 1 : 0;
    }
    step.cost = cost_of(node.type, computed);
    return &network_.add(std::move(step));
  }

  Value* value_for(UOp tensor, std::vector<Value*>& added) {
    const auto found = available_.find(tensor);
    const bool is_foldable = importer_.is_foldable(tensor);
    if (found != available_.end() && (!is_foldable || found->second->step() == nullptr)) return found->second;
    if (const auto made = std::ranges::find(added, tensor, &Value::tensor); made != added.end()) return *made;
    if (is_foldable)
      return added.emplace_back(&network_.add(Value{.tensor = tensor, .definition = Folded()}));
    for (const Candidate& node : candidates_for(tensor)) {
      Step* step = step_for(node, tensor, added);
      if (step == nullptr) continue;
      step->outputs = {&network_.add(Value{.tensor = tensor, .definition = step})};
      return added.emplace_back(step->outputs[0]);
    }
    return nullptr;
  }

  Candidates candidates_for(UOp tensor) {
    Candidates found;
    try {
      add_layer_candidates(tensor, around_, found);
      if (const auto moved = transposed_nodes_.find(tensor); moved != transposed_nodes_.end())
        found.push_back(moved->second);
      add_shape_candidate(tensor, found);
      add_primitive_candidates(tensor, around_, found);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): there are fewer guesses
    }
    return found;
  }

  /// Those, and the ones that the value's present node suggests.
  Candidates candidates_for(const Value& value) {
    const std::optional<Candidate> present = as_candidate(value.step());
    const UOp tensor = value.tensor;
    if (present && present->type == "Transpose" && present->attributes.contains("perm")) {
      int depth = kMostTries;
      note_transposed(*value.step()->inputs[0], std::get<Ints>(present->attributes.at("perm")), depth);
    }
    Candidates found = candidates_for(tensor);
    if (!present) return found;
    for (size_t position = 0; position < present->inputs.size(); ++position) {
      const Value* input = value.step()->inputs[position];
      const std::optional<Candidate> before =
          input != nullptr ? as_candidate(source_of(*input).step()) : std::nullopt;
      if (!before || before->inputs.empty() || !before->inputs[0]) continue;
      if (before->type == "Transpose" && has_flag(tensor.op(), Elementwise))
        add_sunk_transpose(tensor, *before, found);
      // The node before may have become needless.
      const bool moves = before->type == "Expand" || before->type == "Cast" ||
                         before->type == present->type || before->inputs[0].op() == Op::Reshape ||
                         input->tensor.op() == Op::Reshape;
      if (moves) found.emplace_back(*present).inputs[position] = before->inputs[0];
    }
    const std::optional<Sizes> shape =
        present->type == "Reshape" ? importer_.sizes_in(present->inputs.back()) : std::nullopt;
    if (shape && tensor.op() == Op::Reshape) {
      const int64_t open_axis = std::ranges::find(*shape, Size(-1)) - shape->begin();
      for (const UOp x : {tensor[0], present->inputs[0]}) {
        if (const std::optional<Candidate> node = constant_reshape(x, tensor.sizes(), open_axis))
          found.push_back(*node);
      }
    }
    return found;
  }

  /// The op first, and then one transpose in place of one for each operand.
  void add_sunk_transpose(UOp tensor, const Candidate& transpose, Candidates& found) {
    const auto order = transpose.attributes.find("perm");
    if (order == transpose.attributes.end() || ops::rank(transpose.inputs[0]) != ops::rank(tensor)) return;
    const Ints axes = ops::resolve_axes(std::get<Ints>(order->second), ops::rank(tensor));
    found.push_back({"Transpose", {permute(tensor, inverse_of(axes))}, transpose.attributes});
  }

  /// Notes that the value, transposed, may be its own node on transposed operands; and so on for those.
  void note_transposed(const Value& value, const Ints& order, int& budget) {
    const Step* step = source_of(value).step();
    std::optional<Candidate> node = as_candidate(step);
    if (!node || budget-- <= 0 ||
        std::ranges::count(onnx::kElementwiseOperators, node->type, &onnx::Operator::name) == 0)
      return;
    const auto transposed = [&](UOp x) {
      const UOp lifted = ops::unsqueeze(x, ops::axis_range(0, std::ssize(order) - ops::rank(x)));
      return normal_.of(ops::transpose(lifted, order));
    };
    for (size_t position = 0; position < node->inputs.size(); ++position) {
      UOp& input = node->inputs[position];
      if (!input || product_of(input.sizes()) == 1 || ops::rank(input) > std::ssize(order)) continue;
      if (ops::rank(input) == std::ssize(order)) note_transposed(*step->inputs[position], order, budget);
      input = transposed(input);
    }
    transposed_nodes_.emplace(transposed(value.tensor), *std::move(node));
  }

  /// Sizes that stand side by side in some tensor's shape.
  void add_shape_candidate(UOp tensor, Candidates& found) {
    const std::optional<Sizes> sizes = tensor.shape().size() == 1 ? importer_.sizes_in(tensor) : std::nullopt;
    if (!sizes) return;
    const auto varying = std::ranges::find_if(
        *sizes, [&](const Size& size) { return !size.is_fixed() && holders_.contains(size); });
    if (varying == sizes->end()) return;
    const UOp holder = holders_.at(*varying);
    const Sizes all = holder.sizes();
    const int64_t start = std::ranges::search(all, *sizes).begin() - all.begin();
    if (start == std::ssize(all)) return;
    found.push_back({"Shape", {holder}});
    if (all != *sizes) found.back().attributes = {{"start", start}, {"end", start + std::ssize(*sizes)}};
  }

  Network& network_;
  NodeImporter& importer_;
  std::span<const Rule* const> insisted_;
  Changes& changes_;
  NormalForms normal_;
  Surroundings around_;

  std::unordered_map<UOp, Value*> available_;  ///< by normal form
  std::map<Size, UOp> holders_;                ///< the first tensor that has an axis of each size
  std::unordered_map<UOp, Candidate> transposed_nodes_;
  int tries_left_ = 0;
};

}  // namespace

void improve(Network& network, NodeImporter& importer, const SearchStage& stage, Changes& changes) {
  Search(network, importer, stage, changes).run();
}

}  // namespace tenet::optimizer
