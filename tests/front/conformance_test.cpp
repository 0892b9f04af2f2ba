// The onnx package's own test cases, read from where it is installed.

#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <set>

#include "front/models/load.h"
#include "front/onnx/import.h"
#include "front/onnx/operator.h"
#include "ir/analysis/spec.h"
#include "ir/program/specialize.h"
#include "tests/front/backends.h"
#include "tests/support/effort.h"

namespace tenet::testing {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> entries_of(const char* folder) {
  return {fs::directory_iterator(fs::path(ONNX_TEST_DATA) / folder), fs::directory_iterator()};
}

/// Cases that docs/onnx-operators.md lists as unable to match, and large ones.
bool is_left_out(const std::string& name) {
  return name.starts_with("test_bernoulli") ||
         (name.starts_with("test_training_dropout") && name.find("zero_ratio") == std::string::npos) ||
         name == "test_maxunpool_export_with_output_shape" ||
         (name.starts_with("test_resize_downsample_scales") && name.ends_with("align_corners")) ||
         name == "test_dft_inverse" || name == "test_dft_inverse_opset19" ||
         (name.ends_with("_stride_padding_dilation") && effort(true, false));
}

/// The package's cases for these take or give sequences, are random, or do not exist. Other tests have them.
bool lacks_cases(std::string_view name) {
  const std::set<std::string_view> others = {"Bernoulli",    "Optional", "GlobalLpPool", "Expm1",
                                             "Log1p",        "SwiGLU",   "GeGLU",        "GroupedMatMul",
                                             "LogCumSumExp", "Pack",     "Unpack"};
  return name.find("Sequence") != std::string::npos || name.starts_with("Random") || others.contains(name) ||
         name.starts_with("com.microsoft.") || name == "SimplifiedLayerNormalization" ||
         std::ranges::count(onnx::kRetiredOperators, name, &onnx::Operator::name) != 0;
}

/// The package's own tolerances, element by element. It allows more at 16 bits only for bf16.
bool is_close(Scalar actual, Scalar expected) {
  if (actual == expected || !is_float(expected.dtype())) return actual == expected;
  const double relative = expected.dtype() == DType::BF16 ? 1.0 / 64 : 1e-3;
  const double difference = std::abs(actual.as_double() - expected.as_double());
  return std::isfinite(difference) && difference <= 1e-7 + relative * std::abs(expected.as_double());
}

void expect_close(const Array& actual, const Array& expected, size_t output) {
  ASSERT_EQ(format_as(type_of(actual)), format_as(type_of(expected)));
  for (int64_t i = 0; i < expected.size(); ++i) {
    if (is_close(actual.at(i), expected.at(i))) continue;
    FAIL() << fmt::format("output {}, element {}: {}, not {}", output, i, actual.at(i), expected.at(i));
  }
}

/// Gives whether any size stayed symbolic.
bool check_case(const onnx::Model& model, const fs::path& data, const std::string& backend,
                std::vector<SizeVar> ranges = {}) {
  Bindings bindings{.ranges = std::move(ranges), .narrowing = Narrowing::Any, .control = ControlFlow::Needed};
  for (const InputSpec& input : model.inputs) {
    const fs::path file = data / fmt::format("input_{}.pb", bindings.inputs.size());
    if (!input.optional) bindings.inputs.emplace(input.name, load_tensor(file));
  }
  Graph graph;
  const TensorProgram program = import_model(graph, model, bindings);
  UOps params;
  for (const DeclaredInput& input : program.inputs) params.push_back(input.param);
  const SizeValues sizes = bind_sizes(with_extra_results(program.sink, params), bindings.inputs);
  for (const auto& [name, value] : sizes) bindings.inputs.emplace(name, size_entry(value));
  const std::vector<Array> results = run_on(backend, program.sink, bindings.inputs);
  EXPECT_EQ(results.size(), model.outputs.size());
  for (size_t output = 0; output < results.size(); ++output)
    expect_close(results[output], load_tensor(data / fmt::format("output_{}.pb", output)), output);
  return !sizes.empty();
}

class Conformance : public ::testing::TestWithParam<std::string> {};

TEST_P(Conformance, EverySupportedCasePasses) {
  std::set<fs::path> cases = entries_of("node");
  cases.merge(entries_of("pytorch-converted"));
  cases.merge(entries_of("pytorch-operator"));
  // Compiling takes longer than evaluating, so a quick run compiles only each operator's first case.
  const bool samples = GetParam() != "eval" && effort(true, false);

  std::set<std::string> exercised;
  int count = 0;
  for (const fs::path& folder : cases) {
    const std::string name = folder.filename();
    SCOPED_TRACE(name);
    if (is_left_out(name)) continue;
    const onnx::Model model = onnx::read_model(folder / "model.onnx");
    if (!unsupported_features(model).empty()) continue;
    bool is_new = false;
    for (const onnx::Operation& node : model.nodes) is_new |= exercised.insert(node.type).second;
    if (samples && !is_new) continue;
    EXPECT_NO_THROW(check_case(model, folder / "test_data_set_0", GetParam()));
    ++count;
  }
  for (const auto& [name, row] : onnx::operators())
    EXPECT_TRUE(exercised.contains(std::string(name)) || lacks_cases(name)) << name;
  fmt::print("ran {} of {} cases, over {} operators\n", count, cases.size(), exercised.size());
}

INSTANTIATE_TEST_SUITE_P(On, Conformance, ::testing::ValuesIn(Registry().available()),
                         [](const auto& test) { return test.param; });

/// The model, with every axis of this size in its inputs called `n`.
onnx::Model with_size_named(onnx::Model model, int64_t size) {
  for (InputSpec& input : model.inputs) {
    if (input.shape && !input.optional) std::ranges::replace(*input.shape, Dimension(size), Dimension("n"));
  }
  return model;
}

// The live size is below the bound, so an operator that takes one for the other gives a wrong result.
TEST(SlowConformance, ACaseWithASymbolicSizePassesAndMostStaySymbolic) {
  int symbolic = 0;
  int fixed = 0;
  for (const fs::path& folder : entries_of("node")) {
    const std::string name = folder.filename();
    const onnx::Model model = onnx::read_model(folder / "model.onnx");
    if (!unsupported_features(model).empty() || is_left_out(name) ||
        name.ends_with("_stride_padding_dilation"))
      continue;
    std::set<int64_t> sizes;
    for (const InputSpec& input : model.inputs) {
      for (const Dimension& size : input.shape.value_or(std::vector<Dimension>())) {
        if (std::holds_alternative<int64_t>(size) && !input.optional) sizes.insert(std::get<int64_t>(size));
      }
    }
    for (const int64_t size : sizes) {
      SCOPED_TRACE(fmt::format("{}, with {} symbolic", name, size));
      const SizeVar n{"n", std::max<int64_t>(size - 2, 0), size + 3};
      ++(check_case(with_size_named(model, size), folder / "test_data_set_0", "eval", {n}) ? symbolic
                                                                                           : fixed);
    }
  }
  fmt::print("{} stayed symbolic, and {} were fixed\n", symbolic, fixed);
  EXPECT_GT(symbolic, 2 * fixed);
}

TEST(LightModels, ImportWithTheRecordedOutputType) {
  int count = 0;
  for (const fs::path& file : entries_of("light")) {
    if (file.extension() != ".onnx") continue;
    Graph graph;
    Bindings bindings{.shapes_suffice = true};
    const UOp sink = bind_model(graph, onnx::read_model(file), bindings).sink;
    check_stage(sink, Stage::Tensor);
    const Array recorded = load_tensor(file.parent_path() / (file.stem().string() + "_output_0.pb"));
    EXPECT_EQ(format_as(type_of(sink[0])), format_as(type_of(recorded))) << file;
    ++count;
  }
  EXPECT_GE(count, 9);
}

}  // namespace
}  // namespace tenet::testing
