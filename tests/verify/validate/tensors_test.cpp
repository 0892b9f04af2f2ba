#include <gmock/gmock.h>

#include "backends/driver/engine.h"
#include "ir/core/build.h"
#include "tests/support/programs.h"
#include "tests/verify/validate/planted.h"
#include "verify/validate/validator.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;
using testing::with_source;
using Fault = std::function<void(Nests&)>;

std::string checked_findings(Ledger& ledger) {
  ledger.settle(1);
  return testing::total_of(ledger).proved + std::ssize(ledger.findings()) == 0 ? "nothing was checked"
                                                                               : testing::lines_of(ledger);
}

/// Shows a validator the scheduler's nests with a fault in them.
class Faulty : public Observer {
 public:
  Faulty(Observer& validator, Fault fault) : validator_(validator), fault_(std::move(fault)) {}

  void ranges_applied(UOp sink, const NodeMap& buffer_of, const Nests& program) override {
    Nests changed = program;
    if (fault_) fault_(changed);
    validator_.ranges_applied(sink, buffer_of, changed);
  }

 private:
  Observer& validator_;
  Fault fault_;
};

std::string check_nests(const std::string& text, Fault fault = nullptr) {
  Graph graph;
  Ledger ledger;
  CompilationValidator validator(ledger, {}, CompilationValidator::Tensors);
  Faulty faulty(validator, std::move(fault));
  emit(testing::program(graph, text), "kernel-graph", {.math = MathMode::Exact, .observers = {&faulty}});
  return checked_findings(ledger);
}

/// Changes every node with this op in the last nest.
Fault changing(Op op, const std::function<UOp(UOp)>& change) {
  return [=](Nests& program) {
    program.nests.back() = transform(program.nests.back(), [&](UOp node, std::span<const UOp> sources) {
      return node.op() == op ? change(node.with_sources(sources)) : node.with_sources(sources);
    });
  };
}

TEST(Nests, ADroppedPadMaskIsRefuted) {
  const std::string text = "input x: f32[5]\noutput y = shrink(pad(x + 1, [2], [1]), [0], [5])\n";
  EXPECT_EQ(check_nests(text), "");
  const std::string found = check_nests(text, changing(Op::Where, [](UOp where) { return where[1]; }));
  EXPECT_THAT(found, HasSubstr("refuted schedule apply_ranges"));
  EXPECT_THAT(found, HasSubstr("a `shrink` of f32[5]"));
}

TEST(Nests, AnIndexThatIsOffByOneIsRefuted) {
  const std::string text =
      "input x: f32[6, 10]\noutput y = sum(flip(reshape(x, [4, 15]), [false, true]), [1])\n";
  const auto shifted = [](UOp load) { return with_source(load, 0, with_source(load[0], 2, load[0][2] + 1)); };
  EXPECT_EQ(check_nests(text), "");
  EXPECT_THAT(check_nests(text, changing(Op::Load, shifted)), HasSubstr("refuted"));
}

TEST(Nests, SwappedAxesAreRefuted) {
  const std::string text = "input x: i32[7, 7]\noutput y = -permute(x, [1, 0])\n";
  const auto swapped = [](UOp read) { return load(element(read[0][0], UOps{read[0][2], read[0][1]})); };
  EXPECT_EQ(check_nests(text), "");
  EXPECT_THAT(check_nests(text, changing(Op::Load, swapped)), HasSubstr("refuted"));
}

TEST(Nests, AGateThatLeavesAnElementOutIsRefuted) {
  const auto gated = [](UOp store) { return with_source(store, 2, less(store[0][1], 8)); };
  EXPECT_THAT(check_nests("input x: f32[9]\noutput y = -x\n", changing(Op::Store, gated)),
              HasSubstr("leaves an element out"));
}

TEST(Nests, AConstantMayBeLoadedFromItsBuffer) {
  EXPECT_EQ(check_nests("input x: f32[3]\noutput y = x + 2\noutput z = f32(2)\n"), "");
}

TEST(Nests, GathersAndHalfSumsAreProved) {
  EXPECT_EQ(check_nests("input x: f16[9, 4]\ninput p: u64[3, 4]\n"
                        "output y = sum(gather(x, p, 0), [0]) + iota(f16, 4)\n"),
            "");
}

TEST(Nests, UpdatesMustKeepTheirGateAndTheirOrder) {
  const std::string text =
      "input x: f32[9]\ninput p: i32[5]\ninput v: f32[5]\noutput y = scatter(x, p, v, 0)\n";
  const auto ungated = [](UOp store) { return with_source(store, 2, store.graph().boolean(true)); };
  const auto backwards = [](UOp end) {
    return with_source(end, 0, substitute(end[0], {{end[1], -end[1] + 4}}));
  };
  EXPECT_EQ(check_nests(text), "");
  EXPECT_THAT(check_nests(text, changing(Op::Store, ungated)), HasSubstr("an update's gate"));
  EXPECT_THAT(check_nests(text, changing(Op::End, backwards)), HasSubstr("an update's"));
  EXPECT_THAT(check_nests(text, [](Nests& program) { program.nests.pop_back(); }),
              HasSubstr("1 nests, not 2"));
}

TEST(Nests, ASumMustStopAtItsSymbolicSize) {
  const std::string text = "dim n: 0..50\ninput x: f32[3, n]\noutput y = sum(exp(x), [1])\n";
  EXPECT_EQ(check_nests(text), "");
  EXPECT_THAT(check_nests(text, changing(Op::Where, [](UOp where) { return where[1]; })),
              HasSubstr("refuted"));
}

TEST(Nests, OrderAndResultsAreChecked) {
  const std::string text = testing::softmax_program(4, 6) + "output z = e\n";
  EXPECT_EQ(check_nests(text), "");
  EXPECT_THAT(check_nests(text, [](Nests& program) { std::ranges::reverse(program.nests); }),
              HasSubstr("is read before it is written"));
  EXPECT_THAT(check_nests(text, [](Nests& program) { std::ranges::reverse(program.results); }),
              HasSubstr("the result `y` is not"));
}

/// The program's outputs are the tensor that was replaced, and its replacement.
std::string check_replacement(const std::string& text, MathMode math = MathMode::Exact) {
  Graph graph;
  const UOp sink = testing::program(graph, text);
  Ledger ledger;
  CompilationValidator validator(ledger, granted_by(math), CompilationValidator::Tensors);
  validator.tensor_replaced("a_pass", sink[0], sink[1]);
  return checked_findings(ledger);
}

TEST(Replacements, ASplitReductionNeedsEveryTermAndALicence) {
  const auto split = [](int size, MathMode math) {
    return check_replacement(
        fmt::format("input x: f32[3, {}]\noutput a = sum(x, [1])\n"
                    "output b = sum(sum(reshape(shrink(x, [0, 0], [3, 4096]), [3, 16, 256]), [2]), [1])\n",
                    size),
        math);
  };
  EXPECT_EQ(split(4096, MathMode::Default), "");
  EXPECT_THAT(split(4096, MathMode::Exact), HasSubstr("reduction a_pass"));
  EXPECT_THAT(split(4097, MathMode::Default), HasSubstr("reduction a_pass"));
}

TEST(Replacements, APutIntoAViewMustMoveItsPositions) {
  const auto moved = [](const std::string& positions) {
    return check_replacement(
        "input t: f32[30, 20]\ninput p: i64[100]\ninput v: f32[100]\n"
        "output a = put(permute(t, [1, 0]), p, v)\n"
        "output b = permute(put(t, " +
        positions + ", v), [1, 0])\n");
  };
  EXPECT_EQ(moved("where(0 <= p and p < 600, p % 30 * 20 + p // 30, -1)"), "");
  EXPECT_THAT(moved("p"), HasSubstr("an update's place"));
}

TEST(Replacements, ConstantsAndEmptyTensorsFoldToTheirOwnValues) {
  const std::string uniform = "output b = expand(reshape(i32(2), [1]), [3])\n";
  EXPECT_EQ(check_replacement("output a = i32([2, 2, 2])\n" + uniform), "");
  EXPECT_THAT(check_replacement("output a = i32([2, 2, 3])\n" + uniform), HasSubstr("refuted"));
  const std::string empty = "input x: f32[0]\noutput a = maximum(x)\n";
  EXPECT_EQ(check_replacement(empty + "output b = f32(-inf)\n"), "");
  EXPECT_THAT(check_replacement(empty + "output b = f32(0)\n"), HasSubstr("refuted"));
}

}  // namespace
}  // namespace tenet
