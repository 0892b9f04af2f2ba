#include "api/cli/model.h"

#include <algorithm>
#include <filesystem>

#include "api/cli/backends.h"
#include "api/cli/prove.h"
#include "front/context.h"
#include "front/gradient.h"
#include "front/load.h"
#include "front/names.h"
#include "front/random_inputs.h"
#include "ir/build.h"
#include "ir/calls.h"
#include "ir/traverse.h"
#include "passes/opt/optimize.h"

namespace tenet::cli {
namespace {

/// Fills `values` from the NAME=TEXT entries of a flag.
template <class Map, class Read>
void read_entries(std::string_view usage, const std::vector<std::string>& entries, Map& values, Read read) {
  for (const std::string& entry : entries) {
    const size_t equals = entry.find('=');
    if (equals == std::string::npos || equals + 1 == entry.size())
      fail("expected {}, not {:?}", usage, entry);
    const std::string name = entry.substr(0, equals);
    if (values.contains(name)) fail("{} was given twice for {:?}", usage, name);
    values.emplace(name, read(entry.substr(equals + 1), name));
  }
}

int64_t read_size(const std::string& text) {
  const std::optional<Scalar> size = Scalar::parse(DType::I64, text);
  if (!size || size->as_int() < 0) fail("--dim needs a size of 0 or more, not {:?}", text);
  return static_cast<int64_t>(size->as_int());
}

void read_inputs(const std::vector<std::string>& entries, Bindings& bindings) {
  Names named;
  for (const std::string& entry : entries) {
    if (split_input_entry(entry).name) {
      named.push_back(entry);
    } else if (is_archive_name(entry)) {
      Inputs held = load_archive(entry);
      bindings.inputs.merge(held);
      if (!held.empty()) fail("{}: the input {:?} was given twice", entry, held.begin()->first);
    } else {
      if (bindings.unnamed)
        fail("{}: only one input may be given with no name; write --input NAME=FILE", entry);
      bindings.unnamed = load_tensor(entry);
    }
  }
  read_entries("--input NAME=FILE", named, bindings.inputs, load_tensor);
}

/// With no `--wrt`, an ONNX default is a weight and gets no gradient, whether or not it is kept as an input.
Names gradient_inputs(const ModelOptions& options, const TensorProgram& program, const Inputs& given) {
  if (!options.grad_by.empty() || !is_onnx_name(options.path)) return options.grad_by;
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
    while (std::ranges::count(outputs, name) +
               std::ranges::count(program.inputs, name, &DeclaredInput::name) !=
           0)
      name += ".cotangent";
    program.inputs.push_back({make_param(program.sink.graph(), name, type_of(program.sink[i]))});
  }
}

}  // namespace

Compilation::Compilation(const ModelOptions& options) : options_(options.compile) {
  // A missing back end, a misspelt class of fusion and bad actions are refused before any work is done.
  check_gpu_flags(options_);
  target_of(options_);
  parse_actions(options_.actions.value_or(""));
  if (!options.rule_files.empty()) rules_ = load_proved_rules(options.rule_files);
  options_.extra_rules = addresses_of(rules_);
  options_.disabled_rules = rules_to_disable(options.disabled, rules_);
}

InputEntry split_input_entry(const std::string& entry) {
  const size_t equals = entry.find('=');
  std::error_code absent;
  // A folder's name may hold `=`, as in `lr=0.1/weights.npz`.
  if (equals == std::string::npos || std::filesystem::exists(entry, absent)) return {.path = entry};
  return {entry.substr(0, equals), entry.substr(equals + 1)};
}

Bindings read_bindings(const ModelOptions& options) {
  Bindings bindings;
  read_inputs(options.inputs, bindings);
  std::map<std::string, std::string> dimensions;
  read_entries("--dim NAME=SIZE", options.dimensions, dimensions,
               [](std::string text, const std::string& /*name*/) { return text; });
  for (const auto& [name, text] : dimensions) {
    const size_t dots = text.find("..");
    if (dots == std::string::npos) {
      bindings.dimensions.emplace(name, read_size(text));
    } else {
      bindings.ranges.push_back({name, read_size(text.substr(0, dots)), read_size(text.substr(dots + 2))});
    }
  }
  return bindings;
}

LoadedModel load_model(Graph& graph, const ModelOptions& options, const Compilation& compilation,
                       Bindings& bindings) {
  const RandomInputs random{options.seed, [](const std::string& size, int64_t value) {
                              fmt::print(stderr, "note: --random-inputs takes {} as {}\n", shown_name(size),
                                         value);
                            }};
  bindings.compiler = &compilation.options();
  const Inputs given = bindings.inputs;
  LoadedModel model{load_program(graph, options.path, bindings, options.random_inputs ? &random : nullptr)};
  if (!options.grad && !options.vjp && !options.grad_by.empty()) fail("--wrt needs --grad");
  in_context(options.path, [&] {
    if (options.grad)
      model.sink = with_gradients(model.sink, options.grad_of, gradient_inputs(options, model, given));
    if (!options.vjp) return;
    declare_cotangents(model);
    model.sink = with_vjp(model.sink, gradient_inputs(options, model, given));
  });
  if (options.quantize.empty()) return model;

  model.unquantized = with_calls_inlined(model.sink);
  model.products = quantize_products(model.unquantized, target_of(compilation.options()), model.checks);
  model.sink = with_quantized(model.unquantized, model.products);
  for (DataCheck& check : model.checks) check.finding = with_quantized(check.finding, model.products);
  if (model.products.empty()) {
    fmt::print(
        stderr,
        "note: --quantize changes nothing: this back end reads none of the model's products quantised\n");
  } else {
    fmt::print(stderr, "note: {} product(s) quantised to int8. {}\n", model.products.size(),
               kQuantizationBound);
  }
  return model;
}

}  // namespace tenet::cli
