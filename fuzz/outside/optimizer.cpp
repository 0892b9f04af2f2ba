#include "fuzz/outside/optimizer.h"

#include <algorithm>

#include "front/models/load.h"
#include "front/onnx/import.h"
#include "front/onnx/specification.h"
#include "fuzz/models/model_case.h"
#include "ir/eval/compare.h"
#include "ir/eval/evaluator.h"
#include "verify/equiv/equiv.h"

namespace tenet::fuzz {
namespace {

/// Most proofs take a hundredth of this.
constexpr double kSecondsToDecide = 1;

ComparedProgram compared(Graph& graph, const onnx::Model& model, const Inputs& inputs) {
  Bindings bindings{.shapes_suffice = true, .keeps_defaults = true};
  for (const InputSpec& input : model.inputs) {
    if (inputs.contains(input.name)) bindings.inputs.insert(*inputs.find(input.name));
  }
  return {bind_model(graph, model, bindings)};
}

bool is_specified_on(const onnx::Model& model, const Inputs& inputs) {
  try {
    node_values(model, inputs);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

bool is_beyond(double tolerance, const Difference& difference, UOp first, UOp second) {
  if (!difference.element) return true;
  const auto result_of = [&](UOp sink) {
    const Names& names = sink.arg_as<Names>();
    return evaluate_tensor(sink[std::ranges::find(names, difference.output) - names.begin()],
                           difference.inputs);
  };
  const Array right = result_of(first);
  return compare(result_of(second), right, is_float(right.dtype()) ? tolerance : 0).mismatch.has_value();
}

}  // namespace

std::optional<Fault> optimizer_fault(const Case& sample, const std::string& optimized, double tolerance,
                                     ElementCounts* counts, Inputs* witness) {
  Graph graph;
  const ComparedProgram first = compared(graph, *sample.model, sample.inputs);
  ComparedProgram second;
  Equivalence found;
  try {
    onnx::Model model = onnx::decode_model(optimized);
    // An optimiser may list its constants as inputs, which no run here gives.
    std::erase_if(model.inputs, [](const InputSpec& input) { return input.optional; });
    if (const Names lacking = onnx::unsupported_features(model); !lacking.empty()) throw Declined(lacking[0]);
    // ONNX's checker knows only its own operators.
    if (std::ranges::all_of(model.nodes, [&](const onnx::Operation& node) {
          return onnx::signature_of(node.type, model.opset) != nullptr;
        }))
      onnx::check_against_specification(optimized);
    second = compared(graph, model, sample.inputs);
    found = decide_equivalence(first, second,
                               {granted_by(MathMode::Fast), kSecondsToDecide, false, sample.inputs});
  } catch (const InputError& error) {
    return Fault{FaultKind::Error, fmt::format("the optimised model is not valid: {}", error.what())};
  }
  const auto refuted = std::ranges::find(found.outputs, Verdict::Refuted, &OutputVerdict::verdict);
  if (found.difference && is_specified_on(*sample.model, found.difference->inputs) &&
      is_beyond(tolerance, *found.difference, first.program.sink, second.program.sink)) {
    if (witness != nullptr) *witness = found.difference->inputs;
    return Fault{FaultKind::Mismatch, fmt::format("{}: {}", refuted->name, refuted->detail)};
  }
  for (size_t position = 0; counts != nullptr && position < found.outputs.size(); ++position) {
    const int64_t size = element_count(first.program.sink[position].shape());
    found.outputs[position].verdict == Verdict::Proved ? counts->add(size, 0) : counts->add(0, size);
  }
  return std::nullopt;
}

}  // namespace tenet::fuzz
