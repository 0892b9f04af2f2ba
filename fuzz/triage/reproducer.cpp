#include "fuzz/triage/reproducer.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "backends/cuda/gpu.h"
#include "backends/runtime/chips.h"
#include "front/onnx/specification.h"
#include "fuzz/generate/values.h"
#include "fuzz/models/model_case.h"
#include "ir/analysis/spec.h"
#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/program/specialize.h"
#include "ir/program/tensor_program.h"
#include "ir/text/text.h"
#include "ir/text/tokens.h"
#include "passes/devices/allreduce.h"
#include "passes/opt/optimize.h"

namespace tenet::fuzz {
namespace {

constexpr std::string_view kSetting = "#: ";
constexpr uint64_t kMostThreads = 1024;

uint64_t number_in(std::string_view text, uint64_t greatest = UINT64_MAX) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || value > greatest)
    fail("expected a number up to {}, not {:?}", greatest, text);
  return value;
}

void apply_setting(std::string_view key, const std::string& value, Case& sample, Subject& subject) {
  CompileOptions& options = subject.compile;
  if (key == "backend") {
    options.backend = value;
  } else if (key == "cpu") {
    options.cpu = value == kHostCpu ? kHostCpu : chip_named(value).name;
  } else if (key == "simulated-device") {
    options.gpu.simulate = true;
    options.gpu.device = static_cast<int>(number_in(value, INT32_MAX));
  } else if (key == "arch") {
    options.gpu.arch = cuda::typical_gpu(value).name.data();
  } else if (key == "math") {
    constexpr std::array kModes = {MathMode::Exact, MathMode::Default, MathMode::Fast};
    const auto* mode = std::ranges::find(kModes, value, [](MathMode one) { return name_of(one); });
    if (mode == kModes.end()) fail("there is no math mode {:?}", value);
    options.math = *mode;
  } else if (key == "threads") {
    options.threads = static_cast<int>(number_in(value, kMostThreads));
  } else if (key == "allreduce") {
    sample.allreduce = allreduce_named(value);
  } else if (key == "model") {
    std::string bytes;
    if (!absl::Base64Unescape(value, &bytes)) fail("the model is not in base 64");
    sample.model = std::make_shared<const onnx::Model>(onnx::decode_model(bytes));
  } else if (key == "gradients") {
    subject.gradients = true;
  } else if (key == "actions") {
    parse_actions(value);
    sample.actions = value;
  } else if (key == "random-actions") {
    sample.random_actions = number_in(value);
  } else if (key == "disable") {
    // A rule that a later release has dropped is as good as disabled.
    const auto rule = std::ranges::find(shipped_rules(), value, &Rule::name);
    if (rule != shipped_rules().end()) options.disabled_rules.push_back(&*rule);
  } else {
    fail("there is no setting {:?}", key);
  }
}

/// Its default; or what the default of an input shows; or else the middle of its bounds.
int64_t value_of_dim(const DeclaredInput& dim, std::span<const DeclaredInput> declared) {
  if (dim.default_value) return static_cast<int64_t>(dim.default_value->at(0).as_int());
  const Size size(size_variables(dim.param).at(0));
  for (const DeclaredInput& input : declared) {
    const Sizes sizes = input.param.sizes();
    const auto axis = std::ranges::find(sizes, size);
    if (input.default_value && axis != sizes.end()) return input.default_value->shape()[axis - sizes.begin()];
  }
  return (size.least() + size.greatest()) / 2;
}

Inputs inputs_for(std::span<const DeclaredInput> declared) {
  Random random(0, 0);
  Inputs inputs;
  SizeValues sizes;
  for (const DeclaredInput& input : declared) {
    const UOp param = input.param;
    if (input.is_dim()) {
      inputs[input.name()] = size_entry(sizes[input.name()] = value_of_dim(input, declared));
      continue;
    }
    const Style style = is_float(param.dtype()) ? Style::Ordinary : Style::Whole;
    inputs[input.name()] = input.default_value
                               ? *input.default_value
                               : random_array(random, param.dtype(), shape_at(param.sizes(), sizes), style);
  }
  return inputs;
}

}  // namespace

std::string write_reproducer(const Case& sample, const Subject& subject, std::vector<std::string> remarks) {
  std::string text;
  const std::string model = sample.model && subject.is_outside() ? onnx::encode_model(*sample.model) : "";
  if (!model.empty()) remarks.push_back(onnx::model_text(model));
  for (const std::string& remark : remarks) {
    std::istringstream lines(remark);
    for (std::string line; std::getline(lines, line);) text += fmt::format("# {}\n", line);
  }
  const auto set = [&](std::string_view key, const auto& value) {
    text += fmt::format("{}{} {}\n", kSetting, key, value);
  };
  if (!subject.is_outside()) {
    set("backend", subject.compile.backend);
    if (subject.compile.cpu != kHostCpu) set("cpu", subject.compile.cpu);
    set("math", name_of(sample.math));
    const GpuChoice& gpu = subject.compile.gpu;
    if (is_simulated(subject.compile)) set("simulated-device", gpu.device);
    if (!gpu.arch.empty()) set("arch", gpu.arch);
    if (!uses_gpu(subject.compile)) set("threads", subject.target().cores);
    if (sample.allreduce) set("allreduce", sample.applied_to(subject.compile).allreduce);
    if (subject.gradients) set("gradients", "checked");
    if (sample.actions) set("actions", *sample.actions);
    if (sample.random_actions) set("random-actions", *sample.random_actions);
    for (const Rule* rule : subject.compile.disabled_rules) set("disable", rule->name());
  }
  if (model.empty()) return text + print_program(sample.sink, {.defaults = &sample.inputs});
  set("model", absl::Base64Escape(model));
  // The model may have inputs of which only the shapes are used.
  TensorProgram program{sample.sink};
  for (const auto& [name, array] : sample.inputs)
    program.inputs.push_back({make_param(sample.sink.graph(), name, type_of(array)), array});
  return text + print_program(program);
}

Case read_reproducer(Graph& graph, SourceFile file, Subject& subject) {
  Case sample;
  normalize_text(file.text);
  std::istringstream lines(file.text);
  int number = 0;
  for (std::string line; ++number, std::getline(lines, line);) {
    if (!line.starts_with(kSetting)) continue;
    const std::pair<std::string_view, std::string> setting =
        absl::StrSplit(absl::StripTrailingAsciiWhitespace(std::string_view(line).substr(kSetting.size())),
                       absl::MaxSplits(' ', 1));
    try {
      apply_setting(setting.first, setting.second, sample, subject);
    } catch (const InputError& error) {
      fail("{}:{}:1: error: {}", file.name, number, error.what());
    }
  }
  const TensorProgram program = parse_tensor_program(graph, std::move(file));
  // What its checks find is compared like any other result.
  sample.sink = with_findings(program.sink, program.checks);
  check_program(sample.sink);
  sample.inputs = inputs_for(program.inputs);
  sample.math = subject.compile.math;
  if (!sample.model || !subject.is_outside()) return sample;
  for (const InputSpec& input : sample.model->inputs) {
    if (!sample.inputs.contains(input.name) || !input.shape)
      fail("its model's input {:?} has no value or no shape", input.name);
  }
  return model_case(graph, *sample.model, sample.inputs);
}

}  // namespace tenet::fuzz
