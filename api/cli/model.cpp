#include "api/cli/model.h"

#include <charconv>
#include <filesystem>

#include "support/file_ending.h"
#include "support/suggest.h"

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

int64_t read_size(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  int64_t size = -1;
  const auto read = std::from_chars(text.begin() + (is_hex ? 2 : 0), text.end(), size, is_hex ? 16 : 10);
  if (read.ptr != text.end() || size < 0) fail("--dim needs a size of 0 or more, not {:?}", text);
  return size;
}

}  // namespace

void read_inputs(const std::vector<std::string>& entries, Binding& binding) {
  std::vector<std::string> named;
  for (const std::string& entry : entries) {
    if (split_input_entry(entry).name) {
      named.push_back(entry);
    } else if (has_ending(entry, ".npz") || has_ending(entry, ".safetensors")) {
      NamedTensors held = load(entry);
      binding.inputs.merge(held);
      if (!held.empty()) fail("{}: the input {:?} was given twice", entry, held.begin()->first);
    } else {
      if (binding.only_input)
        fail("{}: only one input may be given with no name; write --input NAME=FILE", entry);
      binding.only_input = load_tensor(entry);
    }
  }
  read_entries("--input NAME=FILE", named, binding.inputs, load_tensor);
}

void check_gpu_flags(const Options& options) {
  const char* flag = options.simulate        ? "--simulate"
                     : !options.arch.empty() ? "--arch"
                     : options.gpu != 0      ? "--device"
                                             : nullptr;
  if (flag != nullptr && !uses_gpu(options)) fail("{} needs --backend cuda or ptx", flag);
}

void report_simulation(const Options& options, Json& report) {
  if (!uses_gpu(options)) return;
  report["simulated"] = options.simulate;
  if (options.simulate) fmt::print(stderr, "note: this is the PTX simulator, and not a GPU\n");
}

InputEntry split_input_entry(const std::string& entry) {
  const size_t equals = entry.find('=');
  std::error_code absent;
  // A folder's name may hold `=`, as in `lr=0.1/weights.npz`.
  if (equals == std::string::npos || std::filesystem::exists(entry, absent)) return {.path = entry};
  return {entry.substr(0, equals), entry.substr(equals + 1)};
}

Dims read_dims(const std::vector<std::string>& entries) {
  Dims dims;
  read_entries("--dim NAME=SIZE", entries, dims,
               [](std::string_view text, const std::string& /*name*/) -> Dims::mapped_type {
                 const size_t dots = text.find("..");
                 if (dots == std::string_view::npos) return read_size(text);
                 return Bounds{read_size(text.substr(0, dots)), read_size(text.substr(dots + 2))};
               });
  return dims;
}

BoundModel load_model(const ModelFlags& flags, Binding::Use use) {
  Options options = flags.compile;
  check_gpu_flags(options);
  if (!flags.rule_files.empty()) options.rules = Rules::load_all(flags.rule_files);
  check_options(options);

  Binding binding{.use = use};
  read_inputs(flags.inputs, binding);
  if (flags.random_inputs) binding.random_seed = flags.seed;
  if (flags.grad || flags.gradients.takes_cotangents) binding.gradients = flags.gradients;
  binding.on_assumed = [](const std::string& size, int64_t value) {
    fmt::print(stderr, "note: --random-inputs takes {} as {}\n", shown_name(size), value);
  };
  BoundModel model =
      BoundModel::load(flags.path, binding, options, {read_dims(flags.dimensions), !flags.quantize.empty()});
  if (!binding.gradients && !flags.gradients.by.empty()) fail("--wrt needs --grad");
  if (model.quantized_products() > 0) {
    fmt::print(stderr, "note: {} product(s) quantised to int8. {}\n", model.quantized_products(),
               quantization_bound());
  } else if (!flags.quantize.empty()) {
    fmt::print(
        stderr,
        "note: --quantize changes nothing: this back end reads none of the model's products quantised\n");
  }
  return model;
}

}  // namespace tenet::cli
