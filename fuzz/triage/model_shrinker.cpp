#include "fuzz/triage/model_shrinker.h"

#include <algorithm>
#include <cmath>

#include "fuzz/models/model_case.h"
#include "ir/core/build.h"
#include "ir/eval/evaluator.h"

namespace tenet::fuzz {
namespace {

constexpr int kMostModelTrials = 200;
constexpr size_t kLettersOfReason = 16;

Array first_part(const Array& array, size_t axis, int64_t size) {
  Graph graph;
  Shape sizes = array.shape();
  sizes[axis] = size;
  return evaluate_tensor(
      graph.make(Op::Shrink, {graph.make(Op::Data, {}, array)}, ShrinkArg{Ints(sizes.size()), sizes}));
}

Array rounded_to_quarters(const Array& array) {
  Array rounded = array.clone();
  for (int64_t position = 0; position < array.size() && is_float(array.dtype()); ++position)
    rounded.set(position,
                Scalar::from_double(array.dtype(), std::round(array.at(position).as_double() * 4) / 4));
  return rounded;
}

/// A model with less in it can fail for another reason. Messages end with theirs, after any names and paths.
bool is_alike(const Fault& a, const Fault& b) {
  const auto reason = [](std::string message) {
    std::erase_if(message, [](unsigned char letter) { return std::isalpha(letter) == 0; });
    return message.substr(message.size() - std::min(message.size(), kLettersOfReason));
  };
  return a.kind == b.kind && (a.kind != FaultKind::Error || reason(a.message) == reason(b.message));
}

class ModelShrinker {
 public:
  ModelShrinker(FailingCase failing, const Trials& trials) : best_(std::move(failing)), trials_(trials) {}

  FailingCase run() && {
    while (take_one_output() || cut_a_tensor() || bypass_a_node() || drop_a_detail() || shrink_an_axis()) {
    }
    round_values();
    return std::move(best_);
  }

 private:
  struct Candidate {
    onnx::Model model;
    Inputs inputs;
  };

  Candidate current() const { return {*best_.sample.model, best_.sample.inputs}; }

  bool keep_if_it_fails(const Candidate& candidate) {
    if (trials_left_ <= 0) return false;
    Case sample;
    try {
      sample = model_case(best_.sample.sink.graph(), candidate.model, candidate.inputs);
    } catch (const InputError&) {
      return false;
    }
    --trials_left_;
    const std::optional<Fault> fault = trials_.run_safely(sample, trials_.subject().timeout);
    if (!fault || !is_alike(*fault, best_.fault)) return false;
    best_ = {sample, *fault};
    return true;
  }

  /// The earliest first, since that leaves the fewest nodes.
  bool take_one_output() {
    const Candidate whole = current();
    const Names& outputs = whole.model.outputs;
    const auto with_outputs = [&](Names names) {
      Candidate candidate = whole;
      candidate.model.outputs = std::move(names);
      return keep_if_it_fails(candidate);
    };
    for (const onnx::Operation& node : whole.model.nodes) {
      for (const std::string& name : node.outputs) {
        const bool is_fewer = outputs.size() > 1 || &node != &whole.model.nodes.back();
        if (is_fewer && with_outputs({name})) return true;
      }
    }
    return outputs.size() > 2 && std::ranges::any_of(outputs, [&](const std::string& name) {
             Names others = outputs;
             std::erase(others, name);
             return with_outputs(others);
           });
  }

  /// Puts a node's results in as inputs, or else as constants.
  bool cut_a_tensor() {
    const Candidate whole = current();
    const NamedArrays values = node_values(whole.model, whole.inputs);
    for (size_t position = whole.model.nodes.size() - 1; position-- > 0;) {
      for (const bool is_stored : {false, true}) {
        Candidate candidate = whole;
        for (const std::string& name : whole.model.nodes[position].outputs) {
          std::erase(candidate.model.outputs, name);
          if (is_stored) candidate.model.initializers[name] = values.at(name);
          if (!is_stored)
            candidate.model.inputs.push_back(fixed_spec(name, candidate.inputs[name] = values.at(name)));
        }
        candidate.model.nodes.erase(candidate.model.nodes.begin() + static_cast<int64_t>(position));
        if (keep_if_it_fails(candidate)) return true;
      }
    }
    return false;
  }

  bool bypass_a_node() {
    const Candidate whole = current();
    return std::ranges::any_of(whole.model.nodes, [&](const onnx::Operation& node) {
      if (node.inputs.empty() || std::ranges::count(whole.model.outputs, node.outputs[0]) != 0) return false;
      Candidate candidate = whole;
      bool is_read = false;
      for (onnx::Operation& user : candidate.model.nodes) {
        is_read |= std::ranges::count(user.inputs, node.outputs[0]) != 0;
        std::ranges::replace(user.inputs, node.outputs[0], node.inputs[0]);
      }
      return is_read && keep_if_it_fails(candidate);
    });
  }

  /// The open axes, an attribute or a last input.
  bool drop_a_detail() {
    const Candidate whole = current();
    Candidate fixed = whole;
    for (InputSpec& input : fixed.model.inputs) input = fixed_spec(input.name, fixed.inputs.at(input.name));
    if (!std::ranges::equal(fixed.model.inputs, whole.model.inputs, {}, &InputSpec::shape,
                            &InputSpec::shape) &&
        keep_if_it_fails(fixed))
      return true;
    for (size_t position = 0; position < whole.model.nodes.size(); ++position) {
      for (const auto& [name, value] : whole.model.nodes[position].attributes) {
        if (name == "hidden_size") continue;  // optional in the schema, but few tools do without it
        Candidate candidate = whole;
        candidate.model.nodes[position].attributes.erase(name);
        if (keep_if_it_fails(candidate)) return true;
      }
      Candidate candidate = whole;
      Names& inputs = candidate.model.nodes[position].inputs;
      if (inputs.size() < 2) continue;
      inputs.pop_back();
      while (!inputs.empty() && inputs.back().empty()) inputs.pop_back();
      if (keep_if_it_fails(candidate)) return true;
    }
    return false;
  }

  /// Cuts every axis of one size short at once, in the inputs and the stored floats, so that they still fit.
  bool shrink_an_axis() {
    const Candidate whole = current();
    std::set<int64_t, std::greater<>> sizes;
    for (const InputSpec& input : whole.model.inputs)
      std::ranges::copy(whole.inputs.at(input.name).shape(), std::inserter(sizes, sizes.end()));
    sizes.erase(1);
    for (const int64_t size : sizes) {
      for (const int64_t less : std::set<int64_t>{1, (size + 1) / 2}) {
        const auto cut = [&](Array& array) {
          for (size_t axis = 0; axis < array.shape().size(); ++axis) {
            if (array.shape()[axis] == size) array = first_part(array, axis, less);
          }
        };
        Candidate candidate = whole;
        for (InputSpec& input : candidate.model.inputs) {
          cut(candidate.inputs.at(input.name));
          std::ranges::replace(input.shape.value(), Dimension(size), Dimension(less));
        }
        for (auto& [name, array] : candidate.model.initializers) {
          if (is_float(array.dtype())) cut(array);
        }
        if (keep_if_it_fails(candidate)) return true;
      }
    }
    return false;
  }

  void round_values() {
    Candidate candidate = current();
    for (auto& [name, array] : candidate.inputs) array = rounded_to_quarters(array);
    keep_if_it_fails(candidate);
  }

  FailingCase best_;
  const Trials& trials_;
  int trials_left_ = kMostModelTrials;
};

}  // namespace

FailingCase shrink_model(const FailingCase& failing, const Trials& trials) {
  return ModelShrinker(failing, trials).run();
}

}  // namespace tenet::fuzz
