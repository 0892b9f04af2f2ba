// The proof of the facts' transfer functions and of the op table, and that it notices faults.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "tests/support/effort.h"
#include "verify/facts/obligations.h"

namespace tenet::facts_proof {
namespace {

using Math = SymbolicMath;

/// The quick run leaves out the types between the narrowest and `index`, and f64.
bool is_wanted(std::string_view name) {
  constexpr std::array kLeftOut = {"i16", "u16", "i32", "u32", "i64", "u64", "bf16", "f64"};
  const auto is_named = [&](const char* type) { return name.find(type) != std::string_view::npos; };
  return testing::effort(std::ranges::none_of(kLeftOut, is_named), true);
}

void expect_proved(const std::vector<Obligation>& obligations) {
  size_t proved = 0;
  for (const auto& [name, prove] : obligations) {
    if (!is_wanted(name)) continue;
    const Ruling ruling = prove();
    EXPECT_EQ(ruling.verdict, Verdict::Proved) << name << ": " << ruling.detail;
    ++proved;
  }
  EXPECT_GT(proved, obligations.size() / 4);
}

Ruling ruling_of(std::string_view name, const Functions& functions) {
  const std::vector<Obligation> all = transfer_obligations(functions);
  return all.at(std::ranges::find(all, name, &Obligation::name) - all.begin()).prove();
}

void expect_caught(std::string_view name, const Functions& functions, std::string_view what) {
  const Ruling ruling = ruling_of(name, functions);
  EXPECT_EQ(ruling.verdict, Verdict::Refuted) << name;
  EXPECT_NE(ruling.detail.find(what), std::string::npos) << name << ": " << ruling.detail;
}

TEST(SlowFactsProof, ProvesEveryTransferFunction) { expect_proved(transfer_obligations()); }
TEST(SlowFactsProof, ProvesTheOpTable) { expect_proved(op_table_obligations()); }

TEST(FactsProof, LeavesNoOpOrCastOut) {
  const std::vector<Obligation> all = transfer_obligations();
  const auto count = [&](const std::string& start) {
    return std::ranges::count_if(all, [&](const Obligation& one) { return one.name.starts_with(start); });
  };
  for (const OpInfo& row : op_table()) {
    for (const DType type : value_types())
      EXPECT_EQ(count(fmt::format("transfer {}({})", row.op, type)) > 0, accepts(row.op, type)) << row.name;
  }
  EXPECT_EQ(count("transfer cast("), 14 * 14 - 4);  // no float is cast to index
  EXPECT_EQ(count("join"), 14);
}

TEST(SlowFactsProof, CatchesFaultyBounds) {
  const auto two_corners = [](const Bounds& a, const Bounds& b) {
    const Bounds right = SymbolicTransfer::product(a, b);
    return Bounds{Math::min(Math::capped_product(a.lo, b.lo), Facts::kUnbounded - 1), right.hi};
  };
  expect_caught("step bounds of mul", {.product = two_corners}, "contract");
  const auto truncates = [](const Bounds& a, const Bounds& b, bool /*floors*/) {
    return SymbolicTransfer::quotient(a, b, false);
  };
  expect_caught("step bounds of floordiv", {.quotient = truncates}, "contract");
  const auto never_negative = [](const Bounds& a, const Bounds& b, bool /*floors*/) {
    return SymbolicTransfer::remainder(a, b, true);
  };
  expect_caught("step bounds of truncmod", {.remainder = never_negative}, "contract");
}

TEST(SlowFactsProof, CatchesFaultyResidues) {
  const auto adds = [](Op /*op*/, const Residue& a, const Residue& b) {
    return SymbolicTransfer::exact_residue(Op::Add, a, b);
  };
  for (const char* name : {"step residue of sub", "step residue of bitxor"})
    expect_caught(name, {.exact_residue = adds}, "contract");
  const auto ignores_remainders = [](const Residue& a, const Residue& b) {
    return Residue{Math::gcd(a.modulus, b.modulus), a.remainder};
  };
  expect_caught("step shared residue, of the second", {.shared_residue = ignores_remainders}, "contract");
  expect_caught("step excludes zero", {.excludes_zero = [](const Residue& x) { return x.remainder != 0; }},
                "contract");
}

TEST(SlowFactsProof, CatchesForgottenWrapping) {
  const auto keeps_modulus = [](DType type, const Bounds& /*bounds*/, const Residue& residue) {
    return SymbolicTransfer::wrapped(type, {min_value(type), Math::select(residue.modulus > 0, 255, 255)},
                                     residue);
  };
  expect_caught("step wrapped to u8", {.wrapped = keeps_modulus}, "has its residue");
  const auto keeps_facts = [](Summaries& /*steps*/, Op /*op*/, DType result,
                              std::span<const Known> operands) {
    Known facts = operands[0];
    facts.dtype = result;
    return facts;
  };
  EXPECT_EQ(ruling_of("transfer cast(u8) -> i16", {.transfer = keeps_facts}).verdict, Verdict::Proved);
  for (const char* name :
       {"transfer cast(u8) -> i8", "transfer bitand(u32) -> u32", "transfer abs(index) -> index"})
    expect_caught(name, {.transfer = keeps_facts}, "satisfies its facts");
  expect_caught("transfer sqrt(f16) -> f16", {.transfer = keeps_facts}, "not NaN");
}

TEST(SlowFactsProof, CatchesOverflowAndBrokenContracts) {
  const auto multiplies = [](const Bounds& a, const Bounds& b) {
    static_cast<void>(a.hi * b.hi);
    return Bounds{};
  };
  expect_caught("step bounds of mul", {.product = multiplies}, "overflow");
  const auto intersects = [](Summaries& steps, const Known& a, const Known& b) {
    return steps.wrapped(a.dtype, {Math::max(a.lo, b.lo), Math::min(a.hi, b.hi)}, {});
  };
  expect_caught("join at i32", {.join = intersects}, "within its contract");
}

}  // namespace
}  // namespace tenet::facts_proof
