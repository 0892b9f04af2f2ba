#include <gmock/gmock.h>

#include <set>

#include "rules/language/rule.h"

namespace tenet {
namespace {

using ::testing::HasSubstr;

std::vector<Rule> parse(const std::string& rules) {
  return parse_rules({"a.rules", "table t for i32\n" + rules});
}

std::string error_of(const std::string& text) {
  try {
    parse_rules({"a.rules", text});
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

TEST(Parser, PrintsBackWhatItRead) {
  for (const std::string pattern : {
           "x - (y - z) * -1",
           "-(1) + x // (c1 * c2)",
           "i32((x < y) == (y <= x))",
           "i32(not (p and q) or x != 0)",
           "where(p, ~x & y, x << 3 | y)",
           "max(x * c + ..r, ..s)",
           "bitcast(i32, pow(f32(x), -0.0))",
           "-pad(permute(t, [p]), [a], [b]) + x",
           "sum(i < n, x * f[i] + i32(i))",
       }) {
    const RuleInstance instance = parse("r: " + pattern + " => x")[0].instances()[0];
    EXPECT_EQ(print_term(instance.pattern, instance), pattern);
  }
}

TEST(Parser, ReadsNamesTextLicencesAndTypes) {
  const std::vector<Rule> rules = parse(
      "zero for f32, floats: x + c     =>  x  # why\n"
      "    needs no_signed_zeros if c == 0.0\n"
      "trip for T in u8, i8, U in i16, i64: T(U(x)) => x\n"
      "all for any: x => x\n");
  EXPECT_EQ(rules[0].name(), "t.zero");
  EXPECT_EQ(format_as(rules[0].where()), "a.rules:2:1");
  EXPECT_EQ(rules[0].text(), "x + c  =>  x  needs no_signed_zeros if c == 0.0");
  EXPECT_EQ(rules[0].needs(), Licences{Licence::NoSignedZeros});
  EXPECT_EQ(rules[0].instances().size(), 4);
  ASSERT_EQ(rules[1].instances().size(), 4);
  EXPECT_EQ(rules[1].instances()[1].types, "T = u8, U = i64");
  EXPECT_EQ(rules[2].instances().size(), kMachineTypes.size() + 1);
}

TEST(Parser, ARulesOwnNamesHideBuiltInOnes) {
  for (const char* name : {"axis", "sum", "rank", "flip", "dim", "gather", "cast", "exp"}) {
    const std::vector<Rule> rules =
        parse(fmt::format("variable: {0} + 0 => {0}\n"
                          "defined: x + 0 => {0} let {0} = x\n"
                          "type for T in i32, {0} in i64: T({0}(x)) => x",
                          name));
    EXPECT_EQ(rules[0].instances()[0].result.kind, Term::Kind::Variable) << name;
    EXPECT_EQ(rules[1].instances()[0].result.kind, Term::Kind::Variable) << name;
    const RuleInstance& cast = rules[2].instances()[0];
    EXPECT_EQ(print_term(cast.pattern, cast), "i32(i64(x))") << name;
    EXPECT_EQ(cast.rank_classes, 0) << name;
  }
  const Rule derivative = parse("r for f32: vjp(flip(t, [f]), t, g) => axis let axis = flip(g, [f])")[0];
  EXPECT_EQ(derivative.instances()[0].result.kind, Term::Kind::Move);
}

TEST(Parser, ReadsTheRetiredLicenceButDoesNotOfferIt) {
  EXPECT_FALSE(granted_by(MathMode::Fast).covers(parse("r: x + 0 => x needs quantize")[0].needs()));
  const std::string error = error_of("table t for f32\nr: x + 0 => x needs something_else");
  EXPECT_THAT(error, HasSubstr("no_signed_zeros"));
  EXPECT_THAT(error, ::testing::Not(HasSubstr("quantize")));
}

TEST(Parser, InfersTheKindAndTypeOfEachVariable) {
  using enum Variable::Kind;
  const auto summary = [](const std::string& rule) {
    std::vector<std::pair<Variable::Kind, DType>> found;
    const std::vector<Rule> rules = parse(rule);
    for (const Variable& variable : rules[0].instances()[0].variables)
      found.emplace_back(variable.kind, variable.dtype);
    return found;
  };
  using Summary = decltype(summary(""));
  EXPECT_EQ(summary("r: where(p & q, c1, i32(x:i64)) => 0"),
            (Summary{{Any, DType::Bool}, {Any, DType::Bool}, {Constant, DType::I32}, {Any, DType::I64}}));
  EXPECT_EQ(
      summary("r: flip(t, [f]) * x + c => 0"),
      (Summary{{Tensor, DType::I32}, {PerAxis, DType::Bool}, {Tensor, DType::I32}, {Constant, DType::I32}}));
  EXPECT_EQ(
      summary("r: sum(i < n, k * f[i]) => 0"),
      (Summary{
          {Counter, DType::Index}, {Constant, DType::Index}, {Any, DType::I32}, {Function, DType::I32}}));
}

TEST(Parser, AReshapeStartsARankClassAndAComparisonMergesTwo) {
  EXPECT_EQ(parse("r: reshape(reshape(t, [m]), [n]) => reshape(t, [n])")[0].instances()[0].rank_classes, 3);
  EXPECT_EQ(parse("r: reshape(t, [n]) => t")[0].instances()[0].rank_classes, 2);
  EXPECT_EQ(parse("r: reshape(t, [n]) => t if n == dim(t)")[0].instances()[0].rank_classes, 1);
}

TEST(Parser, SaysWhatIsWrongAndWhere) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"r: x + => x", "2:8: error: expected an expression"},
      {"r x => x", "2:3: error: expected `:`"},
      {"r: x => x when x", "2:11: error: expected `if`, `with`, `let`, `given`, `needs`"},
      {"r: x => y", "2:9: error: the pattern does not bind `y`"},
      {"r: x => x if y > 0", "2:14: error: the pattern does not bind `y`"},
      {"r: x => x\nr: x => x", "3:1: error: `t.r` is already defined on line 2"},
      {"r for int: x => x", "2:7: error: `int` is neither a type"},
      {"r for ints, U in ints: x => x", "2:13: error: name every type"},
      {"r for T in i8, T in i8: x => x", "2:16: error: `T` already names a type"},
      {"r: x:void => x", "2:4: error: `void` is not a type"},
      {"r: x => x:i64", "2:9: error: `x` is i32, not i64"},
      {"r: x => x needs speed", "2:17: error: there is no licence `speed`"},
      {"r for f32: x * y + z => fma(x, y, z) needs contract", "2:12: error: `--math default` grants"},
      {"r for ints: x + 200 => x", "2:17: error: `200` is not a value of i8 (with the rule at i8)"},
      {"r: x / y => x", "2:6: error: `/` is not defined on i32"},
      {"r: x < y => x", "2:13: error: the result, like the pattern, must be bool, not i32"},
      {"r: x => x if x", "2:14: error: a guard must be bool"},
      {"r: x => x and x", "2:11: error: `and` takes bools"},
      {"r: where() => 0", "2:4: error: `where` takes 3 operand(s)"},
      {"r: load(x) => x", "2:4: error: rules have no function `load`"},
      {"r: bitcast(x) => 0", "2:4: error: write this as `bitcast(TYPE, x)`"},
      {"r: x => \"x\"", "2:9: error: a rule has no strings"},
      {"r: lo(x) => x", "2:4: error: `lo` cannot stand in a pattern"},
      {"r: x => lo(x + 1)", "2:9: error: `lo` takes one variable"},
      {"r for f32: x => hi(x)", "2:17: error: `hi` takes a scalar integer or bool"},
      {"r for f32: x + ..r => x", "2:18: error: `..r` regroups `add`"},
      {"r: x - ..r => x", "2:10: error: `..r` must be the last operand"},
      {"r: x + ..r => x + ..r", "2:21: error: outside the pattern, write `r`"},
      {"r: x + ..c => x", "2:10: error: `..c` binds any terms"},
      {"r for index: x => q with q = guess(x)", "2:30: error: there is no proposer `guess`"},
      {"r for index: x => q with q = split(x)", "2:30: error: `split` takes 2 arguments"},
      {"r for index: x => q with q, x = split(x, 2)", "2:29: error: `x` is already bound"},
      {"r: x => q with q, r = split(x, 2)", "2:23: error: `split` is not defined on i32"},
      {"r: x => split(x, 2)", "2:9: error: `split` is a proposer"},
      {"r: x => a let a = b, b = x", "2:19: error: `b` is not yet defined"},
      {"r: x => a let a = a", "2:19: error: `a` is not yet defined"},
      {"r: x => x let x = 1", "2:15: error: `x` is already bound"},
      {"r: x => a let a = sum(i < 2, x)", "2:19: error: `sum` cannot stand in a `let`"},
      {"r: flip(t, [f]) => a let a = t", "2:30: error: `t` cannot stand in a `let`"},
      {"r: pad(t, [a]) => t", "2:4: error: write this as `pad(t, [a], [b])`"},
      {"r: flip(t, [true]) => t", "2:12: error: in a pattern a list is one name"},
      {"r: flip(c, [f]) => c", "2:9: error: `flip` needs a tensor"},
      {"r: flip(t, [f]) => t if t > 0", "2:25: error: `t` cannot stand in a guard"},
      {"r: expand(t, [n]) => t * i32(n)", "2:30: error: `n` differs from axis to axis"},
      {"r: expand(t, [n]) => reshape(t, [1])", "2:33: error: nothing here says how many axes"},
      {"r: sum(n, f[i]) => 0", "2:4: error: write this as `sum(i < n, a)`"},
      {"r: sum(i < n, f[i + 1]) => 0", "2:19: error: in a pattern, the index of `f`"},
      {"r: sum(i < n, f[i]) => f[i]", "2:26: error: `i` is used outside its reduction"},
      {"r: sum(i < n, f[i]) => f", "2:24: error: `f` needs an index"},
      {"r: sum(i < n, sum(i < m, x)) => 0", "2:19: error: `i` is already in use"},
      {"r: sum(i < n, x) => sum(i < index(x), x)", "2:35: error: `x` cannot stand in a list or an extent"},
      {"r: sum(i < n, flip(t, [f])) => t", "2:15: error: one rule cannot hold both"},
      {"r: dot(i < n, x, y) => 0", "2:4: error: `dot` is not defined on i32"},
  };
  for (const auto& [rule, message] : cases) {
    EXPECT_THAT(error_of("table t for i32\n" + rule), HasSubstr("a.rules:" + message)) << rule;
  }
  EXPECT_THAT(error_of("r for i32: x => x"), HasSubstr("1:1: error: a rule needs a `table NAME` line"));
  EXPECT_THAT(error_of("table t\nr: x => x"), HasSubstr("2:1: error: neither this rule nor its table"));
}

TEST(Parser, ReportsEachErrorOfAFileOnce) {
  const std::string errors =
      error_of("table a for nope\nr: x => x\ntable b for ints\ns: x => y\nt: x => $\n");
  EXPECT_THAT(errors, ::testing::AllOf(HasSubstr("a.rules:1:13"), HasSubstr("a.rules:4:9"),
                                       HasSubstr("a.rules:5:9")));
  EXPECT_EQ(std::ranges::count(errors, '^'), 3);
}

TEST(Parser, ReportsEachIndependentErrorOfARule) {
  const std::string errors = error_of("table a for i8\nr: x => x\nr: x => y if x / 2 > 0, x > 0, x\n");
  EXPECT_THAT(errors, ::testing::AllOf(HasSubstr("a.rules:3:1:"), HasSubstr("a.rules:3:9:"),
                                       HasSubstr("a.rules:3:16:"), HasSubstr("a.rules:3:32:")));
  EXPECT_EQ(std::ranges::count(errors, '^'), 4);
}

TEST(Parser, SuggestsWhatWasMeant) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"r: truncdvi(x, 2) => x", "did you mean `truncdiv`?"},
      {"r: x => i32(indx(x))", "did you mean `index`?"},
      {"r: x:bol => x", "did you mean `bool`?"},
      {"r for unsinged: x => x", "did you mean `unsigned`?"},
      {"r: x => x needs reasoc", "did you mean `reassoc`?"},
      {"r: x => x needs speed", "there are reorder, "},
      {"r for index: x => q with q, r = spilt(x, 2)", "did you mean `split`?"},
      {"r: value + 0 => vlaue", "did you mean `value`?"},
      {"r: x < x => False", "did you mean `false`?"},
      {"r: x => x need reassoc", "did you mean `needs`?"},
      {"r: x / 2 => x", "did you mean `//`?"},
      {"r for f32: x // 2.0 => x", "did you mean `/`?"},
      {"r: x => x or x", "did you mean `|`?"},
      {"r: x + y:i64 => x", "cast one, as in `i32(x)`"},
      {"r: i64(x) => x", "cast it, as in `i64(x)`"},
      {"r: x => x if x", "compare it, as in `x != 0`"},
      {"r: x => x if x = 0", "2:16: error: `=` only defines a name; did you mean `==`?"},
      {"r: where(x = 0, x, 0) => 0", "2:12: error: `=` only defines a name; did you mean `==`?"},
      {"r: x = x => true", "did you mean `==`?"},
      {"r: x + 0 = x", "did you mean `=>`?"},
  };
  for (const auto& [rule, message] : cases)
    EXPECT_THAT(error_of("table t for i32\n" + rule), HasSubstr(message)) << rule;
  EXPECT_THAT(error_of("table t for i32\nr: frobnicate(x) => x"), ::testing::Not(HasSubstr("did you mean")));
}

TEST(Parser, LetIsNotAReservedWord) {
  const std::vector<Rule> rules = parse("let: let + 0 => same let same = let");
  EXPECT_EQ(print_term(rules[0].instances()[0].lets.at(0).value, rules[0].instances()[0]), "let");
}

TEST(Parser, BoundsTheDepthOfAChainOfLets) {
  const auto chain = [](int length) {
    std::string rule = "r: a0 => a0";
    for (int i = 0; i < length; ++i) rule += fmt::format(" let a{0} = a{1} + a{1}", i + 1, i);
    return rule;
  };
  EXPECT_EQ(parse(chain(90))[0].instances()[0].lets.size(), 90);
  EXPECT_THAT(error_of("table t for i32\n" + chain(110)), HasSubstr("is nested more than 200 deep"));
}

TEST(Parser, RefusesAHugePattern) {
  std::string pattern = "x";
  for (int level = 0; level < 8; ++level) pattern = fmt::format("max({0}, {0})", pattern);
  EXPECT_THAT(error_of("table t for i32\nr: " + pattern + " => x"),
              HasSubstr("2:4: error: this pattern has more"));
}

TEST(Parser, ReadsEveryExampleInTheManual) {
  const std::string manual = read_file("docs/rules.md");
  size_t rules = 0;
  for (size_t start = manual.find("```"); start != std::string::npos;) {
    const size_t end = manual.find("```", start + 3);
    rules += parse_rules({"example", "table t for index" + manual.substr(start + 3, end - start - 3)}).size();
    start = manual.find("```", end + 3);
  }
  EXPECT_GT(rules, 0);
}

TEST(Parser, ShippedNamesAreDistinctAcrossFiles) {
  std::set<std::string> names;
  for (const Rule& rule : shipped_rules()) EXPECT_TRUE(names.insert(rule.name()).second) << rule.name();
  EXPECT_FALSE(names.empty());
}

}  // namespace
}  // namespace tenet
