#include <algorithm>
#include <list>

#include "api/library/backends.h"
#include "api/library/promotion.h"
#include "front/context.h"
#include "front/onnx/import.h"

namespace tenet::api {
namespace {

class LoadedModel {
 public:
  LoadedModel(std::string name, onnx::Model model, Options options)
      : name_(std::move(name)), model_(std::move(model)), options_(std::move(options)) {
    if (inner(options_).backend != options_.backend) refuse("a Model cannot run on a registered Backend");
  }

  const onnx::Model& model() const { return model_; }

  NamedTensors run(const NamedTensors& given) {
    Inputs inputs;
    Types types;
    for (const auto& [name, x] : given) {
      const auto spec = std::ranges::find(model_.inputs, name, &InputSpec::name);
      const bool is_typed = spec != model_.inputs.end() && spec->dtype != tenet::DType::Void;
      types.emplace(name, type_of(inputs[name] = elements_of(is_typed ? adapted(x, outer(spec->dtype)) : x)));
    }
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

 private:
  static constexpr size_t kMostKept = 8;
  using Types = std::map<std::string, TensorType>;
  struct Entry {
    Types types;
    bool has_assumptions;
    std::unique_ptr<Executable> executable;
  };

  Entry compiled(Types types, const Inputs& inputs) const {
    Graph graph;
    std::vector<DataCheck> checks;
    const CompileOptions options = inner(options_);
    const UOp sink = in_context(name_, [&] {
      return onnx::import_model(graph, model_, {.inputs = inputs, .compiler = &options}, &checks);
    });
    return {std::move(types), std::ranges::any_of(checks, &DataCheck::is_assumption),
            compile_checked(sink, checks, options)};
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
  std::mutex mutex_;  ///< guards the list
  std::list<Entry> recent_;
};

LoadedModel& loaded(const std::shared_ptr<void>& model) { return *static_cast<LoadedModel*>(model.get()); }

}  // namespace

Model Model::load(const std::string& path, Options options) {
  return for_caller([&] {
    return Access::holding<Model>(
        std::make_shared<LoadedModel>(path, onnx::read_model(path), std::move(options)));
  });
}

Model Model::decode(std::string_view bytes, Options options) {
  return for_caller([&] {
    const std::string name = "the model";
    onnx::Model model = in_context(name, [&] { return onnx::decode_model(bytes); });
    return Access::holding<Model>(std::make_shared<LoadedModel>(name, std::move(model), std::move(options)));
  });
}

std::vector<std::string> Model::inputs() const {
  std::vector<std::string> names;
  for (const InputSpec& input : loaded(model_).model().inputs) {
    if (!input.optional) names.push_back(input.name);
  }
  return names;
}

std::vector<std::string> Model::outputs() const { return loaded(model_).model().outputs; }

NamedTensors Model::run(const NamedTensors& inputs) const {
  return for_caller([&] { return loaded(model_).run(inputs); });
}

}  // namespace tenet::api
