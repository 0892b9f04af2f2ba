#include <algorithm>

#include "api/library/tensors/inlining.h"
#include "api/library/tensors/promotion.h"
#include "api/library/tensors/trace.h"
#include "api/library/toolkit/program.h"
#include "api/library/toolkit/source.h"
#include "backends/driver/backend.h"
#include "front/models/compilations.h"
#include "front/onnx/import.h"
#include "ir/program/random_key.h"
#include "support/error_context.h"
#include "support/file_ending.h"

namespace tenet::api {
namespace {

struct LoadedModel {
  virtual ~LoadedModel() = default;
  virtual NamedTensors run(const NamedTensors& given) = 0;
  virtual size_t compilations() = 0;

  Names input_names;
  Names output_names;
};

class OnnxModel final : public LoadedModel {
 public:
  OnnxModel(const Source& source, Options options, ModelOptions model_options)
      : name_(source_name(source)),
        model_(std::holds_alternative<std::string>(source) && is_onnx(source) && options.backend != kEvaluator
                   ? onnx::map_model(std::get<std::string>(source))
                   : read_onnx(source)),
        options_(std::move(options)),
        model_options_(std::move(model_options)),
        compilations_(model_.inputs, first_bindings(), inner(options_),
                      std::bind_front(&OnnxModel::imported, this)) {
    if (inner(options_).backend != options_.backend)
      refuse("an ONNX model cannot run on a registered Backend");
    for (const InputSpec& input : model_.inputs) {
      if (!input.optional) input_names.push_back(input.name);
    }
    output_names = model_.outputs;
  }

  NamedTensors run(const NamedTensors& given) override {
    NamedTensors arguments = given;
    for (auto& [name, x] : arguments) {
      const auto spec = std::ranges::find(model_.inputs, name, &InputSpec::name);
      if (spec != model_.inputs.end() && spec->dtype != tenet::DType::Void)
        x = adapted(x, outer(spec->dtype));
    }
    // A compiled function draws its own random key for each call.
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

  size_t compilations() override {
    const std::scoped_lock lock(mutex_);
    return compilations_.count();
  }

 private:
  Bindings first_bindings() const {
    Bindings bindings = bindings_of(model_options_.dims);
    bindings.control = model_options_.quantize ? ControlFlow::Scans : ControlFlow::Always;
    return bindings;
  }

  TensorProgram imported(Graph& graph, Bindings bindings) const {
    for (const auto& [path, file] : model_.mapped_files) {
      if (file->has_changed())
        fail(
            "{}: it has been written to since it was loaded, and the model needs its weights again; load it "
            "anew",
            path);
    }
    const CompileOptions options = inner(options_);
    bindings.compiler = &options;
    TensorProgram program = in_context(name_, [&] { return onnx::import_model(graph, model_, bindings); });
    if (model_options_.quantize) quantize(program, options);
    return program;
  }

  /// The importer may read the elements of each argument that is not hidden.
  NamedTensors traced(const NamedTensors& arguments, bool (LazyNode::*is_hidden)() const) const {
    Bindings bindings = bindings_of(model_options_.dims);
    bindings.ranges.clear();  // the sizes are those of the transform
    bindings.control = ControlFlow::Scans;
    for (const auto& [name, x] : arguments) {
      const LazyPointer node = Access::node(x);
      if (std::invoke(is_hidden, node) || !node->type().sizes.empty()) {
        bindings.types.emplace(name, node->type());
      } else {
        bindings.inputs.emplace(name, elements_of(x));
      }
    }
    Graph graph;
    TensorProgram program = imported(graph, std::move(bindings));
    // Assumptions are about arguments that the importer read, which are constants here.
    std::erase_if(program.checks, std::mem_fn(&DataCheck::is_assumption));
    return inlined(program.sink, program.checks, arguments, options_);
  }

  NamedTensors computed(const NamedTensors& arguments) {
    Inputs inputs;
    for (const auto& [name, x] : arguments) inputs.emplace(name, elements_of(x));
    const std::scoped_lock lock(mutex_);
    return named_copies(model_.outputs, compilations_.run(inputs));
  }

  std::string name_;
  onnx::Model model_;
  Options options_;
  ModelOptions model_options_;
  ForkSafeMutex mutex_;  ///< runs take turns
  Compilations compilations_;
};

/// Its states are States, so that a compiled function which calls it carries them on.
class ProgramModel final : public LoadedModel {
 public:
  ProgramModel(const Program& program, Options options) : runner_(program, std::move(options)) {
    for (const auto& [name, first] : runner_.first_states()) states_.emplace(name, State(first));
    for (const Port& port : program.inputs()) input_names.push_back(port.name);
    for (const Port& port : program.outputs()) output_names.push_back(port.name);
  }

  NamedTensors run(const NamedTensors& given) override {
    const std::scoped_lock lock(mutex_);
    NamedTensors arguments = given;
    for (const auto& [name, state] : states_) arguments.try_emplace(name, state.get());
    NamedTensors outputs = runner_.run(arguments);
    for (const auto& [name, state] : states_) state.set(outputs.at(name));
    return outputs;
  }

  size_t compilations() override {
    const std::scoped_lock lock(mutex_);
    return runner_.is_compiled() ? 1 : 0;
  }

 private:
  ForkSafeMutex mutex_;  ///< guards the rest
  ProgramRunner runner_;
  std::map<std::string, State> states_;
};

Model model_of(std::shared_ptr<LoadedModel> model) { return Access::holding<Model>(std::move(model)); }

LoadedModel& loaded(const std::shared_ptr<void>& model) { return *static_cast<LoadedModel*>(model.get()); }

}  // namespace

Model Model::load(const Source& source, Options options, const ModelOptions& model_options) {
  return for_caller([&] {
    const auto* path = std::get_if<std::string>(&source);
    if (path != nullptr ? !has_ending(*path, ".tenet") : is_onnx(source))
      return model_of(std::make_shared<OnnxModel>(source, std::move(options), model_options));
    const Binding none{.use = Binding::Use::Compile};
    const Program program = BoundModel::load(source, none, options, model_options).program();
    return model_of(std::make_shared<ProgramModel>(program, std::move(options)));
  });
}

Model Model::decode(std::string_view bytes, Options options) {
  return load(OnnxBytes{bytes}, std::move(options));
}

std::vector<std::string> Model::inputs() const { return loaded(held_).input_names; }
std::vector<std::string> Model::outputs() const { return loaded(held_).output_names; }

size_t Model::compilations() const { return loaded(held_).compilations(); }

NamedTensors Model::run(const NamedTensors& inputs) const {
  return for_caller([&] { return loaded(held_).run(inputs); });
}

}  // namespace tenet::api
