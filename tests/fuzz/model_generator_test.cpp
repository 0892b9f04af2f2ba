#include "fuzz/models/model_generator.h"

#include <gmock/gmock.h>

#include "front/models/load.h"
#include "front/onnx/specification.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/models/model_case.h"
#include "ir/eval/compare.h"
#include "ir/eval/evaluator.h"
#include "tests/support/effort.h"
#include "verify/equiv/equiv.h"

namespace tenet::fuzz {
namespace {

std::string model_bytes(uint64_t seed, int64_t number, const ModelFilter& filter = {}) {
  Graph graph;
  return onnx::encode_model(*generate_model_case(graph, seed, number, filter, false).model);
}

TEST(Models, AreValidAndTakeEachOperatorInTurn) {
  const Names all = generated_operators({});
  std::set<std::string> used;
  for (int64_t number = 0; number < std::ssize(all); ++number) {
    const std::string bytes = model_bytes(3, number);
    EXPECT_NO_THROW(onnx::check_against_specification(bytes)) << number;
    std::ranges::copy(operators_in(onnx::decode_model(bytes)), std::inserter(used, used.end()));
  }
  EXPECT_GE(used.size(), 140);
  EXPECT_EQ(model_bytes(3, 7), model_bytes(3, 7));
  EXPECT_NE(model_bytes(3, 7), model_bytes(4, 7));
}

TEST(Models, KeepToTheirFilter) {
  const ModelFilter filter{{"Conv*", "Add", "Cast"}, {"ConvInteger"}, {DType::F16}};
  for (int64_t number = 0; number < 12; ++number) {
    const onnx::Model model = onnx::decode_model(model_bytes(0, number, filter));
    EXPECT_THAT(operators_in(model), ::testing::IsSubsetOf({"Add", "Cast", "Conv", "ConvTranspose"}));
    for (const auto& [name, output] : model.declared) EXPECT_EQ(output.dtype, DType::F16);
  }
  EXPECT_THROW(generated_operators({{"Convolution"}}), InputError);
  EXPECT_THROW(model_bytes(0, 0, {{"Not"}, {}, {DType::F32}}), InputError);
}

TEST(SlowModels, LlvmGivesTheEvaluatorsBits) {
  const CampaignReport report = run_campaign(
      {.seed = 5, .cases = testing::effort(60, 600), .jobs = 1, .subject = {.takes_models = true}});
  for (const Failure& failure : report.failures) ADD_FAILURE() << failure.reproducer;
  EXPECT_GT(report.judged_elements, 0);
}

/// A proof given the rounding of constants must never cover a constant that is really wrong.
TEST(SlowModels, NoneIsProvedEqualToACopyWithAWrongWeight) {
  int64_t refuted = 0;
  for (int64_t number = 0; number < testing::effort(40, 600); ++number) {
    Graph graph;
    const Case sample =
        generate_model_case(graph, 6, number, {.types = {DType::F32, DType::I64, DType::Bool}}, false);
    onnx::Model wrong = *sample.model;
    const auto victim = std::ranges::find(wrong.initializers, DType::F32,
                                          [](const auto& stored) { return stored.second.dtype(); });
    if (victim == wrong.initializers.end() || victim->second.size() == 0) continue;
    Array& weights = victim->second = victim->second.clone();
    const int64_t place = number % weights.size();
    weights.set(place, Scalar::from_double(DType::F32, weights.at(place).as_double() * 1.01));
    Bindings bindings{.inputs = sample.inputs};
    TensorProgram second;
    Verdict verdict = Verdict::Unknown;
    try {
      second = bind_model(graph, wrong, bindings);
      const TensorProgram first = bind_model(graph, *sample.model, bindings);
      verdict = decide_equivalence({first}, {second}, {granted_by(MathMode::Fast), 0.5}).verdict();
    } catch (const InputError&) {
      continue;  // the weight decided a shape
    }
    refuted += verdict == Verdict::Refuted ? 1 : 0;
    if (verdict != Verdict::Proved) continue;
    const std::vector<Array> right = evaluate(sample.sink, sample.inputs);
    const std::vector<Array> found = evaluate(second.sink, sample.inputs);
    for (size_t result = 0; result < right.size(); ++result)
      EXPECT_FALSE(compare(found[result], right[result], 1e-5).mismatch) << "case " << number;
  }
  EXPECT_GT(refuted, 5);
}

}  // namespace
}  // namespace tenet::fuzz
