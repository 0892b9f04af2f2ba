#include <algorithm>
#include <atomic>

#include "api/library/backends.h"
#include "api/library/tensors/checks.h"
#include "api/library/tensors/trace.h"
#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/program/specialize.h"

namespace tenet::api {
namespace {

std::string argument_name(size_t position) { return fmt::format("argument {}", position); }

/// What a compilation takes from an argument.
struct Argument {
  TensorType type;
  bool is_weak;
  std::optional<std::pair<Op, Arg>> placement;  ///< the Shard or Copy that it ends in

  bool operator==(const Argument&) const = default;

  Tensor from(const Tensor& stand_in) const {
    if (!placement) return is_weak ? weakened(stand_in) : stand_in;
    return built(stand_in,
                 [&](UOp node) { return node.graph().make(placement->first, {node}, placement->second); });
  }
};

/// A program that gives the findings, and takes each state for a plain input.
UOp findings_alone(Graph& graph, std::span<const DataCheck> checks) {
  const UOp sink = graph.make(Op::Sink, findings_of(checks), numbered_results(checks.size()));
  return transform(sink, [&](UOp node, std::span<const UOp> sources) {
    return is_state(node) ? make_param(graph, node.arg_as<ParamArg>().name, type_of(node))
                          : node.with_sources(sources);
  });
}

/// The function at one list of argument types.
class Specialization : public std::enable_shared_from_this<Specialization> {
 public:
  explicit Specialization(std::vector<Argument> arguments) : arguments_(std::move(arguments)) {}

  const std::vector<Argument>& arguments() const { return arguments_; }
  bool is_compiled() const { return is_compiled_; }

  Tensors call(const Function& f, const Options& options, const Tensors& arguments, const SizeValues& sizes) {
    const std::scoped_lock lock(mutex_);
    if (!executable_) build(f, options);
    Inputs inputs;
    for (size_t i = 0; i < arguments.size(); ++i) inputs.emplace(argument_name(i), elements_of(arguments[i]));
    for (const auto& [name, value] : sizes) {
      if (std::ranges::count(variables_, name, &SizeVar::name) == 0)
        fail("the function has no size `{}`", name);
      inputs.emplace(name, size_entry(value));
    }
    for (const auto& [name, value] : bind_sizes(signature_, inputs)) inputs.emplace(name, size_entry(value));
    for (const auto& [cell, name, result, is_read] : states_) {
      if (is_read) inputs.emplace(name, cell->value ? elements_of(*cell->value) : cell->live);
    }
    if (checker_) enforce_all(checks_, checker_->run(inputs));
    for (const auto& [cell, name, result, is_read] : states_) {
      if (result && cell->writer.lock().get() == this) inputs.erase(name);
    }
    const std::vector<Array>& results = executable_->run(inputs);
    if (!checker_) enforce_all(checks_, results);
    for (const auto& [cell, name, result, is_read] : states_) {
      if (result) *cell = {cell->type, std::nullopt, results[*result], weak_from_this()};
    }
    Tensors outputs;
    for (size_t i = 0; i < results_; ++i) outputs.push_back(tensor_of(results[i].snapshot()));
    return outputs;
  }

 private:
  void build(const Function& f, const Options& asked) {
    const auto params_in = [&](Graph& graph) {
      UOps params;
      for (const Argument& argument : arguments_)
        params.push_back(make_param(graph, argument_name(params.size()), argument.type));
      return params;
    };
    const Function as_called = [&](Tensors stand_ins) {
      for (size_t i = 0; i < stand_ins.size(); ++i) stand_ins[i] = arguments_[i].from(stand_ins[i]);
      return f(stand_ins);
    };
    Graph graph;
    Trace traced = trace(graph, as_called, params_in(graph), numbered_results);
    const Options options = limited(asked, traced.math);
    const UOp whole = with_extra_results(traced.sink, findings_of(traced.checks));
    // States are updated in place, so a call that is to fail must do so before it touches them.
    const bool checks_first = !traced.checks.empty() && traced.sink.sources().size() > traced.results;
    checker_ = checks_first ? compile_for(findings_alone(graph, traced.checks), options) : nullptr;
    executable_ = compile_for(checks_first ? traced.sink : whole, options);
    checks_ = std::move(traced.checks);
    signature_ = signature_graph_.make(Op::Sink, params_in(signature_graph_), Names(arguments_.size()));
    variables_ = size_variables(whole);
    std::ranges::copy(size_variables(signature_), std::back_inserter(variables_));
    results_ = traced.results;
    states_ = std::move(traced.states);
    is_compiled_ = true;
  }

  std::vector<Argument> arguments_;
  std::atomic<bool> is_compiled_ = false;

  ForkSafeMutex mutex_;  ///< guards the rest
  std::unique_ptr<Executable> executable_;
  std::unique_ptr<Executable> checker_;  ///< without one, the findings are the last results of `executable_`
  std::vector<DataCheck> checks_;        ///< for their messages: their nodes are gone
  Graph signature_graph_;
  UOp signature_;  ///< the arguments, whose shapes give sizes their values even if they are not used
  std::vector<SizeVar> variables_;
  size_t results_ = 0;
  std::vector<Trace::Use> states_;
};

struct CompiledFunction {
  Function f;
  Options options;
  std::vector<Shape> shapes;
  std::mutex mutex;  ///< guards the list
  std::vector<std::shared_ptr<Specialization>> specializations;

  /// It takes the placement off each argument that has one.
  std::shared_ptr<Specialization> for_arguments(Tensors& arguments) {
    if (arguments.size() < shapes.size())
      refuse("the function was given shapes for {} arguments, and is called with {}", shapes.size(),
             arguments.size());
    std::vector<Argument> kinds;
    for (Tensor& x : arguments) {
      const LazyPointer node = Access::node(x);
      const size_t position = kinds.size();
      Argument& kind = kinds.emplace_back(node->type(), node->is_weak());
      if (position < shapes.size())
        kind.type = TensorType::of_sizes(kind.type.dtype, inner(shapes[position]));
      if (kind.type.sizes.empty() && kind.type != node->type())
        refuse("argument {} must be {}, not {}", position, kind.type, node->type());
      if (const auto [op, arg, sources, checks, callees] = node->definition();
          op == Op::Shard || op == Op::Copy) {
        kind.placement.emplace(op, arg);
        x = Access::tensor(sources[0]);
      }
    }
    const std::scoped_lock lock(mutex);
    const auto known = std::ranges::find(specializations, kinds, &Specialization::arguments);
    return known != specializations.end()
               ? *known
               : specializations.emplace_back(std::make_shared<Specialization>(kinds));
  }
};

}  // namespace

Compiled compile(Function f, Options options, std::vector<Shape> shapes) {
  if (!f) refuse("there is no function to compile");
  return Access::holding<Compiled>(
      std::make_shared<CompiledFunction>(std::move(f), std::move(options), std::move(shapes)));
}

Tensors Compiled::operator()(const Tensors& arguments, const SizeValues& sizes) const {
  CompiledFunction& function = *std::static_pointer_cast<CompiledFunction>(held_);
  // Within another transform it is part of that one's program.
  if (is_tracing() || is_differentiating() || std::ranges::any_of(arguments, &Tensor::carries_gradient)) {
    if (!sizes.empty())
      refuse("sizes get their values from the outermost call, and not within `compile` or `grad`");
    const MathLimit limit(promise_of(function.options));
    return function.f(arguments);
  }
  return for_caller([&] {
    Tensors plain = arguments;
    const std::shared_ptr<Specialization> chosen = function.for_arguments(plain);
    eval(plain, function.options);
    return chosen->call(function.f, function.options, plain, sizes);
  });
}

size_t Compiled::compilations() const {
  CompiledFunction& function = *std::static_pointer_cast<CompiledFunction>(held_);
  return for_caller([&] {
    const std::scoped_lock lock(function.mutex);
    return std::ranges::count_if(function.specializations, &Specialization::is_compiled);
  });
}

}  // namespace tenet::api
