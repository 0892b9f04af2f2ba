#include "front/onnx/unknown_operators.h"

#include <algorithm>
#include <array>

#include "front/onnx/operator.h"
#include "front/onnx/order.h"

namespace tenet::onnx {
namespace {

bool is_unknown(const Operation& node, const Model& model) {
  return !model.functions.contains(node.type) && !objections(node, model.opset).empty();
}

std::set<std::string> unknown_types(const Model& model) {
  std::set<std::string> types;
  for (const Operation& node : model.nodes) {
    if (is_unknown(node, model)) types.insert(node.type);
  }
  return types;
}

int64_t version_of(const Operation& node, const Model& model) {
  const size_t dot = node.type.rfind('.');
  if (dot == std::string::npos) return model.opset;
  const auto found = model.other_opsets.find(node.type.substr(0, dot));
  return found == model.other_opsets.end() ? 0 : found->second;
}

bool have_same_bits(std::span<const float> a, std::span<const float> b) {
  return std::ranges::equal(std::as_bytes(a), std::as_bytes(b));
}

/// A subgraph reads names that are not its node's operands, and other kinds of attribute were not kept.
bool are_same_attribute(const Attribute& a, const Attribute& b) {
  return a.index() == b.index() && std::visit(
                                       [&]<class T>(const T& ours) {
                                         if constexpr (std::is_same_v<T, float>) {
                                           return have_same_bits({&ours, 1}, {&std::get<T>(b), 1});
                                         } else if constexpr (std::is_same_v<T, std::vector<float>>) {
                                           return have_same_bits(ours, std::get<T>(b));
                                         } else {
                                           return !std::is_same_v<T, Subgraph> &&
                                                  !std::is_same_v<T, std::monostate> &&
                                                  ours == std::get<T>(b);
                                         }
                                       },
                                       a);
}

bool have_same_gaps(const Names& a, const Names& b) {
  return std::ranges::equal(a, b, {}, &std::string::empty, &std::string::empty);
}

class Pairing {
 public:
  Pairing(Model& first, Model& second) : models_{&first, &second} {}

  AbstractedCalls run() {
    for (size_t side = 0; side < 2; ++side) abstract(side);
    for (Model* model : models_) {
      model->inputs.insert(model->inputs.end(), inputs_.begin(), inputs_.end());
      model->nodes.insert(model->nodes.end(), exposures_[model == models_[1]].begin(),
                          exposures_[model == models_[1]].end());
      for (const auto& [name, description] : found_.operands) model->outputs.push_back(name);
    }
    return found_;
  }

 private:
  struct Site {
    Operation node;
    Names results;  ///< the input for each output
  };

  void abstract(size_t side) {
    Model& model = *models_[side];
    std::set<std::string> untyped;
    for (Operation& node : std::exchange(model.nodes, {})) {
      const auto is_untyped = [&](const std::string& name) { return untyped.contains(name); };
      if (!is_unknown(node, model) && std::ranges::none_of(names_read({.nodes = {node}}), is_untyped)) {
        model.nodes.push_back(std::move(node));
        continue;
      }
      const Names results =
          side == 0 ? unpaired_.emplace_back(node, new_results(node, 0)).results : partner_of(node);
      for (size_t position = 0; position < results.size(); ++position) {
        if (results[position].empty()) continue;
        if (stand_ins_.contains(results[position])) untyped.insert(node.outputs[position]);
        model.nodes.push_back({"Identity", {results[position]}, {node.outputs[position]}, {}, node.name});
      }
    }
  }

  /// Each of its sizes is fixed, or is named by an input of the first model. The second model may declare a
  /// result of the first's node, if it has the same node under the same names.
  std::optional<InputSpec> declared_type(const Operation& node, size_t side, const std::string& name) const {
    const auto is_known = [&](const Dimension& size) {
      return std::holds_alternative<int64_t>(size) ||
             (size != Dimension("") && std::ranges::any_of(models_[0]->inputs, [&](const InputSpec& input) {
                return !input.optional && input.shape && std::ranges::count(*input.shape, size) != 0;
              }));
    };
    const auto is_twin = [&](const Operation& other) {
      return other.outputs == node.outputs && are_same_function(node, other);
    };
    std::vector<const Model*> declarers = {models_[side]};
    if (side == 0 && std::ranges::any_of(models_[1]->nodes, is_twin)) declarers.push_back(models_[1]);
    for (const Model* model : declarers) {
      const auto found = model->declared.find(name);
      if (found != model->declared.end() && found->second.shape &&
          std::ranges::all_of(*found->second.shape, is_known))
        return found->second;
    }
    return std::nullopt;
  }

  Names new_results(const Operation& node, size_t side) {
    Names results;
    for (const std::string& output : node.outputs) {
      std::string& name = results.emplace_back();
      if (output.empty()) continue;
      name = fmt::format("unknown result {}", inputs_.size());
      const std::optional<InputSpec> type = declared_type(node, side, output);
      if (!type) stand_ins_.insert(name);
      inputs_.push_back(type.value_or(InputSpec{.dtype = DType::I64, .shape = std::vector<Dimension>()}));
      inputs_.back().name = name;
      found_.results.push_back(name);
    }
    return results;
  }

  bool are_same_function(const Operation& a, const Operation& b) const {
    const auto agree = [](const auto& ours, const auto& theirs) {
      return ours.first == theirs.first && are_same_attribute(ours.second, theirs.second);
    };
    return a.type == b.type && !models_[0]->functions.contains(a.type) &&
           !models_[1]->functions.contains(a.type) &&
           version_of(a, *models_[0]) == version_of(b, *models_[1]) && have_same_gaps(a.inputs, b.inputs) &&
           have_same_gaps(a.outputs, b.outputs) && std::ranges::equal(a.attributes, b.attributes, agree);
  }

  /// The results of the first model's node that is likeliest to be the same: by its outputs, or else in
  /// order.
  Names partner_of(const Operation& node) {
    const auto is_same = [&](const Site& site) { return are_same_function(site.node, node); };
    auto partner = std::ranges::find_if(
        unpaired_, [&](const Site& site) { return site.node.outputs == node.outputs && is_same(site); });
    if (partner == unpaired_.end()) partner = std::ranges::find_if(unpaired_, is_same);
    if (partner == unpaired_.end()) {
      if (found_.gap.empty()) {
        found_.gap = fmt::format("{} ({}) {}, and the first model has none like it", node.label(), node.type,
                                 is_unknown(node, *models_[1]) ? "is unknown to Tenet"
                                                               : "reads a value whose type is not declared");
      }
      return new_results(node, 1);
    }
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      if (node.inputs[position].empty()) continue;
      const std::string name = fmt::format("unknown operand {}", found_.operands.size());
      found_.operands[name] = fmt::format("input {} of {} ({})", position, node.label(), node.type);
      exposures_[0].push_back({"Identity", {partner->node.inputs[position]}, {name}, {}, partner->node.name});
      exposures_[1].push_back({"Identity", {node.inputs[position]}, {name}, {}, node.name});
    }
    Names results = std::move(partner->results);
    unpaired_.erase(partner);
    return results;
  }

  std::array<Model*, 2> models_;
  std::vector<Site> unpaired_;  ///< of the first model
  std::vector<InputSpec> inputs_;
  std::set<std::string> stand_ins_;
  std::array<std::vector<Operation>, 2> exposures_;  ///< the nodes that give the operands as outputs
  AbstractedCalls found_;
};

}  // namespace

AbstractedCalls abstract_unknown_operators(Model& first, Model& second) {
  const std::set<std::string> types = unknown_types(first);
  if (types.empty() || types != unknown_types(second)) return {};
  AbstractedCalls calls = Pairing(first, second).run();
  calls.operators.assign(types.begin(), types.end());
  return calls;
}

}  // namespace tenet::onnx
