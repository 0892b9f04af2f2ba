#include "api/library/toolkit/program.h"

#include <algorithm>

#include "api/library/tensors/inlining.h"
#include "api/library/tensors/promotion.h"
#include "api/library/tensors/trace.h"
#include "api/library/toolkit/rules.h"
#include "front/onnx/export.h"
#include "front/transforms/gradient.h"
#include "ir/analysis/spec.h"
#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/program/random_key.h"
#include "ir/program/specialize.h"
#include "ir/text/text.h"
#include "rules/engine/shipped.h"
#include "support/error_context.h"
#include "support/suggest.h"
#include "support/text_file.h"

namespace tenet::api {
namespace {

struct StoredProgram {
  Graph graph;  ///< only read, so that threads can share it
  TensorProgram whole;
  Math math;  ///< the most liberal mode in which it may run, as in its Trace
};

Program program_in(SourceFile file) {
  const std::string name = file.name;
  Graph graph;
  const TensorProgram whole = parse_tensor_program(graph, std::move(file));
  return in_context(name, [&] { return stored(whole); });
}

const StoredProgram& parts_of(const Program& program) {
  return *static_cast<const StoredProgram*>(Access::held(program).get());
}

/// Gives `work` a copy of the program in a Graph of its own.
auto with_copy(const StoredProgram& program, const auto& work) {
  return for_caller([&] {
    Graph graph;
    return work(copy_into(graph, program.whole));
  });
}

Port port_of(const std::string& name, UOp node) { return {name, outer(node.dtype()), outer(node.sizes())}; }

/// What is given, with the defaults of the rest.
NamedTensors arguments_for(const TensorProgram& program, const NamedTensors& given) {
  Names names;
  NamedTensors arguments;
  for (const DeclaredInput& input : program.inputs) {
    names.push_back(input.name());
    if (input.default_value) arguments.emplace(input.name(), tensor_of(*input.default_value));
  }
  for (const auto& [name, x] : given) {
    const size_t position = std::ranges::find(names, name) - names.begin();
    if (position == names.size())
      fail("the program has no input `{}`{}", name,
           did_you_mean(name, std::vector<std::string_view>(names.begin(), names.end())));
    const UOp param = program.inputs[position].param;
    arguments[name] = adapted(x, outer(param.dtype()));
    // A shape that is given overrides the default of a size.
    for (const SizeVar& size : size_variables(param)) {
      if (!given.contains(size.name)) arguments.erase(size.name);
    }
  }
  return arguments;
}

/// The values of the program's sizes, found without computing the arguments whose shapes give them.
tenet::SizeValues sizes_for(UOp sink, const NamedTensors& arguments) {
  const std::vector<SizeVar> variables = size_variables(sink);
  if (variables.empty()) return {};
  Inputs likenesses;
  for (const auto& [name, x] : arguments) {
    const bool is_size = std::ranges::count(variables, name, &SizeVar::name) != 0;
    likenesses.emplace(name, is_size ? elements_of(x) : Array(inner(x.dtype()), fixed(x.shape())));
  }
  return bind_sizes(sink, likenesses);
}

}  // namespace

Program stored(TensorProgram whole, Math math) {
  check_stage(with_findings(whole.sink, whole.checks), Stage::Tensor);
  whole.inputs = all_inputs(whole);
  auto program = std::make_shared<StoredProgram>();
  program->whole = copy_into(program->graph, whole);
  program->math = math;
  return Access::holding<Program>(std::move(program));
}

Math math_of(const Program& program) { return parts_of(program).math; }
const TensorProgram& contents_of(const Program& program) { return parts_of(program).whole; }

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
      params.push_back(
          make_param(graph, input.name, TensorType::of_sizes(inner(input.dtype), inner(input.shape))));
    }
    const Trace traced = api::trace(graph, f, params, [&](size_t count) {
      if (count != outputs.size())
        fail("the function gives {} tensor(s), and there are {} name(s)", count, outputs.size());
      return outputs;
    });
    if (!traced.states.empty()) fail("a traced Program cannot use a State; pass its value in and out");
    TensorProgram whole{.sink = traced.sink, .checks = traced.checks};
    for (const UOp param : params) whole.inputs.push_back({param});
    return stored(whole, traced.math);
  });
}

std::vector<Port> Program::inputs() const {
  std::vector<Port> ports;
  for (const DeclaredInput& input : contents_of(*this).inputs) {
    if (!input.is_dim()) ports.push_back(port_of(input.name(), input.param));
  }
  return ports;
}

std::vector<Port> Program::outputs() const {
  const UOp sink = parts_of(*this).whole.sink;
  std::vector<Port> ports;
  for (const std::string& name : sink.arg_as<Names>()) ports.push_back(port_of(name, sink[ports.size()]));
  return ports;
}

std::string Program::text() const {
  return with_copy(parts_of(*this), [](const TensorProgram& whole) { return print_program(whole); });
}

std::string Program::to_onnx() const {
  return with_copy(parts_of(*this), [](const TensorProgram& whole) { return onnx::export_model(whole); });
}

std::string Program::emit(const std::string& stage, const Options& options) const {
  return with_copy(parts_of(*this), [&](const TensorProgram& whole) {
    return tenet::emit(whole, stage, inner(limited(options, parts_of(*this).math)));
  });
}

NamedTensors named_copies(const Names& names, std::span<const Array> results) {
  NamedTensors outputs;
  for (size_t i = 0; i < results.size(); ++i) outputs.emplace(names[i], tensor_of(results[i].snapshot()));
  return outputs;
}

NamedTensors ProgramRunner::first_states() const {
  NamedTensors states;
  for (const auto& [param, first] : contents_of(program_).inputs) {
    if (is_state(param))
      states[param.arg_as<ParamArg>().name] = tensor_of(first ? *first : Array(param.dtype(), param.shape()));
  }
  return states;
}

NamedTensors ProgramRunner::run(const NamedTensors& given) {
  const StoredProgram& program = parts_of(program_);
  const Options options = limited(options_, program.math);
  NamedTensors arguments = arguments_for(program.whole, given);
  const auto is_drawn = [&](const DeclaredInput& input) {
    return input.name() == kRandomKey && !arguments.contains(input.name());
  };
  if (any_traced(arguments) || (is_tracing() && std::ranges::any_of(program.whole.inputs, is_drawn))) {
    arguments.merge(first_states());
    return with_copy(program, [&](const TensorProgram& whole) {
      const TensorProgram sized =
          specialize(whole, sizes_for(with_findings(whole.sink, whole.checks), arguments));
      return inlined(sized.sink, sized.checks, arguments, options);
    });
  }
  Inputs inputs;
  for (const auto& [name, x] : arguments) inputs.emplace(name, elements_of(x));
  inputs.try_emplace(std::string(kRandomKey), new_random_key());
  if (!executable_) {
    executable_ = with_copy(program, [&](const TensorProgram& whole) {
      return compile_checked(whole.sink, whole.checks, inner(options), compiler_for(options));
    });
  }
  return named_copies(program.whole.sink.arg_as<Names>(), executable_->run(inputs));
}

NamedTensors Program::run(const NamedTensors& inputs, const Options& options) const {
  return for_caller([&] { return ProgramRunner(*this, options).run(inputs); });
}

NamedTensors Program::evaluate(const NamedTensors& inputs) const { return run(inputs, {.backend = "eval"}); }

Program Program::rewritten(const Rules& rules, Math math) const {
  const StoredProgram& program = parts_of(*this);
  return with_copy(program, [&](const TensorProgram& whole) {
    const RuleSet set(addresses_of(proved(rules)), granted_by(inner(std::min(math, program.math))));
    return stored(
        transformed(whole, [&](UOp sink) { return Rewriter(set).rewrite(with_only_control_left(sink)); }),
        program.math);
  });
}

Program Program::with_gradients(const std::string& output, const std::vector<std::string>& inputs) const {
  const StoredProgram& program = parts_of(*this);
  return with_copy(program, [&](const TensorProgram& whole) {
    return stored(transformed(whole, [&](UOp sink) { return tenet::with_gradients(sink, output, inputs); }),
                  program.math);
  });
}

}  // namespace tenet::api
