#include <gmock/gmock.h>

#include "passes/fusion/explain.h"
#include "passes/link.h"
#include "rules/engine/shipped.h"
#include "tests/passes/scheduling.h"

namespace tenet {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

/// Tensor programs: one on which a class fires, and a near twin on which it does not.
struct FusionPrograms {
  std::string_view example;
  std::string_view twin;
};

const std::map<Fusion, FusionPrograms> kFusionPrograms = {
    {Fusion::Elementwise,
     {"input x: f32[8]\nt = exp(x)\noutput y = t * x",
      "input x: f32[8]\nt = exp(x)\noutput y = t * flip(t, [true])"}},
    {Fusion::Prologue,
     {"input x: f32[8]\noutput y = sum(exp(x), [0])",
      "input x: f32[8]\noutput y = sum(expand(exp(x), [4, 8]), [1])"}},
    {Fusion::Epilogue,
     {"input x: f32[4, 8]\noutput y = exp(sum(x, [1]))",
      "input x: f32[4, 8]\noutput y = exp(expand(sum(x, [1]), [2, 4]))"}},
    {Fusion::Recompute,
     {"input x: f32[8]\nt = abs(x)\noutput y = t * flip(t, [true])",
      "input x: f32[8]\nt = exp(x)\noutput y = t * flip(t, [true])"}},
    {Fusion::Row,
     {"input x: f32[1024, 8]\noutput y = x / reshape(sum(x, [1]), [1024, 1])",
      "input x: f32[1024, 8]\noutput y = x / reshape(sum(x, [0]), [1, 8])"}},
    {Fusion::InPlace,
     {"state a: f32[8]\nassign a = a + 1", "state a: f32[8]\nassign a = flip(a, [true]) + 1"}},
    {Fusion::MultiplyAdd,
     {"input x: f32[8]\ninput w: f32[8]\noutput y = sum(x * w, [0])",
      "input x: f32[8]\ninput w: f32[8]\noutput y = maximum(x * w, [0])"}},
    {Fusion::Fma,
     {"input x: f32[8]\ninput w: f32[8]\noutput y = x * w + abs(x)",
      "input x: f32[8]\ninput w: f32[8]\noutput y = abs(x * w) + x"}},
    {Fusion::OnlineSoftmax,
     {"input x: f32[8]\noutput y = sum(exp(x - maximum(x, [0])), [0])",
      "input x: f32[8]\noutput y = sum(exp(x - minimum(x, [0])), [0])"}},
};

class Fusions : public testing::Scheduling {
 protected:
  /// Why the class fired, or why it did not.
  Names reasons(Fusion fusion, std::string_view text, MathMode math, bool happened = true) {
    options.licences = granted_by(math);
    FusionLog log(options.target, options.licences);
    options.observers = {&log};
    calls(std::string(text));
    options.observers = {};
    Names found;
    for (const auto& [note, count] : log.notes()) {
      if (note.fusion == fusion && note.happened == happened) found.push_back(note.reason);
    }
    return found;
  }
};

TEST_F(Fusions, EachClassFiresOnItsExampleAndNotOnItsTwin) {
  for (const FusionClass& known : fusion_classes()) {
    EXPECT_EQ(reasons(known.id, kFusionPrograms.at(known.id).example, known.math).empty(), known.is_pending())
        << known.name;
    EXPECT_THAT(reasons(known.id, kFusionPrograms.at(known.id).twin, known.math), IsEmpty()) << known.name;
  }
}

TEST_F(Fusions, NoneFiresWhereTheTargetDoesNotRunItWhole) {
  for (const FusionClass& known : fusion_classes()) {
    if (known.is_pending()) continue;
    options.target.fusions = {{std::string(known.name), Support::Decomposed}};
    EXPECT_THAT(reasons(known.id, kFusionPrograms.at(known.id).example, known.math), IsEmpty()) << known.name;
    EXPECT_THAT(reasons(known.id, kFusionPrograms.at(known.id).example, known.math, false),
                ::testing::Contains(kNotRunWhole))
        << known.name;
  }
}

TEST_F(Fusions, ARowThatLacksItsLicenceSaysSo) {
  EXPECT_THAT(
      reasons(Fusion::MultiplyAdd, kFusionPrograms.at(Fusion::MultiplyAdd).example, MathMode::Exact, false),
      ElementsAre("it needs `--math default`"));
}

TEST_F(Fusions, TheRegistryAndTheTableNameTheSameRows) {
  std::vector<std::string_view> listed;
  for (const FusionClass& known : fusion_classes())
    std::ranges::copy(known.rules, std::back_inserter(listed));
  std::vector<std::string_view> shipped;
  for (const Rule* rule : shipped_tables({"fusion"})) shipped.emplace_back(rule->name());
  EXPECT_THAT(listed, ::testing::UnorderedElementsAreArray(shipped));
}

class Linking : public testing::Scheduling {
 protected:
  auto linking(const std::string& text) {
    calls(text);
    return [this] {
      PassContext context(options);
      link(kernel_graph, context);
    };
  }
};

TEST_F(Linking, ReportsEveryRefusalAtOnce) {
  const std::string text =
      "input x: f32[4]\ninput h: f16[2]\ninput i: i32[3]\n"
      "output a = sqrt(x)\noutput b = -h\noutput c = i // flip(i, [true])\noutput d = exp(sum(x, [0]))";
  EXPECT_NO_THROW(linking(text)());
  options.target.ops = {{{Op::Sqrt, DType::F32}, Support::Refused},
                        {{Op::Mul, DType::F32}, Support::Refused}};
  options.target.types = {{DType::F16, Support::Refused}};
  options.disabled_rules = shipped_tables({"lowering"});
  EXPECT_THAT(linking(text),
              ThrowsMessage<InputError>(AllOf(HasSubstr("`sqrt` on f32, which it refuses (computing f32[4])"),
                                              HasSubstr("the type f16, which it refuses (computing f16[2])"),
                                              HasSubstr("`floordiv` on i32, which no enabled rule lowers"),
                                              HasSubstr("`exp` on f32, which needs `mul` on f32"))));
}

TEST_F(Linking, ResolvesTheStepOfAReduction) {
  options.target.ops = {{{Op::Max, DType::I32}, Support::Refused}};
  EXPECT_THAT(linking("input x: i32[4]\noutput y = maximum(x, [0])"),
              ThrowsMessage<InputError>(HasSubstr("`max` on i32")));
}

}  // namespace
}  // namespace tenet
