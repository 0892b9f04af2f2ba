#include <gmock/gmock.h>

#include "rules/language/overloads.h"
#include "rules/language/prelude.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;

constexpr const char* kTwice = "fn twice(x: T) -> T for T in ints:\n  return x + x\n";
constexpr const char* kChecked =
    "fn checked(x: T) -> T for T in any:\n  traps x != x or x == x\n  return x\n";

RuleInstance first_instance(const std::string& text) {
  return parse_rules({"a.rules", text}).at(0).instances()[0];
}

std::string complaint_about(const std::string& text) {
  try {
    parse_rules({"a.rules", text});
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

TEST(Functions, APureCallBecomesAPatternThatCanFire) {
  const RuleInstance rule =
      first_instance(kTwice + std::string("table t for u8\nr: twice(x >> width(x) - 1) => 0"));
  EXPECT_EQ(print_term(rule.pattern, rule), "(x >> 7) + (x >> 7)");
  EXPECT_EQ(print_term(rule.as_written().pattern, rule), "twice(x >> 7)");
  EXPECT_FALSE(rule.is_for_proof);
}

TEST(Functions, WhatTheRewriterCannotApplyIsForProof) {
  const std::string first = "fn first(x: u8, y: u8) -> u8:\n  return x\n";
  for (const std::string& text :
       {kChecked + std::string("table t for u8\nr: checked(x) => x"),
        first + "table t for u8\nr: first(x, y) => y", std::string("table t for u5\nr: x => x"),
        std::string("table t for u8\nr: x => u8(u128(x))"),
        std::string("table t for u8 with poison\nr: x => x"),
        std::string("table t for u64\nr: clz(clz(x)) => 0")})
    EXPECT_TRUE(first_instance(text).is_for_proof) << text;
}

TEST(Functions, ClausesAboutWidthsChooseTheTypes) {
  const std::string rule = "table t for T in unsigned, U in u7..u9\nr: T(U(x)) => x if width(U) ";
  EXPECT_EQ(parse_rules({"a.rules", rule + ">= width(T)"})[0].instances().size(), 2);
  EXPECT_THAT(complaint_about(rule + "> 9"), HasSubstr("no choice of its types"));
}

TEST(Functions, StoredNamesHideTheNewWords) {
  EXPECT_EQ(
      parse_rules(
          {"a.rules",
           "table t for u5 in i8, clz in i16\nfn: u5(clz(width)) => width\nuse for u8: u1 + freeze => u1"})
          .size(),
      2);
}

TEST(Functions, MistakesAreExplained) {
  const std::string table = "table t for u8\n";
  std::string doubling = "fn g0(x: u8) -> u8:\n  return x * x\n";
  for (int i = 1; i < 30; ++i)
    doubling += fmt::format("fn g{0}(x: u8) -> u8:\n  return g{1}(g{1}(x))\n", i, i - 1);
  for (const auto& [text, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"fn f(x: T) -> T:\n  return x", "for T in ints"},
           {"fn f(x) -> u8:\n  return x", "give `x` a type"},
           {"fn f(x: u8) -> u8:\n  return y", "the function does not bind `y`"},
           {"fn f(x: u8) -> u8:\n  trap x == 0\n  return x", "expected `traps`, `poison`"},
           {"fn f(x: u8) -> u8:\n  traps x\n  return x", "a condition must be bool"},
           {"fn f(x: u8) -> u16:\n  return x", "the result must be u16"},
           {"fn f(x: u8) -> u8:\n  return f(x)", "no function `f`"},
           {"fn f(x: u8) -> u8:\n  return freeze(x)", "cannot stand in a `fn`"},
           {std::string(kTwice) + kTwice, "already defined on line 1"},
           {kTwice + table + "r: twice(x:f32) => x", "`twice` does not take (f32)"},
           {kTwice + table + "r: twise(x) => x", "did you mean `twice`?"},
           {kChecked + table + "r: checked(flip(t, [f])) => t", "only a rule about scalars"},
           {table + "r: flip(t:u5, [f]) => t", "only a rule about scalars"},
           {kChecked + table + "r for f32: checked(x) => x needs reassoc", "takes no licence but"},
           {table + "r: x => x if freeze(x) == 0", "cannot stand in a guard"},
           {table + "r: x => k let k = freeze(x) if k == 0", "a `let` that holds a `freeze`"},
           {table + "r: flip(freeze(t), [f]) => t", "needs a tensor"},
           {"fn one(x: u8) -> u8:\n  return 1\n" + table + "r: sum(t, [r]) => sum(one(t), [r])",
            "has no shape"},
           {table + "r for index: x => width(x)", "`index` has no width"},
           {table + "r for u129: x => x", "is neither a type"},
           {"use \"lvm\"", "one of the preludes"},
           {"use \"llvm\"\nuse \"cranelift\"", "is defined both at"},
           {doubling + table + "r: g29(x) => x", "too large"},
       })
    EXPECT_THAT(complaint_about(text), HasSubstr(complaint)) << text;
}

TEST(Functions, EveryShippedOneIsWellTyped) {
  const auto check = [](const Definitions& definitions) {
    ASSERT_FALSE(definitions.empty());
    for (const std::string_view name : definitions.names()) {
      for (const auto& function : *definitions.find(name))
        EXPECT_NO_THROW(check_first_choice(*function)) << name;
    }
  };
  check(library_functions());
  for (const std::string name : {"llvm", "cranelift", "wasm", "isle", "egglog"})
    check(*read_preludes({&name, 1}).context.definitions);
}

}  // namespace
}  // namespace tenet
