// The checks of a final program, on programs that are right and on ones that are broken on purpose.

#include <gmock/gmock.h>

#include "ir/core/pitch.h"
#include "passes/codegen/linear.h"
#include "passes/codegen/lower.h"
#include "tests/support/programs.h"
#include "tests/verify/validate/planted.h"
#include "verify/validate/validator.h"

namespace tenet {
namespace {

using ::testing::AllOf;
using testing::edited;
using ::testing::HasSubstr;
using ::testing::Not;
using testing::with_source;

/// Five rows of 13, in vectors of 8 with a tail.
const std::string kTail = R"(
y = buffer(argument, 0, f32[5, 13])
x = buffer(argument, 1, f32[5, 13])
i = range(0, 5, parallel)
j = range(1, 2)
v = range(2, 8, vector)
sink(end(store(y[i, j * 8 + v], load(x[i, j * 8 + v])), i, j, v))
)";

/// Two nests, the first with a task for each of `m * n` rows.
const std::string kSymbolic = R"(
y = buffer(argument, 0, f32[4, 9, 3])
m = var("m", index, 0, 4)
n = var("n", index, 1, 9)
b = range(0, 4, parallel)
i = range(1, 9, parallel)
j = range(2, 2)
sink(end(store(y[b, i, j], f32(1), b < m and i < n), b, i, j), end(store(y[b, i, 2], f32(2), b < m and i < n), b, i))
)";

/// On each of three trips, 64 threads fill a stage and then read it backwards.
const std::string kShared = R"(
y = buffer(argument, 0, f32[3, 64])
x = buffer(argument, 1, f32[3, 64])
s = buffer(local, 0, f32[64])
k = range(0, 3)
u = range(1, 2, warp)
v = range(2, 32, lane)
w = range(3, 2, warp)
l = range(4, 32, lane)
t = stage(s, end(store(s[u * 32 + v], load(x[k, u * 32 + v])), u, v))
sink(end(store(y[k, w * 32 + l], load(t[63 - w * 32 - l])), k, w, l))
)";

/// The same over eight trips, two of which are always being copied ahead.
std::string pipelined(const std::string& gate = "true") {
  return fmt::format(R"(
y = buffer(argument, 0, f32[8, 64])
x = buffer(argument, 1, f32[8, 64])
s = buffer(local, 0, f32[64])
k = range(0, 8)
u = range(1, 2, warp)
v = range(2, 32, lane)
w = range(3, 2, warp)
l = range(4, 32, lane)
t = stage(s, end(store(s[u * 32 + v], load(x[k, u * 32 + v])), u, v), [3, 0])
sink(end(store(y[k, w * 32 + l], load(t[63 - w * 32 - l]), {}), k, w, l))
)",
                     gate);
}

class Safety : public ::testing::Test {
 protected:
  UOp kernel(const std::string& text) { return testing::program(graph_, "stage kernel\n" + text); }
  UOp lowered(UOp kernel) { return full_rewrite(kernel, context_); }

  std::string judged(UOp kernel, UOp linear, const IndexTypes& types = index_type) {
    ledger_.emplace();
    CompilationValidator validator(*ledger_, {}, CompilationValidator::Safety, types);
    validator.kernel_lowered(kernel, linear, Target());
    return testing::findings_of(*ledger_);
  }
  std::string judged(const std::string& text) { return judged(kernel(text), lowered(kernel(text))); }
  std::string judged(const std::string& text, const std::function<UOp(UOp)>& fault) {
    EXPECT_EQ(judged(text), "");
    return judged(kernel(text), edited(lowered(kernel(text)), fault));
  }

  std::function<UOp(UOp)> ungated(Op op) {
    return [this, op](UOp node) {
      return node.op() == op ? with_source(node, node.sources().size() - 1, graph_.boolean(true)) : UOp();
    };
  }
  std::function<UOp(UOp)> with_trips(int64_t trips) {
    return [this, trips](UOp node) {
      return node.op() == Op::Range ? graph_.make(Op::Range, {}, RangeArg{7, trips}) : UOp();
    };
  }

  Graph graph_;
  PassContext context_{{}};
  std::optional<Ledger> ledger_;
};

TEST_F(Safety, EachKindOfObligationIsCounted) {
  EXPECT_EQ(judged(kTail), "");
  EXPECT_EQ(ledger_->tally(Check::Bounds).proved, 2);
  EXPECT_EQ(ledger_->tally(Check::Race).proved, 1);
  EXPECT_EQ(ledger_->tally(Check::Coverage).proved, 1);
  EXPECT_GT(ledger_->tally(Check::Overflow).proved, 4);
}

TEST_F(Safety, ADroppedGateIsCaught) {
  EXPECT_THAT(
      judged(kTail, ungated(Op::Load)),
      AllOf(HasSubstr("refuted bounds a kernel of f32[5, 13]: the offset of a load is outside argument 1"),
            HasSubstr("task = 4"), Not(HasSubstr("race"))));
  // The overshoot of every row but the last lands in the next, which is another task's.
  EXPECT_THAT(judged(kTail, ungated(Op::Store)),
              AllOf(HasSubstr("the offset of a store is outside argument 0"), HasSubstr("refuted race")));
}

TEST_F(Safety, AGatherMustGateWhatItsDataSays) {
  const std::string gather = R"(
y = buffer(argument, 0, f32[6])
at = buffer(argument, 1, i8[6])
x = buffer(argument, 2, f32[100])
i = range(0, 6)
sink(end(store(y[i], load(x[index(load(at[i]))])), i))
)";
  EXPECT_THAT(judged(gather, ungated(Op::Load)),
              HasSubstr("refuted bounds a kernel of f32[6]: the offset of a load"));
}

TEST_F(Safety, ALoopThatIsOffByOneIsCaught) {
  const std::string copy = R"(
y = buffer(argument, 0, i32[6])
i = range(0, 6)
sink(end(store(y[i], i32(i)), i))
)";
  EXPECT_EQ(judged(copy, with_trips(7)),
            "refuted bounds a kernel of i32[6]: the offset of a store is outside argument 0 (i32[6]): it is "
            "6 at r7 = 6\n");
  EXPECT_EQ(judged(copy, with_trips(5)),
            "refuted coverage a kernel of i32[6]: element 5 of i32[6] is never written\n");
}

TEST_F(Safety, ALostCopyOfAnUnrolledStoreIsCaught) {
  const std::string head = "y = buffer(argument, 0, i32[4, 3])\ni = range(0, 4)\n";
  const UOp whole = kernel(head + "u = range(1, 3, unrolled)\nsink(end(store(y[i, u], 1), i, u))");
  const UOp part = kernel(head + "u = range(1, 2, unrolled)\nsink(end(store(y[i, u], 1), i, u))");
  EXPECT_EQ(judged(whole, lowered(whole)), "");
  EXPECT_THAT(judged(whole, lowered(part)), HasSubstr("refuted coverage"));
}

TEST_F(Safety, A32BitOffsetThatOverflowsIsCaught) {
  const auto blocks = [&](int64_t count) {
    return kernel(fmt::format(R"(
y = buffer(argument, 0, u8[{0}, 1024])
block = range(0, {0})
lane = range(1, 1024)
sink(end(store(y[block, lane], 1), block, lane))
)",
                              count));
  };
  const auto narrow = [](UOp /*instruction*/) { return DType::I32; };
  const UOp largest = blocks(int64_t{1} << 21);
  const UOp too_large = blocks((int64_t{1} << 21) + 1);
  EXPECT_EQ(judged(largest, lowered(largest), narrow), "");
  EXPECT_EQ(judged(too_large, lowered(too_large)), "");
  EXPECT_THAT(
      judged(too_large, lowered(too_large), narrow),
      HasSubstr(
          "refuted overflow a kernel of u8[2097153, 1024]: an index of a `mul` does not fit in i32: it is "
          "2147483648"));
}

TEST_F(Safety, TasksThatShareAnElementRace) {
  const auto with = [&](const std::string& store) {
    return judged(
        "y = buffer(argument, 0, i32[12])\nat = buffer(argument, 1, i32[12])\n"
        "i = range(0, 6, parallel)\nj = range(1, 2)\nsink(end(" +
        store + ", i, j))");
  };
  EXPECT_EQ(with("store(y[i * 2 + j], load(y[i * 2 + j]) + 1)"), "");
  EXPECT_EQ(with("store(y[j * 6 + i], 1)"), "");
  EXPECT_THAT(with("store(y[i + j], 1)"),
              HasSubstr("refuted race a kernel of i32[12]: one task stores to element"));
  EXPECT_THAT(with("store(y[i * 2 + j], load(y[i * 2 + j + 1]))"), HasSubstr("while another loads it"));
  EXPECT_THAT(with("store(y[index(load(at[i]))], 1)"), HasSubstr("refuted race"));
}

TEST_F(Safety, TasksThatAreCountedBySizesAreFollowed) {
  EXPECT_EQ(judged(kSymbolic), "");
  EXPECT_EQ(ledger_->tally(Check::Race).proved, 2);
  std::string fewer = kSymbolic;
  fewer.replace(fewer.rfind("i < n"), 5, "i + 1 < n");
  EXPECT_THAT(judged(kernel(kSymbolic), lowered(kernel(fewer))),
              AllOf(HasSubstr("refuted coverage"), HasSubstr("is never written at")));
}

TEST_F(Safety, APackedBufferIsWrittenOnlyWithinItsLiveRows) {
  const std::string packed = R"(
dim m: 0..4
dim n: 1..9
y = buffer(argument, 0, f32[m, n, 3])
b = range(0, 4, parallel)
i = range(1, 9, vector)
j = range(2, 3)
sink(end(store(y[b, i, j], f32(1)), b, j, i))
)";
  EXPECT_THAT(judged(packed, ungated(Op::Store)), HasSubstr("refuted bounds"));
  const auto by_the_bound = [&](UOp node) {
    return node.op() == Op::Var && is_pitch(node.arg_as<VarArg>().name) ? graph_.index(9) : UOp();
  };
  EXPECT_THAT(judged(packed, by_the_bound), HasSubstr("runs past the end of an axis"));
}

TEST_F(Safety, DivisionsAreSeenThroughTheirMagicMultipliers) {
  const auto transposed = [&](int64_t rows, int64_t columns) {
    return fmt::format(R"(
y = buffer(argument, 0, u8[{1}, {0}])
x = buffer(argument, 1, u8[{0}, {1}])
i = range(0, {2}, parallel)
sink(end(store(y[i % {1}, i // {1}], load(x[(i - 3) // {1}, (i - 3) % {1}])), i))
)",
                       rows, columns, rows * columns);
  };
  EXPECT_EQ(judged(transposed(13, 7)), "");
  EXPECT_EQ(judged(transposed(1'000'003, 70'001)), "");
  const auto with_a_larger_multiplier = [&](UOp node) {
    const bool is_magic = node.op() == Op::Mul && node[1].is_const() && node[1].value().as_int() > 13;
    return is_magic ? with_source(node, 1, graph_.index(static_cast<int64_t>(node[1].value().as_int()) + 9))
                    : UOp();
  };
  EXPECT_THAT(judged(transposed(13, 7), with_a_larger_multiplier), HasSubstr("refuted"));
}

TEST_F(Safety, EachBarrierAroundASharedStageIsNeeded) {
  for (const int64_t number : {0, 1}) {
    const auto dropped = [&](UOp node) {
      return node.op() == Op::Barrier && node.arg_as<int64_t>() == number ? graph_.make(Op::Group, {})
                                                                          : UOp();
    };
    EXPECT_THAT(judged(kShared, dropped),
                AllOf(HasSubstr("refuted race"), HasSubstr("of the shared f32[64] while another loads")));
  }
}

TEST_F(Safety, APipelineNeedsEachCommitAndItsWait) {
  const auto without = [&](Op op, int64_t number) {
    const UOp node = find_all(lowered(kernel(pipelined())), op).at(number);
    return judged(pipelined(), [&](UOp other) { return other == node ? graph_.make(Op::Group, {}) : UOp(); });
  };
  const auto is_named = AllOf(HasSubstr("refuted race"), HasSubstr("no `wait` comes between"));
  EXPECT_THAT(without(Op::Wait, 0), is_named);
  for (const int64_t number : {0, 1, 2}) EXPECT_THAT(without(Op::Commit, number), is_named) << number;
  const auto leaves_more = [&](UOp node) {
    const bool is_in_loop = node.op() == Op::Wait && node.arg_as<Ints>()[1] == 1;
    return is_in_loop ? graph_.make(Op::Wait, {}, Ints{99, 2}) : UOp();
  };
  EXPECT_THAT(judged(pipelined(), leaves_more), is_named);
}

TEST_F(Safety, APipelineNeedsItsBarrierAndAllItsSlots) {
  EXPECT_THAT(judged(pipelined(),
                     [&](UOp node) { return node.op() == Op::Barrier ? graph_.make(Op::Group, {}) : UOp(); }),
              HasSubstr("refuted race"));
  const auto has_two_slots = [&](UOp node) {
    return node.op() == Op::TruncMod && node[1] == graph_.index(3) ? with_source(node, 1, graph_.index(2))
                                                                   : UOp();
  };
  EXPECT_THAT(judged(pipelined(), has_two_slots), HasSubstr("refuted race"));
}

TEST_F(Safety, APipelineMayBeStoppedEarlyByASize) {
  const std::string text = pipelined(R"(k < var("n", index, 0, 8))");
  EXPECT_EQ(shortened_loops(lowered(kernel(text))).size(), 1);
  EXPECT_EQ(find_all(lowered(kernel(text)), Op::AsyncStore).size(), 3);
  EXPECT_EQ(judged(text), "");
}

TEST_F(Safety, ThreadsMayNotStoreToOneElementOrBeyondSharedMemory) {
  const UOp warps_size = graph_.index(32);
  EXPECT_THAT(judged(kShared, [&](UOp node) { return node == warps_size ? graph_.index(31) : UOp(); }),
              HasSubstr("refuted race"));
  EXPECT_THAT(judged(kShared, [&](UOp node) { return node == warps_size ? graph_.index(33) : UOp(); }),
              HasSubstr("is outside shared buffer"));
}

}  // namespace
}  // namespace tenet
