#include "rules/lint/lint.h"

#include <gmock/gmock.h>

#include <random>

#include "tests/rules/sandbox.h"
#include "tests/support/effort.h"

namespace tenet {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

std::vector<std::string> described(std::span<const Rule* const> rules) {
  std::vector<std::string> lines;
  for (const auto& [rule, kind, message] : lint_rules(rules)) {
    lines.push_back(fmt::format("{} {}: {}", rule->name(),
                                kind == RuleWarning::Kind::NeverFires ? "dead" : "loops", message));
  }
  return lines;
}

/// A table called `t`.
class Table {
 public:
  explicit Table(const std::string& text, const std::string& types = "i32")
      : rules_(parse_rules({"test.rules", fmt::format("table t for {}\n{}", types, text)})) {
    for (const Rule& rule : rules_) pointers_.push_back(&rule);
  }

  std::vector<std::string> warnings() const { return described(pointers_); }

  /// The names of the rules that fire on the expression. Throws InputError if they do not come to rest.
  std::vector<std::string> fired_on(const std::string& expression) const {
    testing::Sandbox box;
    std::vector<std::string> fired;
    const RuleSet set(pointers_, {});
    Rewriter(set, [&](const Rule& rule, UOp, UOp) {
      fired.push_back(rule.name());
    }).rewrite(box.node(expression));
    return fired;
  }

 private:
  std::vector<Rule> rules_;
  std::vector<const Rule*> pointers_;
};

auto loops(const std::string& rule, const std::string& why = "") {
  return AllOf(StartsWith(fmt::format("t.{} loops", rule)), HasSubstr(why));
}

auto dead(const std::string& rule, const std::string& why = "") {
  return AllOf(StartsWith(fmt::format("t.{} dead", rule)), HasSubstr(why));
}

TEST(Lint, EachShippedPhaseIsClean) {
  for (const Phase phase : {Phase::Tensors, Phase::Kernels, Phase::Lowering, Phase::Machine})
    EXPECT_THAT(described(shipped_rules_of(phase)), IsEmpty());
}

TEST(Lint, ARuleThatUndoesAShippedOneIsFlagged) {
  const std::vector<Rule> extra =
      parse_rules({"test.rules", "table t for index\nfactor: x * c + y * c => (x + y) * c"});
  std::vector<const Rule*> rules = shipped_rules_of(Phase::Kernels);
  rules.push_back(extra.data());
  EXPECT_THAT(described(rules), ::testing::Contains(loops("factor", "index.distribute")));
}

TEST(Lint, RulesThatLoopByThemselvesAreFlagged) {
  struct Case {
    const char* rule;
    const char* input;
    const char* why;
  };
  for (const auto& [rule, input, why] : std::initializer_list<Case>{
           {"x + y => y + x", "n + m", "same ops"},
           {"x + y => x + y", "n + m", "same ops"},
           {"(x + y) + z => x + (y + z)", "n + m + n * m", "same ops"},
           {"c + ..r => r + c", "n + 1 + 2", "same ops"},
           {"abs(x) => abs(-x)", "abs(n)", "and more"},
           {"abs(x) => abs(max(x, x))", "abs(n)", "repeats `x`"},
           {"x * y * ..r => (x * y) * r", "n * m", ""},
           {"x // c => -x // -c if c != 0", "n // 3", ""},
           {"max(y - x, ----x) => max(--y - x, x)", "max(n - 3, 3)", ""},
       }) {
    const Table table(fmt::format("a: {}", rule));
    EXPECT_THAT(table.warnings(), ElementsAre(loops("a", why))) << rule;
    EXPECT_THROW(table.fired_on(input), InputError) << rule;
  }
}

TEST(Lint, ALoopingPairIsNamedAndItsNeighboursAreNot) {
  const Table table("zero: x + 0 => x\na: x - y => x + -y\nb: x + -y => x - y\ntwice: --x => x");
  EXPECT_THAT(table.warnings(), ElementsAre(loops("a", "`t.b`"), loops("b", "`t.a`")));
  EXPECT_THROW(table.fired_on("n - m"), InputError);
}

TEST(Lint, ALongerLoopIsFlagged) {
  const Table table("a: x * 2 => x << 1\nb: x << 1 => x + x\nc: x + x => x * 2");
  EXPECT_THAT(table.warnings(), ElementsAre(loops("a"), loops("b"), loops("c")));
  EXPECT_THROW(table.fired_on("n * 2"), InputError);
}

TEST(Lint, ALoopThroughAnEmptyRestIsFlagged) {
  const Table table("back: x * 2 + 0 => x + x\nzero: x + 0 => x\ntwice: x + x + ..r => r + x * 2");
  EXPECT_THAT(table.warnings(), ::testing::Contains(HasSubstr(" loops")));
  EXPECT_THROW(table.fired_on("n + n"), InputError);
}

TEST(Lint, AnOrderIsFoundForRulesThatMakeTermsLarger) {
  for (const char* text : {
           "a: (x + y) * z => x * z + y * z",
           "a: -x => ~x + 1",
           "a: x * c + x + ..r => r + x * (c + 1)",
           "a: x <= c => x < c + 1 if c < 9\nb: c < x => c + 1 <= x if c < 9",
           "a: max(x, y) => where(x < y, y, x)\nb: abs(x) => max(x, -x)",
           "a: ~(x & y) => ~x | ~y\nb: ~(x | y) => ~x & ~y\nc: ~~x => x",
           "a: min(x, y) + c => min(x + c, y + c)",
           "a: c1 + c2 + ..r => r + (c1 + c2)\nb: c + ..r => r + c",
           "a: sum(i < n, f[i] + g[i]) => sum(i < n, f[i]) + sum(i < n, g[i])",
           "a for i64: x + y => i64(i32(x) + i32(y)) if 0 <= x, x < 9, 0 <= y, y < 9",
       }) {
    EXPECT_THAT(Table(text).warnings(), IsEmpty()) << text;
  }
}

TEST(Lint, ARuleMayStopByMakingItsDivisorPositive) {
  const std::string positive = "a: x // c => -x // -c if c < 0\n";
  EXPECT_THAT(Table(positive, "index").warnings(), IsEmpty());
  const Table both_ways(positive + "b: x // c => -x // -c if c > 0", "index");
  EXPECT_THAT(both_ways.warnings(), ElementsAre(loops("b")));
  EXPECT_THROW(both_ways.fired_on("x // 3"), InputError);
  // The least i32 is its own negation.
  EXPECT_THAT(Table(positive).warnings(), ElementsAre(loops("a")));
}

TEST(Lint, AProposalIsWeighedByTheClauseThatChecksIt) {
  const auto warnings = [](const char* result, const char* guard) {
    return Table(fmt::format("a: x // c => {} with q, r = split(x, c) if c > 0, {}", result, guard), "index")
        .warnings();
  };
  EXPECT_THAT(warnings("q + r // c", "x == q * c + r"), IsEmpty());
  EXPECT_THAT(warnings("(q * c + r) // c", "x == q * c + r"), ElementsAre(loops("a", "same ops")));
  EXPECT_THAT(warnings("q + r // c", "x - r == q * c"), ElementsAre(loops("a", "proposed `q`")));
}

TEST(Lint, RulesThatCannotFireAreFlagged) {
  struct Case {
    const char* rules;
    const char* input;  ///< what `b` was written for
    const char* why;
  };
  for (const auto& [rules, input, why] : std::initializer_list<Case>{
           {"a: x * 0 => 0\nb: 0 * (x + y) => 0", "(n + m) * 0", "`t.a` comes earlier"},
           {"a: x // c => truncdiv(x, c) if c > 0, x >= 0\nb: x // 4 => x >> 2 if x >= 0", "i32(u) // 4",
            "`t.a`"},
           {"a: x & 0 & ..r => 0\nb: (x + y) & 0 => 0", "(n + m) & 0", "`t.a`"},
           {"b: (x - y) + y => x\na: x - y => x + -y", "n - m + m", "`t.a` always rewrites `x - y`"},
           {"b: c1 + c2 => c2 + c1", "i32(1) + 2", "folded"},
           {"b: x + c1 * c2 => c1 * c2 + x", "n + i32(2) * 3", "`c1 * c2` is folded"},
           {"b: x - y => x - y", "n - m", "its result is its pattern"},
           {"b for f32: abs(x) => x if x > 0.0", "abs(f32(u) + 1.0)", "cannot be established"},
           {"b for f16: sum(i < 0, f[i]) => 0.0", "fold(sum, f16(0.0), h, never)", "accumulate in f32"},
       }) {
    const Table table(rules);
    EXPECT_THAT(table.warnings(), ElementsAre(dead("b", why))) << rules;
    EXPECT_THAT(table.fired_on(input), ::testing::Not(::testing::Contains("t.b"))) << rules;
  }
}

TEST(Lint, RulesThatOnlyLookDeadAreNot) {
  for (const auto& [rules, input] : std::initializer_list<std::pair<const char*, const char*>>{
           {"b: (x + y) * 0 => 0\na: x * 0 => 0", "(n + m) * 0"},
           {"a: x // c => truncdiv(x, c) if c > 0, x >= 0\nb: x // 4 => x >> 2", "n // 4"},
           {"a: x - x => 0\nb: x - y => x + -y", "n - m"},
           {"a: x - x => 0\nb: (x + y) - (x + y) => 0", "(n + m) - (m + n)"},
           {"a: x * 0 => 0\nb for i32, u8: x * 0 => 0", "u * 0"},
           {"a for f32: x * c => x needs reassoc\nb for f32: x * 1.0 => x", "a * 1.0"},
           {"a: x - y => y - x if x == y\nb: x - y => 0 if x == y", "n - n"},
           {"a: -x => ~x + 1\nb: (y + x) + -x => y", "n + 3 + -3"},
           {"b: x * c + -c => (x - 1) * c", "n * 3 + -3"},
           {"b for f32: max(x, y) => x if y < -3e38, x == x", "max(f32(n), -inf)"},
           {"b for f32: x != x => false if x == x", "f32(n) != f32(n)"},
           {"a: sum(i < n, k) => k * i32(n)\nb: sum(i < n, -f[i]) => -sum(i < n, f[i])",
            "fold(sum, i32(0), -i32(i), i)"},
       }) {
    const Table table(rules);
    EXPECT_THAT(table.warnings(), ::testing::Not(::testing::Contains(HasSubstr(" dead")))) << rules;
    EXPECT_THAT(table.fired_on(input), ::testing::Contains("t.b")) << rules;
  }
}

/// Rules that need not be true, and the terms that their patterns were cut from.
class RandomRules {
 public:
  explicit RandomRules(unsigned seed) : random_(seed) {}

  std::string rule(int number) {
    const std::string pattern = term(2, {"x", "y", "x", "c", "0", "1"}, true);
    std::vector<std::string> leaves = {"0", "1", "2"};
    for (const char* name : {"x", "y", "c", "r"}) {
      if (pattern.find(name) != std::string::npos) leaves.insert(leaves.end(), 2, name);
    }
    return fmt::format("a{}: {} => {}\n", number, pattern, term(2, leaves));
  }

  std::string input() { return term(3, {"n", "m", "n", "i32(0)", "i32(1)", "i32(-2)"}, true, false); }

 private:
  size_t below(size_t count) { return random_() % count; }

  std::string term(int depth, const std::vector<std::string>& leaves, bool is_root = false,
                   bool has_rests = true) {
    if (depth == 0 || (!is_root && below(3) == 0)) return leaves[below(leaves.size())];
    const std::string first = term(depth - 1, leaves);
    const size_t choice = below(6);
    if (choice == 0) return fmt::format("-({})", first);
    const char* symbol = std::array{"+", "+", "*", "-", "//"}[choice - 1];
    const bool ends_in_rest = is_root && has_rests && choice <= 3 && below(2) == 0;
    const std::string second = term(depth - 1, leaves);
    return fmt::format("({} {} {}{})", first, symbol, second,
                       ends_in_rest ? fmt::format(" {} ..r", symbol) : "");
  }

  std::mt19937 random_;
};

TEST(Lint, ItsVerdictsOnRandomRulesHoldInTheRewriter) {
  size_t firings = 0;
  size_t dead_rules = 0;
  for (unsigned seed = 0; seed < testing::effort(600U, 20'000U); ++seed) {
    RandomRules random(seed);
    std::string text;
    for (int number = 0; number < 4; ++number) text += random.rule(number);
    const Table table(text);
    const std::vector<std::string> warnings = table.warnings();
    if (std::ranges::any_of(warnings,
                            [](const std::string& line) { return line.find(" loops") != std::string::npos; }))
      continue;
    dead_rules += warnings.size();
    for (int count = 0; count < 20; ++count) {
      const std::string input = random.input();
      std::vector<std::string> fired;
      ASSERT_NO_THROW(fired = table.fired_on(input)) << text << input;
      firings += fired.size();
      for (const std::string& name : fired)
        ASSERT_THAT(warnings, ::testing::Not(::testing::Contains(StartsWith(name)))) << text << input;
    }
  }
  EXPECT_GT(firings, 1000);
  EXPECT_GT(dead_rules, 100);
}

}  // namespace
}  // namespace tenet
