#include <algorithm>
#include <atomic>

#include "api/library/backends.h"
#include "api/library/trace.h"
#include "ir/specialize.h"
#include "ir/symbolic.h"

namespace tenet::api {
namespace {

std::string argument_name(size_t position) { return fmt::format("argument {}", position); }

/// The function at one list of argument types.
class Specialization : public std::enable_shared_from_this<Specialization> {
 public:
  explicit Specialization(std::vector<TensorType> types) : types_(std::move(types)) {}

  const std::vector<TensorType>& types() const { return types_; }
  bool is_compiled() const { return is_compiled_; }

  Tensors call(const Function& f, const Options& options, const Tensors& arguments, const SizeValues& sizes) {
    const std::scoped_lock lock(mutex_);
    if (!executable_) build(f, options);
    Inputs inputs;
    for (size_t i = 0; i < arguments.size(); ++i) inputs.emplace(argument_name(i), elements_of(arguments[i]));
    for (const auto& [name, value] : sizes) inputs.emplace(name, size_entry(value));
    for (const auto& [name, value] : bind_sizes(signature_, inputs)) inputs.emplace(name, size_entry(value));
    for (const auto& [cell, name, result, is_read] : states_) {
      if (!is_read || (result && cell->writer.lock().get() == this)) continue;
      inputs.emplace(name, cell->value ? elements_of(*cell->value) : cell->live);
    }
    const std::vector<Array>& results = executable_->run(inputs);
    for (const auto& [cell, name, result, is_read] : states_) {
      if (result) *cell = {cell->type, std::nullopt, results[*result], weak_from_this()};
    }
    Tensors outputs;
    for (size_t i = 0; i < results_; ++i) outputs.push_back(tensor_of(results[i].clone()));
    return outputs;
  }

 private:
  void build(const Function& f, const Options& options) {
    const auto params_in = [&](Graph& graph) {
      UOps params;
      for (const auto& [dtype, shape, sizes] : types_)
        params.push_back(
            graph.make(Op::Param, {}, ParamArg{argument_name(params.size()), dtype, shape, sizes}));
      return params;
    };
    Graph graph;
    Trace traced = trace(graph, f, params_in(graph), [](size_t count) {
      Names names;
      while (names.size() < count) names.push_back(fmt::format("result {}", names.size()));
      return names;
    });
    executable_ = compile_for(traced.sink, options);
    signature_ = signature_graph_.make(Op::Sink, params_in(signature_graph_), Names(types_.size()));
    results_ = traced.results;
    states_ = std::move(traced.states);
    is_compiled_ = true;
  }

  std::vector<TensorType> types_;
  std::atomic<bool> is_compiled_ = false;

  std::mutex mutex_;  ///< guards the rest
  std::unique_ptr<Executable> executable_;
  Graph signature_graph_;
  UOp signature_;  ///< the arguments, whose shapes give sizes their values even if they are not used
  size_t results_ = 0;
  std::vector<Trace::Use> states_;
};

struct CompiledFunction {
  Function f;
  Options options;
  std::vector<Shape> shapes;
  std::mutex mutex;  ///< guards the list
  std::vector<std::shared_ptr<Specialization>> specializations;

  std::shared_ptr<Specialization> for_arguments(const Tensors& arguments) {
    if (arguments.size() < shapes.size())
      refuse("the function was given shapes for {} arguments, and is called with {}", shapes.size(),
             arguments.size());
    std::vector<TensorType> types;
    for (const Tensor& x : arguments) {
      const TensorType& given = Access::node(x)->type();
      const size_t position = types.size();
      const TensorType& type = types.emplace_back(
          position < shapes.size() ? TensorType::of_sizes(given.dtype, inner(shapes[position])) : given);
      if (type.sizes.empty() && type != given)
        refuse("argument {} must be {}, not {}", position, type, given);
    }
    const std::scoped_lock lock(mutex);
    const auto known = std::ranges::find(specializations, types, &Specialization::types);
    return known != specializations.end()
               ? *known
               : specializations.emplace_back(std::make_shared<Specialization>(types));
  }
};

}  // namespace

Compiled compile(Function f, Options options, std::vector<Shape> shapes) {
  if (!f) refuse("there is no function to compile");
  return Access::holding<Compiled>(
      std::make_shared<CompiledFunction>(std::move(f), std::move(options), std::move(shapes)));
}

Tensors Compiled::operator()(const Tensors& arguments, const SizeValues& sizes) const {
  CompiledFunction& function = *std::static_pointer_cast<CompiledFunction>(function_);
  // Within another transform it is part of that one's program.
  if (is_tracing() || is_differentiating()) {
    if (!sizes.empty())
      refuse("sizes get their values from the outermost call, and not within `compile` or `grad`");
    return function.f(arguments);
  }
  eval(arguments, function.options);
  return for_caller([&] {
    return function.for_arguments(arguments)->call(function.f, function.options, arguments, sizes);
  });
}

size_t Compiled::compilations() const {
  CompiledFunction& function = *std::static_pointer_cast<CompiledFunction>(function_);
  const std::scoped_lock lock(function.mutex);
  return std::ranges::count_if(function.specializations, &Specialization::is_compiled);
}

}  // namespace tenet::api
