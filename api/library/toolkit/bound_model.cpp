#include "api/library/toolkit/bound_model.h"

#include <algorithm>

#include "api/library/tensors/lazy.h"
#include "api/library/toolkit/program.h"
#include "api/library/toolkit/validator.h"
#include "backends/c/standalone.h"
#include "backends/driver/program.h"
#include "front/transforms/gradient.h"
#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "ir/text/dot.h"
#include "support/error_context.h"
#include "support/stopwatch.h"

namespace tenet::api {
namespace {

/// An ONNX default is a weight and gets no gradient, whether or not it is kept as an input.
Names inputs_but_weights(const TensorProgram& program, const NamedTensors& given) {
  const UOps used = find_all(program.sink, Op::Param);
  Names names;
  for (const DeclaredInput& input : program.inputs) {
    if (is_float(input.param.dtype()) && std::ranges::count(used, input.param) != 0 &&
        (!input.default_value || given.contains(input.name())))
      names.push_back(input.name());
  }
  return names;
}

/// Declares the cotangents that `with_vjp` takes, in the order of the outputs, even those that it ignores.
void declare_cotangents(TensorProgram& program) {
  const Names& outputs = program.sink.arg_as<Names>();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!is_float(program.sink[i].dtype())) continue;
    std::string name = outputs[i] + ".cotangent";
    while (std::ranges::count(outputs, name) > 0 ||
           std::ranges::count(program.inputs, name, &DeclaredInput::name) > 0)
      name += ".cotangent";
    program.inputs.push_back({make_param(program.sink.graph(), name, type_of(program.sink[i]))});
  }
}

void add_gradients(TensorProgram& program, const Binding& binding, bool has_weights) {
  const auto& [of, by, takes_cotangents] = *binding.gradients;
  const Names inputs = by.empty() && has_weights ? inputs_but_weights(program, binding.inputs) : by;
  if (takes_cotangents) declare_cotangents(program);
  program.sink = takes_cotangents ? with_vjp(program.sink, inputs) : with_gradients(program.sink, of, inputs);
  follow_origins(program.origins, with_derivatives_known);
}

/// The program with its gradients. It completes `bindings`, as `bind_program` does.
TensorProgram load_source(Graph& graph, const Source& source, const Binding& binding, Bindings& bindings) {
  const RandomInputs seeded{binding.random_seed.value_or(0), [&](const std::string& size, int64_t value) {
                              tell(binding.on_assumed, size, value);
                            }};
  const RandomInputs* random = binding.random_seed ? &seeded : nullptr;
  const std::optional<onnx::Model> model = is_onnx(source) ? std::optional(read_onnx(source)) : std::nullopt;
  TensorProgram program = model ? TensorProgram() : read_program(graph, source);
  const auto bind = [&] {
    program = model ? bind_model(graph, *model, bindings, random) : bind_program(program, bindings, random);
    if (binding.gradients) add_gradients(program, binding, model.has_value());
  };
  in_context(source_name(source), [&] {
    try {
      bind();
    } catch (const NoDerivative&) {
      // It may have one once its loops and sizes are worked out for the given inputs.
      if (!model || std::exchange(bindings.control, ControlFlow::Scans) <= ControlFlow::Scans) throw;
      bind();
    }
  });
  return program;
}

}  // namespace

BoundModel BoundModel::load(const Source& source, const Binding& binding, const Options& options,
                            const ModelOptions& model_options) {
  return for_caller([&] {
    const auto state = std::make_shared<BoundState>();
    if (const auto* written = std::get_if<Program>(&source)) state->math_limit = math_of(*written);
    state->options = limited(options, state->math_limit);
    state->compile = inner(state->options);
    Bindings& bindings = state->bindings = bindings_of(model_options.dims);
    for (const auto& [name, x] : binding.inputs) bindings.inputs.emplace(name, elements_of(x));
    if (binding.only_input) bindings.unnamed = elements_of(*binding.only_input);
    bindings.compiler = &state->compile;
    bindings.narrowing = Narrowing::Needed;
    bindings.control = model_options.quantize                ? ControlFlow::Scans
                       : binding.use == Binding::Use::Export ? ControlFlow::Always
                                                             : ControlFlow::Needed;
    bindings.shapes_suffice = binding.use != Binding::Use::Run;
    // Only a constant can be quantised.
    bindings.keeps_defaults = binding.use == Binding::Use::Export && !model_options.quantize;

    Stopwatch watch;
    TensorProgram& program = state->program = load_source(*state->graph, source, binding, bindings);
    if (model_options.quantize) state->quantization = quantize(program, state->compile);
    state->load_seconds = watch.lap();
    state->compile.origins = &program.origins;
    state->outputs = program.sink.arg_as<Names>();
    for (const DeclaredInput& input : program.inputs) {
      if (is_state(input.param)) state->states.push_back(input.name());
    }
    return Access::holding<BoundModel>(state);
  });
}

std::vector<std::string> BoundModel::outputs() const { return state_of(*this).outputs; }
std::vector<std::string> BoundModel::states() const { return state_of(*this).states; }
size_t BoundModel::quantized_products() const { return state_of(*this).quantization.products.size(); }

Program BoundModel::program() const {
  return with_state(*this, [](BoundState& state) {
    return stored(with_dims(state.program, state.bindings), state.math_limit);
  });
}

std::string BoundModel::emit(const std::string& stage) const {
  constexpr std::string_view kDrawn = "dot:";
  return with_state(*this, [&](BoundState& state) {
    const UOp whole = state.whole();
    if (stage == "dot") return print_dot(whole);
    if (stage.starts_with(kDrawn))
      return print_dot(graph_at(whole, stage.substr(kDrawn.size()), state.compile));
    return tenet::emit(state.program, stage, state.compile);
  });
}

std::vector<FusionDecision> BoundModel::fusions() const {
  return with_state(*this, [](BoundState& state) {
    OriginTracker tracker(state.program.origins);
    FusionLog log(target_of(state.compile), granted_by(state.compile.math), &tracker);
    CompileOptions observed = state.compile;
    observed.observers.insert(observed.observers.end(), {&tracker, &log});
    tenet::emit(state.whole(), "kernel-graph", observed);
    return decisions_in(log);
  });
}

std::vector<KernelNodes> BoundModel::kernels() const { return with_state(*this, kernels_of); }

Validation BoundModel::validate() const {
  return with_state(*this, [](BoundState& state) {
    Validator validator(state.compile, true);
    get_programs(state.whole(), validator.options());
    return *validator.settle();
  });
}

StandaloneC BoundModel::to_c(const std::string& name, bool validates) const {
  return with_state(*this, [&](BoundState& state) {
    Validator validator(state.compile, validates);
    CFiles files = standalone_c(state.program, name, validator.options());
    return StandaloneC{std::move(files.header), std::move(files.source), validator.settle()};
  });
}

void free_graph(const BoundModel& model) {
  if (Access::held(model).use_count() != 1) return;
  state_of(model).program.origins.clear();
  state_of(model).graph.reset();
}

std::vector<KernelNodes> kernels_of(const BoundState& state) {
  KernelNamer namer(state.program.origins);
  CompileOptions observed = state.compile;
  observed.observers.push_back(&namer);
  get_programs(state.whole(), observed);
  return namer.kernels();
}

std::vector<FusionDecision> decisions_in(const FusionLog& log) {
  std::vector<FusionDecision> decisions;
  for (const auto& [note, count] : log.notes())
    decisions.push_back({std::string(info(note.fusion).name), note.happened, note.subject, note.reason, count,
                         model_nodes(log.origins_of(note))});
  return decisions;
}

}  // namespace tenet::api
