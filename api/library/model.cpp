#include <algorithm>
#include <list>

#include "api/library/inlining.h"
#include "api/library/program.h"
#include "api/library/promotion.h"
#include "api/library/trace.h"
#include "front/context.h"
#include "front/file_ending.h"
#include "front/onnx/import.h"
#include "ir/random_key.h"

namespace tenet::api {
namespace {

class LoadedModel {
 public:
  virtual ~LoadedModel() = default;

  virtual Names inputs() const = 0;
  virtual Names outputs() const = 0;
  virtual NamedTensors run(const NamedTensors& given) = 0;
};

class OnnxModel final : public LoadedModel {
 public:
  OnnxModel(std::string name, onnx::Model model, Options options)
      : name_(std::move(name)), model_(std::move(model)), options_(std::move(options)) {
    if (inner(options_).backend != options_.backend)
      refuse("an ONNX model cannot run on a registered Backend");
  }

  Names inputs() const override {
    Names names;
    for (const InputSpec& input : model_.inputs) {
      if (!input.optional) names.push_back(input.name);
    }
    return names;
  }

  Names outputs() const override { return model_.outputs; }

  NamedTensors run(const NamedTensors& given) override {
    NamedTensors arguments = given;
    for (auto& [name, x] : arguments) {
      const auto spec = std::ranges::find(model_.inputs, name, &InputSpec::name);
      if (spec != model_.inputs.end() && spec->dtype != tenet::DType::Void)
        x = adapted(x, outer(spec->dtype));
    }
    // A compiled function draws its own for each call.
    if (!is_tracing()) arguments.try_emplace(std::string(kRandomKey), tensor_of(new_random_key()));
    if (!is_tracing() && !any_traced(arguments)) return computed(arguments);
    try {
      return traced(arguments, &LazyNode::is_traced);
    } catch (const tenet::InputError&) {
      // A value that is being differentiated may decide a shape or a number of steps.
      if (!is_differentiating()) throw;
      return traced(arguments, &LazyNode::is_abstract);
    }
  }

 private:
  static constexpr size_t kMostKept = 8;
  using Types = std::map<std::string, TensorType>;
  struct Entry {
    Types types;
    bool has_assumptions;
    std::unique_ptr<Executable> executable;
  };

  UOp imported(Graph& graph, Bindings bindings, std::vector<DataCheck>& checks) const {
    const CompileOptions options = inner(options_);
    bindings.compiler = &options;
    return in_context(name_, [&] { return onnx::import_model(graph, model_, bindings, &checks); });
  }

  /// The importer may read the elements of each argument that is not hidden.
  NamedTensors traced(const NamedTensors& arguments, bool (LazyNode::*is_hidden)() const) const {
    Bindings bindings;
    for (const auto& [name, x] : arguments) {
      const LazyPointer node = Access::node(x);
      if (std::invoke(is_hidden, node) || !node->type().sizes.empty()) {
        bindings.types.emplace(name, node->type());
      } else {
        bindings.inputs.emplace(name, elements_of(x));
      }
    }
    Graph graph;
    std::vector<DataCheck> checks;
    const UOp sink = imported(graph, std::move(bindings), checks);
    // What was read cannot change.
    std::erase_if(checks, std::mem_fn(&DataCheck::is_assumption));
    return inlined(sink, checks, arguments, options_);
  }

  NamedTensors computed(const NamedTensors& arguments) {
    Inputs inputs;
    Types types;
    for (const auto& [name, x] : arguments) types.emplace(name, type_of(inputs[name] = elements_of(x)));
    const std::scoped_lock lock(mutex_);
    if (const auto known = std::ranges::find(recent_, types, &Entry::types); known != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, known);
      try {
        return named(known->executable->run(inputs));
      } catch (const tenet::InputError&) {
        // It may have been built for the values of an input that decides a shape.
        if (!known->has_assumptions) throw;
        recent_.pop_front();
      }
    }
    recent_.push_front(compiled(std::move(types), inputs));
    if (recent_.size() > kMostKept) recent_.pop_back();
    return named(recent_.front().executable->run(inputs));
  }

  Entry compiled(Types types, const Inputs& inputs) const {
    Graph graph;
    std::vector<DataCheck> checks;
    const UOp sink = imported(graph, {.inputs = inputs}, checks);
    return {std::move(types), std::ranges::any_of(checks, &DataCheck::is_assumption),
            compile_checked(sink, checks, inner(options_))};
  }

  NamedTensors named(std::span<const Array> results) const {
    NamedTensors outputs;
    for (size_t i = 0; i < results.size(); ++i)
      outputs.emplace(model_.outputs[i], tensor_of(results[i].clone()));
    return outputs;
  }

  std::string name_;
  onnx::Model model_;
  Options options_;
  ForkSafeMutex mutex_;  ///< guards the list
  std::list<Entry> recent_;
};

/// Its states are States, so that a compiled function which calls it carries them on.
class ProgramModel final : public LoadedModel {
 public:
  ProgramModel(Program program, Options options)
      : program_(std::move(program)), runner_(program_, std::move(options)) {
    for (const auto& [name, first] : runner_.first_states()) states_.emplace(name, State(first));
  }

  Names inputs() const override { return names_of(program_.inputs()); }
  Names outputs() const override { return names_of(program_.outputs()); }

  NamedTensors run(const NamedTensors& given) override {
    const std::scoped_lock lock(mutex_);
    NamedTensors arguments = given;
    for (const auto& [name, state] : states_) arguments.try_emplace(name, state.get());
    NamedTensors outputs = runner_.run(arguments);
    for (const auto& [name, state] : states_) state.set(outputs.at(name));
    return outputs;
  }

 private:
  static Names names_of(const std::vector<Port>& ports) {
    Names names;
    for (const Port& port : ports) names.push_back(port.name);
    return names;
  }

  Program program_;
  ForkSafeMutex mutex_;  ///< guards the rest
  ProgramRunner runner_;
  std::map<std::string, State> states_;
};

Model model_of(std::shared_ptr<LoadedModel> model) { return Access::holding<Model>(std::move(model)); }

LoadedModel& loaded(const std::shared_ptr<void>& model) { return *static_cast<LoadedModel*>(model.get()); }

}  // namespace

Model Model::load(const std::string& path, Options options) {
  return for_caller([&] {
    if (has_ending(path, ".tenet"))
      return model_of(std::make_shared<ProgramModel>(Program::load(path), std::move(options)));
    return model_of(std::make_shared<OnnxModel>(path, onnx::read_model(path), std::move(options)));
  });
}

Model Model::decode(std::string_view bytes, Options options) {
  return for_caller([&] {
    const std::string name = "the model";
    onnx::Model model = in_context(name, [&] { return onnx::decode_model(bytes); });
    return model_of(std::make_shared<OnnxModel>(name, std::move(model), std::move(options)));
  });
}

std::vector<std::string> Model::inputs() const { return loaded(model_).inputs(); }
std::vector<std::string> Model::outputs() const { return loaded(model_).outputs(); }

NamedTensors Model::run(const NamedTensors& inputs) const {
  return for_caller([&] { return loaded(model_).run(inputs); });
}

}  // namespace tenet::api
