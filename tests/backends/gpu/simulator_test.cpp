// The simulator, on PTX that no compiler wrote. The expected values are worked out from the ISA's text.

#include <gmock/gmock.h>

#include <span>
#include <utility>

#include "backends/cuda/stream.h"
#include "support/error.h"

namespace tenet::cuda {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Ne;

constexpr int kWords = 64;

struct Shape {
  unsigned threads = 1;
  unsigned groups = 1;
  unsigned shared_bytes = 256;
  bool is_written = false;  ///< the buffer, beforehand
};

struct Ran {
  std::vector<uint32_t> words;
  Counts counts;
  std::string fault;
};

/// The body finds a buffer at `%base`, its own word of that at `%own`, its own word of shared memory at
/// `%near`, and its number in `%t`.
Ran run(const std::string& body, Shape shape = {}) {
  Ran ran{std::vector<uint32_t>(kWords)};
  try {
    Stream stream({.simulate = true});
    const Stream::Use use(stream);
    const Driver& driver = stream.driver();
    stream.load_module(R"(.version 8.0
.target sm_80
.address_size 64
.extern .shared .align 16 .b8 memory[];
.visible .entry k(.param .u64 k_out) {
  .reg .pred %p; .reg .b16 %h<2>; .reg .b32 %t, %near, %r<12>; .reg .b64 %base, %own, %d<2>;
  ld.param.u64 %base, [k_out]; mov.u32 %t, %tid.x; mad.wide.u32 %own, %t, 4, %base;
  mov.u32 %near, memory; mad.lo.s32 %near, %t, 4, %near;
)" + body + "\n}\n");
    Address address = stream.allocate(4 * kWords);
    if (shape.is_written) driver.fill(address, 0, 4 * kWords, stream.handle());
    void* parameter = &address;
    driver.take_counts(&ran.counts);
    driver.launch(stream.function("k", shape.shared_bytes), shape.groups, 1, 1, shape.threads, 1, 1,
                  shape.shared_bytes, stream.handle(), &parameter, nullptr);
    stream.wait();
    driver.download(ran.words.data(), address, 4 * kWords, stream.handle());
    driver.take_counts(&ran.counts);
  } catch (const std::exception& error) {
    ran.fault = error.what();
  }
  return ran;
}

/// What the instructions leave in `%r0`.
uint32_t result_of(const std::string& instructions) {
  const Ran ran = run(instructions + " st.global.u32 [%own], %r0;");
  EXPECT_EQ(ran.fault, "");
  return ran.words[0];
}

TEST(Simulator, ComputesIntegersAsTheIsaSays) {
  const std::vector<std::pair<std::string, uint32_t>> cases = {
      {"mul.hi.s32 %r0, -2, 0x40000001;", 0xffffffff},
      {"mul.hi.u32 %r0, -2, 4;", 3},
      {"mul.hi.u64 %d0, -1, -1; cvt.u32.u64 %r0, %d0;", 0xfffffffe},
      {"mul.wide.s16 %r0, 0xffff, 3;", -3},
      {"div.s32 %r0, -7, 2;", -3},
      {"rem.s32 %r0, -7, 2;", -1},
      {"shl.b32 %r0, 1, 33;", 0},
      {"shr.s32 %r0, -8, 200;", -1},
      {"shr.u32 %r0, -8, 32;", 0},
      {"shf.l.wrap.b32 %r0, 0xc0000000, 1, 33;", 3},
      {"shf.r.clamp.b32 %r0, 5, 9, 40;", 9},
      {"bfe.s32 %r0, 0x0f80, 4, 8;", -8},
      {"bfe.u32 %r0, 0x80000000, 28, 8;", 8},
      {"bfi.b32 %r0, 0xab, 0x11111111, 8, 4;", 0x11111b11},
      {"prmt.b32 %r0, 0x33221180, 0x77665544, 0x8741;", 0xff774411},
      {"dp2a.hi.s32.u32 %r0, 0x0002ffff, 0x80030000, 10;", 263},
      {"dp4a.u32.s32 %r0, 0x010000ff, 0x050000ff, 0;", -250},
      {"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 1;", 7},
      {"sub.cc.s64 %d0, 0, 1; subc.cc.s64 %d0, 0, 0; subc.u32 %r0, 5, 1;", 3},
      {"table: .branchtargets a, b; mov.b32 %r0, 1; brx.idx %r0, table; a: mov.b32 %r0, 7; b:", 1},
      {"min.u32 %r0, -1, 5;", 5},
      {"max.s32 %r0, -1, 5;", 5},
      {"mov.b32 %r0, {1, 2};", 0x20001},
      {"mov.b64 {_, %r0}, 0x700000009;", 7},
      {"cvt.s32.s8 %r0, 0x180;", -128},
      {"setp.lt.u32 %p, 1, -1; selp.b32 %r0, 7, 8, %p;", 7},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(result_of(text), expected) << text;
}

TEST(Simulator, ComputesFloatsAsTheIsaSays) {
  const std::vector<std::pair<std::string, uint32_t>> cases = {
      {"add.rn.f32 %r0, 0f00000001, 0f00000001;", 2},
      {"add.rn.ftz.f32 %r0, 0f00000001, 0f00000001;", 0},
      {"fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002;", 0x28800000},
      {"max.f32 %r0, 0f7FC00000, 0f3F800000;", 0x3f800000},
      {"min.NaN.f32 %r0, 0f00000000, 0f80000000;", 0x80000000},
      {"setp.ne.f32 %p, 0f7FC00000, 0f00000000; selp.b32 %r0, 1, 0, %p;", 0},
      {"setp.neu.f32 %p, 0f7FC00000, 0f00000000; selp.b32 %r0, 1, 0, %p;", 1},
      {"cvt.rni.f32.f32 %r0, 0f40200000;", 0x40000000},
      {"cvt.rzi.s32.f32 %r0, 0fFF800000;", 0x80000000},
      {"cvt.rzi.u32.f32 %r0, 0f7FC00000;", 0},
      {"cvt.rzi.u32.f64 %r0, 0d7FF8000000000000;", 0x80000000},
      {"cvt.rn.f32.u64 %r0, 0x8000008000000001;", 0x5f000001},
      {"cvt.rz.f32.f64 %r0, 0d7FEFFFFFFFFFFFFF;", 0x7f7fffff},
      {"cvt.rn.f16x2.f32 %r0, 0f477FF000, 0f33800000;", 0x7c000001},
      {"cvt.rn.bf16x2.f32 %r0, 0f3F808000, 0f3F818000;", 0x3f803f82},
      {"cvt.f32.f16 %r0, 0x8001;", 0xb3800000},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(result_of(text), expected) << text;
}

TEST(Simulator, GivesHostileValuesWhereTheIsaPromisesNone) {
  EXPECT_THAT(result_of("div.u32 %r0, 5, 0;"), AllOf(Ne(0), Ne(5), Ne(0xffffffff)));
  EXPECT_NE(result_of("mov.b32 %r0, %r1;"), 0);
  EXPECT_NE(result_of("div.rn.f32 %r0, 0f00000000, 0f00000000;"), 0x7fc00000);
  EXPECT_NE(result_of("div.approx.f32 %r0, 0f40000000, 0f3F800000;"), 0x40000000);
  EXPECT_NE(result_of("mul.f32 %r0, 0f40000000, 0f3F800000;"), 0x40000000);
}

TEST(Simulator, LanesPartAndMeetAgainForAShuffle) {
  const Ran ran = run(R"(mov.b32 %r0, 0; mov.b32 %r1, %t;
again: setp.eq.s32 %p, %r1, 0; @%p bra done; add.s32 %r0, %r0, 2; sub.s32 %r1, %r1, 1; bra again;
done: shfl.sync.bfly.b32 %r0, %r0, 3, 31, -1; st.global.u32 [%own], %r0;)",
                      {.threads = 32});
  EXPECT_THAT(std::span(ran.words).first(5), ElementsAre(6, 4, 2, 0, 14)) << ran.fault;
}

// Lane 6 holds A[1][4] in its first register, and lane 14 holds B[4][3]. Their product is D[1][3], which is
// the second sum of lane 5.
TEST(Simulator, LaysOutATensorCoresOperandsAsTheIsaDoes) {
  Ran ran = run(
      R"(setp.eq.s32 %p, %t, 6; selp.b32 %r4, 0x4000, 0, %p; setp.eq.s32 %p, %t, 14; selp.b32 %r5, 0x4200, 0, %p;
mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%r0, %r1, %r2, %r3}, {%r4, 0, 0, 0}, {%r5, 0}, {0, 0, 0, 0};
st.global.u32 [%own], %r1;)",
      {.threads = 32});
  EXPECT_EQ(std::exchange(ran.words[5], 0), 0x40c00000) << ran.fault;
  EXPECT_THAT(std::span(ran.words).first(32), Each(0));
}

void expect_fault(const std::string& body, Shape shape, const std::string& kind,
                  const std::string& instruction) {
  EXPECT_THAT(run(body, shape).fault, AllOf(HasSubstr(kind), HasSubstr(instruction))) << body;
}

TEST(Simulator, NamesABadAccessAndItsInstruction) {
  for (const auto& [kind, access] : std::vector<std::pair<std::string, std::string>>{
           {"out-of-bounds store of 4 bytes at offset 256 of 256 bytes of global",
            "st.global.u32 [%own+256], 1"},
           {"out-of-bounds load of 4 bytes at offset -4", "ld.global.u32 %r0, [%own+-4]"},
           {"of shared memory", "st.shared.u8 [%near+256], 1"},
           {"near no allocation", "ld.u32 %r0, [0]"},
           {"misaligned store of 8 bytes", "st.global.v2.u32 [%own+4], {1, 2}"},
           {"uninitialised load", "ld.global.u32 %r0, [%own]"},
           {"uninitialised load", "ld.shared.u32 %r0, [%near]"}})
    expect_fault(access + ";", {}, kind, "at line 9: " + access);
}

TEST(Simulator, ALoadNeedsOnlyTheBytesThatItIsSaidToUse) {
  const auto load = [](const std::string& mask) {
    return run("st.global.u16 [%own], 7; .pragma \"used_bytes_mask " + mask +
               "\"; ld.global.u32 %r0, [%own];")
        .fault;
  };
  EXPECT_EQ(load("3"), "");
  EXPECT_THAT(load("7"), HasSubstr("uninitialised"));
}

TEST(Simulator, AMaskInACommentPromisesNothing) {
  const auto loaded = [](const std::string& mark) {
    return result_of("st.global.u32 [%own], 0x50007;\n" + mark +
                     ".pragma \"used_bytes_mask 3\";\nld.global.u32 %r0, [%own];");
  };
  EXPECT_NE(loaded(""), 0x50007);
  EXPECT_EQ(loaded("// "), 0x50007);
}

TEST(Simulator, NamesBothSidesOfARace) {
  const std::string store = "st.shared.u32 [%near], %t;\n";
  const std::string load = "xor.b32 %r1, %near, 4; ld.shared.u32 %r0, [%r1];\n";
  const std::string barrier = "bar.sync 0;\n";
  EXPECT_EQ(run(store + barrier + load + barrier + store, {.threads = 64, .groups = 2}).fault, "");
  expect_fault(store + load, {.threads = 2}, "after the store by thread 1 (line 9: st.shared",
               "at line 10: ld.shared");
  expect_fault(store + barrier + load + store, {.threads = 2}, "after the load by", "at line 12: st.shared");
  expect_fault("st.global.u32 [%base], 1;", {.threads = 2}, "race", "st.global");
  expect_fault("st.global.u32 [%own], 1; bar.sync 0;", {.groups = 2}, "by another group", "st.global");
  expect_fault("st.global.u32 [%own], 1; ld.global.nc.u32 %r0, [%own];", {}, "race", "ld.global.nc");
  expect_fault("ld.global.nc.u32 %r0, [%own]; bar.sync 0; st.global.u32 [%own], 1;", {.is_written = true},
               "read-only cache", "st.global");
  EXPECT_EQ(run("cvt.u64.u32 %d0, %t; add.s64 %d0, %d0, %base; st.global.u8 [%d0], 1;", {.threads = 4}).fault,
            "");
}

const std::string kCopy = "cp.async.ca.shared.global [%near], [%own], 4;\n";
const std::string kCommit = "cp.async.commit_group;\n";

TEST(Simulator, AnAsynchronousCopyLastsUntilAWaitCoversItsBatch) {
  const std::string load = "ld.shared.u32 %r0, [%near];";
  const Shape shape{.is_written = true};
  EXPECT_EQ(run(kCopy + kCommit + "cp.async.wait_group 0;" + load, shape).fault, "");
  EXPECT_EQ(run(kCopy + kCommit + kCommit + "cp.async.wait_group 1;" + load, shape).fault, "");
  for (const std::string& between :
       {kCommit + "bar.sync 0;", kCommit + "cp.async.wait_group 1;", std::string("cp.async.wait_group 0;")})
    expect_fault(fmt::format("{}{}{}", kCopy, between, load), shape, "missing wait: a load",
                 "(line 9: cp.async.ca");
  expect_fault(kCopy + kCopy, shape, "missing wait: a store", "at line 10: cp.async.ca");
}

TEST(Simulator, AnotherThreadSeesACopyOnlyAfterTheWaitAndThenABarrier) {
  const std::string wait = "cp.async.wait_group 0;\n";
  const std::string barrier = "bar.sync 0;\n";
  const std::string load = "xor.b32 %r1, %near, 4; ld.shared.u32 %r0, [%r1];\n";
  const Shape shape{.threads = 2, .is_written = true};
  EXPECT_EQ(run(kCopy + kCommit + wait + barrier + load, shape).fault, "");
  expect_fault(kCopy + kCommit + barrier + wait + load, shape, "race", "ld.shared");
  expect_fault(kCopy + kCommit + wait + barrier + load + kCopy, shape, "race", "cp.async");
}

TEST(Simulator, ACopyOfNoBytesStoresZerosAndReadsNothing) {
  EXPECT_EQ(result_of("cp.async.ca.shared.global [%near], [%own+4096], 4, 0;" + kCommit +
                      "cp.async.wait_group 0; ld.shared.u32 %r0, [%near];"),
            0);
  expect_fault("cp.async.cg.shared.global [%near], [%own+4], 16;", {.is_written = true}, "misaligned",
               "cp.async");
  expect_fault("cp.async.cg.shared.global [%near], [%own], 8;", {}, "unknown instruction", "cp.async");
}

// Each half holds its own number, 8 to a row. Lane 6 gets row 1 at columns 4 and 5, or the reverse.
TEST(Simulator, DealsOutAMatrixAsTheIsaDoes) {
  for (const auto& [modifier, pair] : {std::pair{"", 13 << 16 | 12}, {".trans", 41 << 16 | 33}}) {
    const Ran ran =
        run(fmt::format(R"(mad.lo.s32 %r1, %t, 0x20002, 0x10000; st.shared.u32 [%near], %r1; bar.sync 0;
mad.lo.s32 %r2, %t, 12, %near; ldmatrix.sync.aligned.m8n8.x1{}.shared.b16 {{%r0}}, [%r2]; st.global.u32 [%own], %r0;)",
                        modifier),
            {.threads = 32});
    EXPECT_EQ(ran.words[6], pair) << ran.fault;
  }
}

TEST(Simulator, NamesWhatOnlySomeThreadsReach) {
  for (const std::string count : {"7", "32"})
    expect_fault("setp.lt.s32 %p, %t, " + count + "; @%p bar.sync 0;", {.threads = 64}, "divergent barrier",
                 "bar.sync 0");
  expect_fault("setp.lt.s32 %p, %t, 7; @%p shfl.sync.idx.b32 %r0, %t, 0, 31, -1;", {.threads = 32},
               "divergent", "shfl.sync");
}

TEST(Simulator, RefusesWhatItDoesNotKnowAndWhatCannotLaunch) {
  for (const std::string text :
       {"sin.approx.f32 %r0, %r1", "add.sat.s32 %r0, %r1, 1", "add.s32 %r0, %r1, 1, 2"})
    expect_fault(text + ";", {}, "unknown instruction", text);
  expect_fault("mov.b32 %r12, 0;", {}, "`%r12` is not declared", "line 9");
  expect_fault("", {.threads = 1025}, "launch limit", "1025 threads");
  expect_fault("", {.groups = 0}, "launch limit", "0 groups");
  expect_fault("", {.shared_bytes = 300'000}, "shared memory", "300000");
}

TEST(Simulator, TakesAModuleThatEndsWithAComment) {
  Stream stream({.simulate = true});
  const Stream::Use use(stream);
  for (const std::string end : {"// end", "// end\n", "/* end */"})
    EXPECT_NO_THROW(stream.load_module(".target sm_80\n" + end)) << end;
}

TEST(Simulator, CountsTransactionsAndBankConflicts) {
  const Shape warp{.threads = 32, .shared_bytes = 4096};
  EXPECT_EQ(run("st.global.u32 [%own], 1;", warp).counts.global_transactions, 4);
  const Counts sparse = run("mad.wide.u32 %d0, %t, 8, %base; st.global.u32 [%d0], 1;", warp).counts;
  EXPECT_EQ(sparse.global_transactions, 8);
  EXPECT_EQ(sparse.global_bytes, 128);
  const auto conflicts = [&](int stride, const std::string& store) {
    return run(fmt::format("mad.lo.s32 %r1, %t, {}, %near; {};", stride - 4, store), warp)
        .counts.bank_conflicts;
  };
  EXPECT_EQ(conflicts(4, "st.shared.u32 [%r1], 1"), 0);
  EXPECT_EQ(conflicts(128, "st.shared.u32 [%r1], 1"), 31);
  EXPECT_EQ(conflicts(16, "st.shared.v4.u32 [%r1], {1, 2, 3, 4}"), 0);
  EXPECT_EQ(conflicts(32, "st.shared.v4.u32 [%r1], {1, 2, 3, 4}"), 4);
}

TEST(Simulator, DoesNoWorkUntilSomethingWaitsForIt) {
  Stream stream({.simulate = true});
  const Stream::Use use(stream);
  const Address address = stream.allocate(1);
  std::byte* host = stream.allocate_pinned(1);
  stream.time([&] { stream.driver().fill(address, 7, 1, stream.handle()); });
  stream.driver().download(host, address, 1, stream.handle());
  EXPECT_NE(*host, std::byte{7});
  EXPECT_THROW(stream.timed_seconds(), InternalError);
  stream.wait();
  EXPECT_EQ(*host, std::byte{7});
}

}  // namespace
}  // namespace tenet::cuda
