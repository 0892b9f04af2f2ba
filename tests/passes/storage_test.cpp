#include "passes/kernel_graph.h"
#include "tests/passes/scheduling.h"

namespace tenet {
namespace {

class Storage : public testing::Scheduling {
 protected:
  /// For each call in order, the state that it writes, or `-` for another buffer.
  std::string writes(const std::string& text, const Inputs& inputs = {}) {
    std::string names;
    for (const UOp call : calls(text, inputs)) {
      const UOp written = storage_of(call[1]);
      names += is_state(written) ? written.arg_as<ParamArg>().name : "-";
    }
    return names;
  }
};

TEST_F(Storage, ARowThatIsStagedFromTheOutputIsNotOverwrittenUnderItself) {
  EXPECT_EQ(writes("state a: i32[4, 6]\nassign a = a - reshape(sum(a, [1]), [4, 1])"), "-a");
}

TEST_F(Storage, AWriteWaitsForTheReadsBeforeIt) {
  EXPECT_EQ(writes("state a: i32[3]\nold = a\nassign a = a + 1\noutput a\noutput d = old * old"), "-a");
  const UOp waiting = kernel_graph[0][1][1];
  ASSERT_EQ(waiting.op(), Op::After);
  EXPECT_EQ(waiting[1], kernel_graph[1][1]);
}

TEST_F(Storage, AKernelThatNeedsTheOldValueAndTheNewKeepsThemApart) {
  EXPECT_EQ(writes("state a: f32[3]\nold = a\nassign a = exp(a)\noutput d = a - old"), "--a");
}

TEST_F(Storage, ASwapTakesOneTemporary) {
  const std::string order =
      writes("state a: i32[3]\nstate b: i32[3]\nold = a\nassign a = b * 2\nassign b = old * 3");
  EXPECT_EQ(order, "-ba");
}

TEST_F(Storage, ACacheIsWrittenOnlyAtItsPosition) {
  Array position(DType::I64, {});
  position.set(0, Scalar::from_int(DType::I64, 3));
  EXPECT_EQ(
      writes("dim p: 0..7\nstate k: i32[8, 4]\ninput x: i32[1, 4]\nassign shrink(k, [p, 0], [1, 4]) = x\n"
             "output y = sum(shrink(k, [0, 0], [p + 1, 4]), [0])",
             {{"p", position}}),
      "k-");
  EXPECT_EQ(trip_count(find_all(calls_of(kernel_graph)[0][0], Op::Range)), 4);
}

TEST_F(Storage, AnOutputIsNotOverwrittenByALaterUpdate) {
  EXPECT_EQ(writes("input x: i32[6]\nt = x * x\noutput before = t\nassign shrink(t, [0], [2]) = 1\noutput t"),
            "---");
  EXPECT_NE(storage_of(kernel_graph[0]), storage_of(kernel_graph[1]));
}

TEST_F(Storage, APutAtPositionsFromTheDataAppliesThemInOrder) {
  calls("input x: i32[2, 3]\ninput at: i64[3, 4]\ninput v: i32[3, 4]\noutput y = put(x, at * 2, v)");
}

}  // namespace
}  // namespace tenet
