#include "api/cli/model.h"

#include <filesystem>

#include "api/cli/backends.h"
#include "api/cli/prove.h"
#include "front/context.h"
#include "front/gradient.h"
#include "front/load.h"
#include "front/names.h"
#include "front/random_inputs.h"
#include "ir/calls.h"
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

/// A folder's name may hold `=`, as in `lr=0.1/weights.npz`.
bool is_whole_archive(const std::string& entry) {
  std::error_code absent;
  return is_archive_name(entry) &&
         (entry.find('=') == std::string::npos || std::filesystem::exists(entry, absent));
}

Inputs read_inputs(const std::vector<std::string>& entries) {
  Inputs inputs;
  Names named;
  for (const std::string& entry : entries) {
    if (!is_whole_archive(entry)) {
      if (entry.find('=') == std::string::npos)
        fail("expected --input NAME=FILE, or a .npz or .safetensors archive, not {:?}", entry);
      named.push_back(entry);
      continue;
    }
    Inputs held = load_archive(entry);
    inputs.merge(held);
    if (!held.empty()) fail("{}: the input {:?} was given twice", entry, held.begin()->first);
  }
  read_entries("--input NAME=FILE", named, inputs, load_tensor);
  return inputs;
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

Bindings read_bindings(const ModelOptions& options) {
  Bindings bindings{.inputs = read_inputs(options.inputs)};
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
  LoadedModel model;
  model.sink =
      load_program(graph, options.path, bindings, options.random_inputs ? &random : nullptr, &model.checks);
  if (!options.grad && !options.vjp && !options.grad_by.empty()) fail("--wrt needs --grad");
  in_context(options.path, [&] {
    if (options.grad) model.sink = with_gradients(model.sink, options.grad_of, options.grad_by);
    if (options.vjp) model.sink = with_vjp(model.sink, options.grad_by);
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
