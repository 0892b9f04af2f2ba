#include <gmock/gmock.h>

#include "backends/driver/engine.h"
#include "fuzz/generate/generator.h"
#include "ir/core/symbolic.h"
#include "passes/memory_plan.h"
#include "tests/support/effort.h"
#include "tests/support/kernel_graphs.h"
#include "tests/support/programs.h"
#include "tests/verify/validate/planted.h"
#include "verify/validate/validator.h"

namespace tenet {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

/// What an observer was told of.
struct Recorder : Observer {
  void memory_planned(UOp planned, const MemoryPlan& result) override {
    kernel_graph = planned;
    plan = result;
  }
  UOp kernel_graph;
  MemoryPlan plan;
};

class Order : public ::testing::Test, protected testing::KernelGraphs {
 protected:
  /// A line for each finding.
  static std::string findings_of(const std::function<void(Observer&)>& tell) {
    Ledger ledger;
    CompilationValidator validator(ledger, {}, CompilationValidator::Order);
    tell(validator);
    ledger.settle(1);
    EXPECT_GT(testing::total_of(ledger).proved + testing::total_of(ledger).refuted, 0);
    return testing::lines_of(ledger);
  }
  static std::string ordered(UOp before, UOp after) {
    return findings_of([&](Observer& validator) { validator.writes_ordered(before, after); });
  }
  static std::string planned(UOp root, const MemoryPlan& plan) {
    return findings_of([&](Observer& validator) { validator.memory_planned(root, plan); });
  }

  UOp value(int number) { return graph.constant(DType::U8, number); }

  const UOp x = input("x");
  const UOp s = state("s");
  const UOp reader = write(buffer(), {s});
  const UOp unordered = sink({reader, write(s, {x}, value(200))}, {"y", "s"});
  const UOp with_edge = sink({reader, write(awaiting(s, reader), {x}, value(200))}, {"y", "s"});
};

TEST_F(Order, AnEdgeFromTheReaderOrAPathFromItIsEnough) {
  EXPECT_EQ(ordered(unordered, with_edge), "");
  EXPECT_EQ(planned(with_edge, plan_memory(with_edge)), "");
  const UOp through_data = sink({write(s, {write(buffer(), {reader})})}, {"s"});
  EXPECT_EQ(ordered(through_data, through_data), "");
}

TEST_F(Order, AMissingEdgeIsNamedEvenIfTheChosenOrderHappensToWork) {
  const std::string missing =
      ": an edge is missing: call 1, which writes the state `s`, does not wait until call 0, which writes "
      "buffer 0 (u8[64]), has read the state `s` as it is at the start\n";
  EXPECT_EQ(ordered(unordered, unordered), "refuted order order_writes" + missing);
  EXPECT_EQ(planned(unordered, plan_memory(unordered)), "refuted order optimize_kernels" + missing);
}

TEST_F(Order, AnEdgeIsNeededFromEveryReader) {
  const UOp other = write(buffer(), {s});
  const UOp root = sink({reader, other, with_edge[1]}, {"y", "z", "s"});
  EXPECT_THAT(ordered(root, root), HasSubstr("does not wait until call 1, which writes buffer 1"));
}

TEST_F(Order, OrderingWritesMayChangeNothingElse) {
  const UOp other_kernel = sink({reader, write(awaiting(s, reader), {x}, value(201))}, {"y", "s"});
  const UOp other_argument = sink({reader, write(awaiting(s, reader), {reader}, value(200))}, {"y", "s"});
  for (const UOp after : {other_kernel, other_argument})
    EXPECT_THAT(ordered(unordered, after), HasSubstr("the result `s` comes from other calls than before"));
  const UOp extra = write(awaiting(awaiting(s, reader), write(buffer(), {x})), {x}, value(200));
  EXPECT_THAT(ordered(unordered, sink({reader, extra}, {"y", "s"})),
              HasSubstr("the 3 call(s) are not the 2"));
  EXPECT_THAT(ordered(unordered, sink({with_edge[0], with_edge[1]}, {"z", "s"})), HasSubstr("names changed"));
}

TEST_F(Order, NoOrderCanMendThese) {
  const UOp first = write(buffer(), {x});
  const std::pair<UOp, const char*> faults[] = {
      {sink({write(buffer(), {write(first, {x}), write(first, {x})})}), "both overwrite buffer 1"},
      {sink({write(first, {first})}), "also takes that buffer as another argument"},
      {sink({first, write(first, {x})}, {"y", "z"}),
       "the result `y` is buffer 1 (u8[64]) as call 0 leaves it, which is then"},
      {sink({write(buffer(), {buffer()})}), "before any call has written it"},
      {sink({write(x, {})}), "which writes the input `x`, overwrites what must not change"},
      {sink({write(constant(), {})}), "overwrites what must not change"},
      {sink({write(s, {})}), "which writes the state `s`, overwrites what must not change"},
  };
  for (const auto& [root, complaint] : faults) EXPECT_THAT(ordered(root, root), HasSubstr(complaint));
}

TEST_F(Order, ThePlanMustRunEachCallOnceAndInAnOrderThatWorks) {
  MemoryPlan plan = plan_memory(with_edge);
  std::swap(plan.every_run[0], plan.every_run[1]);
  EXPECT_THAT(
      planned(with_edge, plan),
      HasSubstr("refuted order plan_memory: in the first run, call 0, which writes buffer 0 (u8[64]), needs "
                "the state `s` as it is at the start, but finds the state `s` as call 1 leaves it"));
  plan.every_run[0] = plan.every_run[1];
  EXPECT_THAT(planned(with_edge, plan), AllOf(HasSubstr("each once"), HasSubstr("unknown memory")));
}

TEST_F(Order, ACallThatRunsOnceMustNotBeNeededAgain) {
  const auto with_first_call_once = [&](UOp first) {
    const UOp root = sink({write(first, {x})});
    MemoryPlan plan = plan_memory(root);
    EXPECT_EQ(planned(root, plan), "");
    plan.once = {plan.every_run[0]};
    plan.every_run.erase(plan.every_run.begin());
    return planned(root, plan);
  };
  EXPECT_THAT(with_first_call_once(write(buffer(), {constant()})),
              AllOf(HasSubstr("in a later run, call 1"), HasSubstr("as call 1 leaves it in the run before")));
  EXPECT_THAT(with_first_call_once(reader), HasSubstr("runs only once"));
  const UOp size = cast(size_node(graph, Size({"n", 0, 9})), DType::U8);
  EXPECT_THAT(with_first_call_once(write(buffer(), {}, size)), HasSubstr("runs only once"));
}

/// A real plan, in which `a` is live while `b`, `c` and `d` are made from it.
class Memory : public Order {
 protected:
  Memory() {
    compile(testing::program(graph,
                             "input x: i32[64]\na = x - flip(x, [true]) * x\nb = a - flip(a, [true]) * a\n"
                             "c = b - flip(b, [true]) * b\nd = c - flip(c, [true]) * c\n"
                             "output y = d - flip(d, [true]) * a"),
            {.observers = {&seen}, .disabled_fusions = {"recompute"}});
  }
  UOp written_by(size_t call) const { return storage_of(seen.plan.every_run.at(call)[1]); }
  int64_t& offset_of(size_t call) { return seen.plan.offsets.at(written_by(call)); }
  std::string findings() const { return planned(seen.kernel_graph, seen.plan); }

  Recorder seen;
};

TEST_F(Memory, ReuseAfterTheLastReadIsProved) {
  EXPECT_EQ(offset_of(1), offset_of(3));
  EXPECT_EQ(findings(), "");
}

TEST_F(Memory, AnEarlyReuseIsNamed) {
  offset_of(3) = offset_of(0);
  EXPECT_THAT(findings(),
              AllOf(HasSubstr("refuted memory plan_memory: memory is reused early: call 3"),
                    HasSubstr(fmt::format("while buffer {} (i32[64]), at bytes 0 to 256, is still live",
                                          written_by(0).arg_as<BufferArg>().id))));
}

TEST_F(Memory, ACallMayNotWriteOverPartOfWhatItReads) {
  seen.plan.arena_bytes *= 10;
  offset_of(2) = 2048;
  for (const int64_t shift : {-256, -192, 0, 192, 256}) {
    offset_of(3) = 2048 + shift;
    EXPECT_EQ(findings().empty(), std::abs(shift) == 256) << shift;
  }
}

TEST_F(Memory, ABufferStaysInTheArenaAndAligned) {
  const int64_t end = seen.plan.arena_bytes;
  for (const int64_t offset : {end - 64, int64_t{-256}}) {
    offset_of(3) = offset;
    EXPECT_THAT(findings(), HasSubstr("leaves the arena"));
  }
  seen.plan.arena_bytes *= 2;
  offset_of(3) = end + 4;
  EXPECT_THAT(findings(), HasSubstr("is not aligned to 64"));
}

TEST_F(Memory, WhatOutlastsARunIsNotInTheArena) {
  seen.plan.offsets[written_by(4)] = std::exchange(seen.plan.arena_bytes, 4096);
  EXPECT_THAT(findings(), HasSubstr("must outlast a run"));

  const UOp packed = write(buffer(), {constant()});
  const UOp root = sink({write(buffer(), {x, packed})});
  MemoryPlan plan = plan_memory(root);
  plan.offsets[storage_of(packed)] = std::exchange(plan.arena_bytes, 64);
  EXPECT_THAT(planned(root, plan), HasSubstr("must outlast a run"));
}

TEST(SlowOrder, FuzzedProgramsAreProved) {
  int64_t placed = 0;
  for (int number = 0; number < testing::effort(40, 2000); ++number) {
    Graph graph;
    const fuzz::Case sample = fuzz::generate_case(graph, 0, number, MathMode::Default);
    Ledger ledger;
    CompilationValidator validator(ledger, {}, CompilationValidator::Order);
    compile(sample.sink, {.observers = {&validator}, .random_actions = sample.random_actions});
    ledger.settle(1);
    EXPECT_GT(ledger.tally(Check::Order).proved, 0);
    for (const Finding& finding : ledger.findings()) ADD_FAILURE() << number << ": " << finding.detail;
    placed += ledger.tally(Check::Memory).proved;
  }
  EXPECT_GT(placed, 0);
}

}  // namespace
}  // namespace tenet
