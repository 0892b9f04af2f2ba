#include "front/optimizer/reader.h"

#include <algorithm>

#include "front/onnx/import.h"
#include "front/onnx/operator.h"
#include "ir/core/postorder.h"
#include "ir/core/traverse.h"
#include "ir/ops/elementwise.h"
#include "support/error_context.h"

namespace tenet::optimizer {
namespace {

using ::onnx::GraphProto;
using ::onnx::NodeProto;

bool is_listed(std::string_view type, std::initializer_list<onnx::OperatorTable> tables) {
  return std::ranges::any_of(tables, [&](onnx::OperatorTable table) {
    return std::ranges::count(table, type, &onnx::Operator::name) != 0;
  });
}

/// A runtime finds its integer kernels by the quantisation nodes, so not even those of weights are folded.
/// What it has fused, it has a kernel for.
bool is_never_imported(std::string_view type) {
  return type != "Dropout" && is_listed(type, {onnx::kControlOperators, onnx::kSequenceOperators,
                                               onnx::kRandomOperators, onnx::kQuantizationOperators,
                                               onnx::kFusedOperators, onnx::kFusedAttentionOperators});
}

/// An operator that Tenet does not know may be there for its effect, and a random one may share its
/// generator.
bool is_kept(const Step& step) {
  return !onnx::operators().contains(step.operation.type) ||
         is_listed(step.operation.type, {onnx::kRandomOperators});
}

/// These take many primitives, and no rule could make use of them.
bool is_imported_only_to_fold(std::string_view type) {
  return type == "Det" || type == "LinearAttention" ||
         is_listed(type, {onnx::kRecurrentOperators, onnx::kSelectionOperators, onnx::kSamplingOperators,
                          onnx::kSignalOperators, onnx::kResizeOperators});
}

/// Some tools write a node before the one that gives its input.
std::vector<int> sorted_nodes(const GraphProto& graph) {
  std::unordered_map<std::string, int> givers;
  std::vector<int> all;
  for (const NodeProto& node : graph.node()) {
    for (const std::string& name : node.output()) givers.emplace(name, all.size());
    all.push_back(static_cast<int>(all.size()));
  }
  givers.erase("");
  std::vector<std::vector<int>> sources;
  for (const NodeProto& node : graph.node()) {
    std::set<std::string> read = names_captured(node);
    read.insert(node.input().begin(), node.input().end());
    sources.emplace_back();
    for (const std::string& name : read) {
      if (givers.contains(name)) sources.back().push_back(givers.at(name));
    }
  }
  return postorder<int>(all, nullptr, [&](int node) -> const std::vector<int>& { return sources[node]; });
}

class NetworkReader {
 public:
  NetworkReader(const ModelFile& file, const PromisedSizes& promised, NodeImporter& importer,
                Network& network)
      : file_(file), importer_(importer), network_(network), types_(file.proto, promised, importer) {}

  void read() {
    const GraphProto& graph = file_.proto.graph();
    read_given(graph);
    for (const int position : sorted_nodes(graph)) {
      const NodeProto& node = graph.node(position);
      const onnx::Operation named = {.outputs = {node.output().begin(), node.output().end()},
                                     .name = node.name()};
      in_context(named.label(), [&] { read_node(node); });
    }
    for (const auto& output : graph.output()) {
      if (!by_name_.contains(output.name())) fail("no node gives the output {:?}", output.name());
      Network::pin(*by_name_.at(output.name()));
    }
    for (const auto& annotation : graph.quantization_annotation()) {
      pin_if_defined(annotation.tensor_name());
      for (const auto& entry : annotation.quant_parameter_tensor_names()) pin_if_defined(entry.value());
    }
  }

 private:
  void pin_if_defined(const std::string& name) {
    if (by_name_.contains(name)) Network::pin(*by_name_.at(name));
  }

  Value& define(const std::string& name, const Definition& definition) {
    Value& value = network_.add(Value{.name = name, .definition = definition});
    if (!name.empty() && !by_name_.emplace(name, &value).second)
      fail("the name {:?} is already defined", name);
    network_.values.push_back(&value);
    return value;
  }

  void read_given(const GraphProto& graph) {
    std::unordered_map<std::string, const ::onnx::TensorProto*> stored;
    for (const auto& tensor : graph.initializer()) stored[tensor.name()] = &tensor;
    // An initializer that is an input too is only a default, so nothing may depend on its values.
    for (const auto& input : graph.input()) {
      if (lists_weights_as_inputs(file_.proto) && stored.contains(input.name())) continue;
      Value& value = define(input.name(), Given());
      types_.type_input(value, input.type());
      Network::pin(value);
    }
    for (const auto& tensor : graph.initializer()) {
      if (by_name_.contains(tensor.name()) || stored.at(tensor.name()) != &tensor) continue;
      Value& value = define(tensor.name(), Given());
      const std::optional<DType> dtype = onnx::dtype_of(tensor.data_type());
      if (!dtype) {
        types_.type_initializer(value, tensor);
        continue;
      }
      in_context(fmt::format("initializer {:?}", tensor.name()), [&] {
        value.tensor =
            importer_.settled(ops::constant(importer_.graph(), onnx::values_of(tensor, *dtype, file_.path)));
      });
    }
    for (const auto& sparse : graph.sparse_initializer()) {
      if (!by_name_.contains(sparse.values().name())) define(sparse.values().name(), Given());
    }
  }

  void read_node(const NodeProto& node) {
    Step& step = network_.add(Step{.original = &node});
    if (onnx::is_default_domain(node.domain()) && !calls_own_function(node))
      step.operation.type = node.op_type();
    int64_t computed = 0;
    for (const std::string& name : node.input()) {
      if (!name.empty() && !by_name_.contains(name)) fail("nothing before it gives its input {:?}", name);
      const Value* input = step.inputs.emplace_back(name.empty() ? nullptr : by_name_.at(name));
      computed += input != nullptr && !is_constant(*input) ? 1 : 0;
    }
    step.cost = cost_of(step.operation.type, computed);
    for (const std::string& name : names_captured(node)) {
      if (by_name_.contains(name)) step.captured.emplace_back(by_name_.at(name))->is_pinned = true;
    }
    if (const UOp demanded = types_.demanded_operand(step)) {
      Value& operand =
          network_.add(Value{.name = step.inputs[0]->name, .tensor = demanded, .definition = step.inputs[0]});
      network_.values.push_back(step.inputs[0] = &operand);
    }
    for (const std::string& name : node.output())
      step.outputs.push_back(name.empty() ? nullptr : &define(name, &step));

    step.is_imported = import(step);
    if (!step.is_imported) type_opaque(step);
    if (!step.is_imported && is_kept(step)) Network::pin(define("", &step));
  }

  bool calls_own_function(const NodeProto& node) const {
    return std::ranges::any_of(file_.proto.functions(), [&](const ::onnx::FunctionProto& function) {
      return onnx::is_default_domain(function.domain()) && function.name() == node.op_type();
    });
  }

  bool is_constant(const Value& value) { return value.tensor && importer_.is_constant(value.tensor); }

  struct Imported {
    onnx::Operation operation;
    UOps results;
  };

  std::optional<Imported> imported(const Step& step) {
    if (!onnx::operators().contains(step.operation.type) || importer_.opset() > onnx::kNewestOpset)
      return std::nullopt;
    UOps inputs;
    for (const Value* input : step.inputs) {
      if (input != nullptr && !input->tensor) return std::nullopt;
      inputs.push_back(input != nullptr ? input->tensor : UOp());
    }
    NodeProto copy = *step.original;
    std::optional<onnx::Operation> operation = onnx::read_operation(copy, file_.path);
    std::optional<UOps> results = operation ? importer_.results_of(*operation, inputs) : std::nullopt;
    if (!operation || !results) return std::nullopt;
    return Imported{*std::move(operation), *std::move(results)};
  }

  bool import(Step& step) {
    const std::string type = step.operation.type;
    const auto varies = [&](const Value* input) { return input != nullptr && !is_constant(*input); };
    if (is_never_imported(type) ||
        (is_imported_only_to_fold(type) && std::ranges::any_of(step.inputs, varies)))
      return false;
    std::optional<Imported> node = imported(step);
    // In training, a Dropout draws random numbers.
    if (!node || (type == "Dropout" && node->results[0] != step.inputs[0]->tensor)) return false;
    step.operation = std::move(node->operation);
    for (size_t position = 0; position < step.outputs.size(); ++position) {
      if (step.outputs[position] != nullptr) step.outputs[position]->tensor = node->results[position];
    }
    return true;
  }

  void type_results(const Step& step) {
    const std::string& type = step.operation.type;
    const bool is_cheap = is_listed(type, {onnx::kResizeOperators, onnx::kSamplingOperators,
                                           onnx::kQuantizationOperators, onnx::kAttentionOperators});
    const std::optional<Imported> node = is_cheap ? imported(step) : std::nullopt;
    types_.type_results(step, node ? node->results : UOps());
  }

  /// Nodes that must give the same results get the same Params.
  void type_opaque(Step& step) {
    const ::onnx::OpSchema* schema = schema_of(*step.original, file_.proto);
    if (schema == nullptr || is_kept(step) ||
        schema->GetNodeDeterminism() != ::onnx::OpSchema::NodeDeterminism::Deterministic ||
        !names_captured(*step.original).empty())
      return type_results(step);
    NodeProto key;
    key.set_op_type(step.original->op_type());
    key.set_domain(step.original->domain());
    *key.mutable_attribute() = step.original->attribute();
    for (const Value* input : step.inputs)
      key.add_input(input == nullptr ? ""
                    : input->tensor  ? fmt::to_string(input->tensor.id())
                                     : "=" + input->name);
    for (const Value* output : step.outputs) key.add_output(output == nullptr ? "" : "wanted");
    const auto [first, is_new] = opaque_steps_.emplace(key.SerializeAsString(), &step);
    type_results(step);
    for (size_t position = 0; !is_new && position < step.outputs.size(); ++position) {
      if (step.outputs[position] != nullptr)
        step.outputs[position]->tensor = first->second->outputs[position]->tensor;
    }
  }

  const ModelFile& file_;
  NodeImporter& importer_;
  Network& network_;
  OpaqueTypes types_;
  std::unordered_map<std::string, Value*> by_name_;
  std::unordered_map<std::string, const Step*> opaque_steps_;
};

}  // namespace

void read_network(const ModelFile& file, const PromisedSizes& promised, NodeImporter& importer,
                  Network& network) {
  NetworkReader(file, promised, importer, network).read();
}

std::set<std::string> names_captured(const NodeProto& node) {
  std::set<std::string> captured;
  for_each_subgraph(node, [&](const GraphProto& graph) {
    std::set<std::string> own;
    for (const auto& input : graph.input()) own.insert(input.name());
    for (const auto& tensor : graph.initializer()) own.insert(tensor.name());
    const auto read = [&](const std::string& name) {
      if (!own.contains(name)) captured.insert(name);
    };
    for (const NodeProto& inner : graph.node()) {
      std::ranges::for_each(inner.input(), read);
      std::ranges::for_each(names_captured(inner), read);
      own.insert(inner.output().begin(), inner.output().end());
    }
    for (const auto& output : graph.output()) read(output.name());
  });
  return captured;
}

void for_each_subgraph(const NodeProto& node, const std::function<void(const GraphProto&)>& visit) {
  for (const ::onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.has_g()) visit(attribute.g());
    std::ranges::for_each(attribute.graphs(), visit);
  }
}

}  // namespace tenet::optimizer
