#include "passes/memory_plan.h"

#include <gtest/gtest.h>

#include <random>

#include "ir/core/symbolic.h"
#include "passes/kernel_graph.h"
#include "tests/support/kernel_graphs.h"

namespace tenet {
namespace {

class Planner : public ::testing::Test, protected testing::KernelGraphs {};

TEST_F(Planner, AChainNeedsTwoBuffersAndItsResultIsNotOneOfThem) {
  UOp last = input("x");
  for (int i = 0; i < 7; ++i) last = write(buffer(100), {last});
  const MemoryPlan plan = plan_memory(sink({last}));
  EXPECT_EQ(plan.arena_bytes, 2 * 128);
  EXPECT_EQ(plan.offsets.size(), 6);
  EXPECT_FALSE(plan.offsets.contains(storage_of(last)));
}

TEST_F(Planner, SmallBuffersShareWhatALargeOneLeft) {
  const UOp narrow = write(buffer(), {write(buffer(1024), {input("x")})});
  UOps parts;
  for (int i = 0; i < 4; ++i) parts.push_back(write(buffer(256), {narrow}));
  EXPECT_EQ(plan_memory(sink({write(buffer(), parts)})).arena_bytes, 1024 + 64);
}

TEST_F(Planner, ABufferThatIsUpdatedInPlaceLivesThroughAllItsStates) {
  const UOp first = write(buffer(), {input("x")});
  const UOp reader = write(buffer(), {first});
  const UOp far = write(buffer(), {reader});
  const UOp second = write(awaiting(first, reader), {far});
  EXPECT_EQ(plan_memory(sink({write(buffer(), {second})})).arena_bytes, 3 * 64);
}

TEST_F(Planner, OnlyWhatNoRunCanChangeIsComputedOnce) {
  const UOp fixed = write(buffer(), {write(buffer(), {constant()})});
  const UOp sized = write(buffer(), {}, cast(size_node(graph, Size({"n", 0, 9})), DType::U8));
  const UOp from_state = write(buffer(), {state("s")});
  const UOp cleared = write(state("t"), {});
  const UOp from_cleared = write(buffer(), {cleared});
  const UOp root = sink(
      {write(buffer(), {fixed, write(buffer(), {sized}), from_state, from_cleared}), cleared}, {"y", "t"});
  EXPECT_EQ(constant_buffers(root), (NodeSet{storage_of(fixed), storage_of(fixed[1][2])}));
  EXPECT_EQ(plan_memory(root).once, (UOps{fixed[1][2][1], fixed[1]}));
}

TEST_F(Planner, AConstantThatIsOverwrittenIsMadeAgainIfAnyRunNeedsIt) {
  for (const bool reader_varies : {false, true}) {
    const UOp first = write(buffer(), {constant()});
    const UOp reader = write(buffer(), {first, reader_varies ? input("x") : constant()});
    const UOp second = write(awaiting(first, reader), {reader_varies ? constant() : input("x")});
    EXPECT_EQ(constant_buffers(sink({write(buffer(), {reader, second})})), NodeSet{}) << reader_varies;
  }
}

TEST_F(Planner, StaysNearThePeakOfLiveBytesAndNeverOverlaps) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (const size_t reach : {3, 10, 100}) {
    UOps states = {input("x")};
    for (int i = 0; i < 300; ++i) {
      const UOp earlier = states[states.size() - 1 - random() % std::min(reach, states.size())];
      states.push_back(write(buffer(64 * (1 + random() % 100)), {states.back(), earlier}));
    }
    const MemoryPlan plan = plan_memory(sink({states.back()}));
    std::unordered_map<UOp, UOp> last_user;
    for (const UOp call : plan.every_run) {
      for (const UOp state : call.sources().subspan(1)) last_user[storage_of(state)] = call;
    }
    std::map<int64_t, UOp> live;
    int64_t peak = 0;
    for (const UOp call : plan.every_run) {
      if (plan.offsets.contains(call[1])) {
        ASSERT_TRUE(live.emplace(plan.offsets.at(call[1]), call[1]).second);
      }
      int64_t end = 0;
      int64_t bytes = 0;
      for (const auto& [offset, placed] : live) {
        ASSERT_GE(offset, end);
        end = offset + byte_count(placed);
        bytes += byte_count(placed);
      }
      peak = std::max(peak, bytes);
      std::erase_if(live, [&](const auto& entry) { return last_user.at(entry.second) == call; });
    }
    EXPECT_LE(plan.arena_bytes, peak * 5 / 4) << reach;
  }
}

TEST_F(Planner, ThousandsOfBuffersThatAreAllLiveAreStacked) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  UOps forward = {input("x")};
  int64_t total = 0;
  for (int i = 0; i < 5000; ++i) {
    forward.push_back(write(buffer(64 * (1 + random() % 100)), {forward.back()}));
    total += byte_count(forward.back());
  }
  UOp backward = forward.back();
  for (size_t i = forward.size() - 1; i-- > 0;) backward = write(buffer(), {backward, forward[i]});
  EXPECT_LE(plan_memory(sink({backward})).arena_bytes, total + total / 100);
}

}  // namespace
}  // namespace tenet
