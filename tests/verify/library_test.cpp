// The functions of rules/library/, against LLVM's integers of any width.

#include <gtest/gtest.h>

#include "ir/core/any_width.h"
#include "tests/verify/function_runner.h"
#include "verify/replay/sampler.h"

namespace tenet {
namespace {

using llvm::APInt;
using Reference = std::function<APInt(const APInt&, const APInt&, bool has_sign)>;

void expect_agreement(const std::string& call, const Reference& reference,
                      const std::vector<int>& widths = {1, 2, 5, 8, 16, 33, 64, 100, 128}) {
  for (const int width : widths) {
    for (const bool has_sign : {false, true}) {
      const DType type = integer_type(width, has_sign);
      const testing::FunctionRunner runner("", call, std::array{type, type});
      for (const Scalar x : edge_values(type)) {
        for (const Scalar y : call.find("x1") == std::string::npos ? std::vector{x} : edge_values(type)) {
          const APInt expected =
              reference(exact_value(x).trunc(width), exact_value(y).trunc(width), has_sign);
          const Scalar actual = runner.run(std::array{std::optional(x), std::optional(y)}).value;
          ASSERT_EQ(actual, Scalar::from_bits(actual.dtype(), bits_of(expected)))
              << fmt::format("{} at {} of {}, {} is {}", call, type, x, y, actual);
        }
      }
    }
  }
}

TEST(Library, CountsBits) {
  expect_agreement("popcount(x0)", [](auto& x, auto&, bool) { return APInt(8, x.popcount()); });
  expect_agreement("clz(x0)", [](auto& x, auto&, bool) { return APInt(8, x.countl_zero()); });
  expect_agreement("ctz(x0)", [](auto& x, auto&, bool) { return APInt(8, x.countr_zero()); });
}

TEST(Library, MovesBits) {
  expect_agreement("rotl(x0, x1)", [](auto& x, auto& n, bool) { return x.rotl(n); });
  expect_agreement("rotr(x0, x1)", [](auto& x, auto& n, bool) { return x.rotr(n); });
  expect_agreement("bitreverse(x0)", [](auto& x, auto&, bool) { return x.reverseBits(); });
  expect_agreement("bswap(x0)", [](auto& x, auto&, bool) { return x.byteSwap(); }, {16, 32, 64, 128});
}

TEST(Library, SaturatesAndReportsOverflow) {
  using Checked = APInt (APInt::*)(const APInt&, bool&) const;
  using Saturating = APInt (APInt::*)(const APInt&) const;
  const auto check = [](const std::string& name, std::array<Checked, 2> checked,
                        std::array<Saturating, 2> saturating) {
    expect_agreement(name + "_sat(x0, x1)",
                     [&](auto& x, auto& y, bool has_sign) { return (x.*saturating[has_sign])(y); });
    expect_agreement(name + "_overflows(x0, x1)", [&](auto& x, auto& y, bool has_sign) {
      bool overflows = false;
      std::ignore = (x.*checked[has_sign])(y, overflows);
      return APInt(1, overflows ? 1 : 0);
    });
  };
  check("add", {&APInt::uadd_ov, &APInt::sadd_ov}, {&APInt::uadd_sat, &APInt::sadd_sat});
  check("sub", {&APInt::usub_ov, &APInt::ssub_ov}, {&APInt::usub_sat, &APInt::ssub_sat});
  check("mul", {&APInt::umul_ov, &APInt::smul_ov}, {&APInt::umul_sat, &APInt::smul_sat});
}

}  // namespace
}  // namespace tenet
