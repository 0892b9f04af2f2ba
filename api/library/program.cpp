#include <algorithm>

#include "api/library/backends.h"
#include "api/library/promotion.h"
#include "api/library/rules.h"
#include "api/library/trace.h"
#include "front/context.h"
#include "front/gradient.h"
#include "front/onnx/export.h"
#include "ir/calls.h"
#include "ir/spec.h"
#include "ir/specialize.h"
#include "ir/suggest.h"
#include "ir/symbolic.h"
#include "ir/text.h"
#include "ir/text_file.h"
#include "ir/traverse.h"
#include "rules/shipped.h"

namespace tenet::api {
namespace {

struct StoredProgram {
  Graph graph;  ///< only read, so that threads can share it
  UOp sink;
  UOps params;  ///< even those that no output uses
  Inputs defaults;
};

Program stored(UOp sink, std::span<const UOp> params, Inputs defaults) {
  check_stage(sink, Stage::Tensor);
  auto program = std::make_shared<StoredProgram>();
  program->sink = copy_into(program->graph, sink);
  for (const UOp param : params) program->params.push_back(copy_into(program->graph, param));
  program->defaults = std::move(defaults);
  return Access::holding<Program>(std::move(program));
}

Program program_in(SourceFile file) {
  const std::string name = file.name;
  Graph graph;
  std::vector<DeclaredInput> declared;
  const UOp sink = parse_program(graph, std::move(file), &declared);
  UOps params;
  Inputs defaults;
  for (const DeclaredInput& input : declared) {
    if (!input.is_dim()) params.push_back(input.param);
    if (input.default_value) defaults.emplace(input.name(), *input.default_value);
  }
  return in_context(name, [&] { return stored(sink, params, std::move(defaults)); });
}

const StoredProgram& parts_of(const std::shared_ptr<const void>& program) {
  return *static_cast<const StoredProgram*>(program.get());
}

/// Gives `work` a copy of the program in a Graph of its own.
auto with_copy(const StoredProgram& program, const auto& work) {
  return for_caller([&] {
    Graph graph;
    return work(copy_into(graph, program.sink));
  });
}

Port port_of(const std::string& name, UOp node) { return {name, outer(node.dtype()), outer(node.sizes())}; }

Inputs inputs_for(const StoredProgram& program, const NamedTensors& given) {
  std::vector<std::string> names;
  for (const UOp param : program.params) names.push_back(param.arg_as<ParamArg>().name);
  Inputs inputs = program.defaults;
  for (const SizeVar& size : size_variables(program.sink)) names.push_back(size.name);
  for (const auto& [name, x] : given) {
    const size_t position = std::ranges::find(names, name) - names.begin();
    if (position == names.size())
      fail("the program has no input `{}`{}", name,
           did_you_mean(name, std::vector<std::string_view>(names.begin(), names.end())));
    const bool is_param = position < program.params.size();
    inputs[name] = elements_of(adapted(x, is_param ? outer(program.params[position].dtype()) : DType::I64));
    // A shape that is given overrides the default of a size.
    for (const SizeVar& size : is_param ? size_variables(program.params[position]) : std::vector<SizeVar>()) {
      if (!given.contains(size.name)) inputs.erase(size.name);
    }
  }
  return inputs;
}

}  // namespace

Program program_of(UOp sink) { return stored(sink, find_all(sink, Op::Param), {}); }

Program Program::parse(std::string text, std::string name) {
  return for_caller([&] { return program_in({std::move(name), std::move(text)}); });
}

Program Program::load(const std::string& path) {
  return for_caller([&] { return program_in(read_program_file(path)); });
}

Program Program::trace(const Function& f, const std::vector<Port>& inputs,
                       const std::vector<std::string>& outputs) {
  return for_caller([&] {
    Graph graph;
    UOps params;
    for (const Port& input : inputs) {
      if (std::ranges::count(inputs, input.name, &Port::name) > 1)
        fail("two inputs are called `{}`", input.name);
      const auto [dtype, shape, sizes] = TensorType::of_sizes(inner(input.dtype), inner(input.shape));
      params.push_back(graph.make(Op::Param, {}, ParamArg{input.name, dtype, shape, sizes}));
    }
    const Trace traced = api::trace(graph, f, params, [&](size_t count) {
      if (count != outputs.size())
        fail("the function gives {} tensor(s), and there are {} name(s)", count, outputs.size());
      return outputs;
    });
    if (!traced.states.empty()) fail("a traced Program cannot use a State; pass its value in and out");
    return stored(traced.sink, params, {});
  });
}

std::vector<Port> Program::inputs() const {
  std::vector<Port> ports;
  for (const UOp param : parts_of(program_).params)
    ports.push_back(port_of(param.arg_as<ParamArg>().name, param));
  return ports;
}

std::vector<Port> Program::outputs() const {
  const UOp sink = parts_of(program_).sink;
  std::vector<Port> ports;
  for (const std::string& name : sink.arg_as<Names>()) ports.push_back(port_of(name, sink[ports.size()]));
  return ports;
}

std::string Program::text() const {
  return with_copy(parts_of(program_),
                   [&](UOp sink) { return print_program(sink, {.defaults = &parts_of(program_).defaults}); });
}

std::string Program::to_onnx() const {
  return with_copy(parts_of(program_), [](UOp sink) {
    return onnx::export_model(without_annotations(with_calls_inlined(sink)));
  });
}

std::string Program::emit(const std::string& stage, const Options& options) const {
  return with_copy(parts_of(program_), [&](UOp sink) { return tenet::emit(sink, stage, inner(options)); });
}

NamedTensors Program::run(const NamedTensors& inputs, const Options& options) const {
  return with_copy(parts_of(program_), [&](UOp sink) {
    const Inputs arrays = inputs_for(parts_of(program_), inputs);
    const std::vector<Array> results = compile_for(sink, options)->run(arrays);
    NamedTensors outputs;
    for (size_t i = 0; i < results.size(); ++i)
      outputs.emplace(sink.arg_as<Names>()[i], tensor_of(results[i]));
    return outputs;
  });
}

NamedTensors Program::evaluate(const NamedTensors& inputs) const { return run(inputs, {.backend = "eval"}); }

Program Program::rewritten(const Rules& rules, Math math) const {
  const StoredProgram& program = parts_of(program_);
  return with_copy(program, [&](UOp sink) {
    const std::vector<Rule> usable = proved(rules);
    const RuleSet set(addresses_of(usable), granted_by(static_cast<MathMode>(math)));
    return stored(Rewriter(set).rewrite(with_calls_inlined(sink)), program.params, program.defaults);
  });
}

Program Program::with_gradients(const std::string& output, const std::vector<std::string>& inputs) const {
  const StoredProgram& program = parts_of(program_);
  return with_copy(program, [&](UOp sink) {
    return stored(tenet::with_gradients(sink, output, inputs), program.params, program.defaults);
  });
}

}  // namespace tenet::api
