// From text to nodes: tokens, expressions, elaboration and `fn` definitions.

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "ir/core/build.h"
#include "ir/text/function.h"
#include "tests/ir/scalar_samples.h"

namespace tenet {
namespace {

using ::testing::StartsWith;
using Cases = std::vector<std::pair<std::string, std::string>>;

/// With every operator as a call of its op.
std::string tree(const Expr& expr) {
  Names operands;
  for (const Expr& operand : expr.operands) operands.push_back(tree(operand));
  const std::string list = fmt::format("{}", fmt::join(operands, ", "));
  switch (expr.kind) {
    case Expr::Kind::Operator: return fmt::format("{}({})", expr.op, list);
    case Expr::Kind::Call: return fmt::format("{}({})", expr.text, list);
    case Expr::Kind::Subscript: return fmt::format("{}[{}]", expr.text, list);
    case Expr::Kind::List: return fmt::format("[{}]", list);
    case Expr::Kind::Rest: return ".." + expr.text;
    case Expr::Kind::String: return quoted_string(expr.text);
    default: return expr.annotation.empty() ? expr.text : expr.text + ":" + expr.annotation;
  }
}

Expr parse_whole(Tokens& statement) {
  Expr expr = parse_expression(statement);
  statement.expect_end();
  return expr;
}

Expr parsed(const std::string& text) { return parse_whole(split_statements({"t", text}).at(0)); }

std::string error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const LocatedError& error) {
    return error.what();
  }
  return "no error";
}

std::string repeated(std::string_view text, int count) {
  return fmt::format("{}", fmt::join(std::vector(count, text), ""));
}

TEST(Tokens, StatementsContinueOnIndentedLines) {
  std::vector<Tokens> statements =
      split_statements({"t", "\xef\xbb\xbf# comment\r\na +  # more\r\n\r\n# aside\n\tb\nc $\n  d\n\"#\"\ne"});
  ASSERT_EQ(statements.size(), 4);
  EXPECT_EQ(tree(parse_whole(statements[0])), "add(a, b)");
  EXPECT_THAT(error_from([&] { parse_whole(statements[1]); }),
              StartsWith("t:6:3: error: unexpected character `$`"));
  EXPECT_EQ(parse_whole(statements[2]).text, "#");
  EXPECT_EQ(parse_whole(statements[3]).text, "e");
  EXPECT_TRUE(split_statements({"t", " \n# nothing\n"}).empty());
}

TEST(Tokens, StringsHoldEveryByte) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  EXPECT_EQ(parsed(quoted_string(bytes)).text, bytes);
}

TEST(Expression, PrecedenceIsPythons) {
  const Cases cases = {
      {"a or b and not c == d", "bitor(a, bitand(b, bitnot(eq(c, d))))"},
      {"not a and b", "bitand(bitnot(a), b)"},
      {"a == b | c ^ d & e", "eq(a, bitor(b, bitxor(c, bitand(d, e))))"},
      {"a & b << c + d * e", "bitand(a, shl(b, add(c, mul(d, e))))"},
      {"a - b - c + d", "add(sub(sub(a, b), c), d)"},
      {"a // b % c / d * e", "mul(div(floormod(floordiv(a, b), c), d), e)"},
      {"a >> b << c", "shl(shr(a, b), c)"},
      {"-a * ~b", "mul(neg(a), bitnot(b))"},
      {"-a ** -b ** c * d", "mul(neg(pow(a, neg(pow(b, c)))), d)"},
      {"-2 ** 2", "neg(pow(2, 2))"},
      {"a -1 - -0.0 - -inf", "sub(sub(sub(a, 1), -0.0), -inf)"},
      {"1e-3-0x1e-0x1p-2", "sub(sub(1e-3, 0x1e), 0x1p-2)"},
      {"a > b", "lt(b, a)"},
      {"a <= b < c >= d", "bitand(bitand(le(a, b), lt(b, c)), le(d, c))"},
      {"(a < b) != c", "ne(lt(a, b), c)"},
      {"f(x:i64, [1, 2,], t[], \"s\") + ..r", "add(f(x:i64, [1, 2], t[], \"s\"), ..r)"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(tree(parsed(text)), expected) << text;
}

TEST(Expression, ErrorsSayWhereAndWhat) {
  EXPECT_EQ(error_from([] { parsed("a +\n\t\"\xc3\xa9\" * )"); }),
            "t:2:8: error: expected an expression, found `)`\n   \"\xc3\xa9\" * )\n         ^");
  const Cases cases = {
      {"a +", "t:1:4: error: expected an expression, found the end"},
      {"(a", "t:1:3: error: expected `)`"},
      {"f(a b)", "t:1:5: error: expected `,` or `)`, found `b`"},
      {"a b", "t:1:3: error: expected the end of the statement"},
      {"a == not b", "t:1:6: error: expected an expression, found `not`"},
      {"x:", "t:1:3: error: expected a type"},
      {"a + \"b", "t:1:5: error: this string has no closing quote"},
      {R"("\x4")", "t:1:1: error: a string's escapes are"},
      {"a \xff", "t:1:3: error: unexpected byte 0xff"},
      {"a < (b < c) < d", "t:1:13: error: write this chain of comparisons with `and`"},
  };
  for (const auto& [text, message] : cases)
    EXPECT_THAT(error_from([&] { parsed(text); }), StartsWith(message));
}

TEST(Expression, DepthIsBounded) {
  for (const char* step : {"(", "-", "not ", "f(", "[", "a ** "}) {
    EXPECT_THAT(error_from([&] { parsed(repeated(step, 20'000) + "a"); }),
                ::testing::HasSubstr("nests more than 200 deep"));
  }
  for (const char* step : {"a + ", "a < "}) {
    EXPECT_NO_THROW(parsed(repeated(step, 400) + "a"));
    EXPECT_THAT(error_from([&] { parsed(repeated(step, 20'000) + "a"); }),
                ::testing::HasSubstr("more than 500 operators"));
  }
}

/// Files of `fn` statements, and then one expression over a few parameters.
class Elaboration : public ::testing::Test {
 protected:
  UOp read(const std::string& text, std::optional<DType> expected = std::nullopt) {
    Functions functions;
    const Resolver resolve = [&](const Expr& form, std::optional<DType> hint) {
      if (functions.is_call(form)) return functions.call(graph, form, resolve, 1, hint)[0];
      const auto found = names.find(form.text);
      return form.kind == Expr::Kind::Name && found != names.end() ? found->second : UOp();
    };
    for (Tokens& statement : split_statements({"t", text})) {
      if (!statement.at("fn")) return elaborate(graph, parse_whole(statement), resolve, expected);
      functions.define(statement);
    }
    return {};
  }

  void expect_errors(const Cases& cases) {
    for (const auto& [text, message] : cases)
      EXPECT_THAT(error_from([&] { read(text); }), StartsWith(message));
  }

  UOp param(const std::string& name, DType type, const Shape& shape) {
    return names[name] = graph.make(Op::Param, {}, ParamArg{name, type, shape});
  }

  Graph graph;
  std::map<std::string, UOp> names;
  const UOp x = param("x", DType::F32, {4});
  const UOp y = param("y", DType::F32, {5});
  const UOp i = param("i", DType::I8, {4});
};

TEST_F(Elaboration, LiteralsTakeTheTypeOfTheirContext) {
  const auto f32 = [&](int value) { return constant_like(x, value); };
  EXPECT_EQ(read("2 * x + 1"), f32(2) * x + 1);
  EXPECT_EQ(read("(1 + 2) * i", DType::F64), (constant_like(i, 1) + 2) * i);
  EXPECT_EQ(read("where(i < 3, 1, 0) * x:f32"), where(less(i, 3), f32(1), f32(0)) * x);
  EXPECT_EQ(read("where(i < 3, 1, 0)", DType::F32), where(less(i, 3), f32(1), f32(0)));
  EXPECT_EQ(read("f32(1)"), f32(1));
  EXPECT_EQ(read("f32(i8(1))"), cast(constant_like(i, 1), DType::F32));
  EXPECT_EQ(read("bitcast(u32, x)"), graph.make(Op::Bitcast, {x}, DType::U32));
}

TEST_F(Elaboration, ErrorsSayWhereAndWhat) {
  expect_errors({
      {"i + 1.5", "t:1:5: error: `1.5` is not a value of i8"},
      {"i + 128", "t:1:5: error: `128` is not a value of i8"},
      {"1 < 2", "t:1:1: error: nothing gives `1` a type"},
      {"x + i", "t:1:3: error: `+` needs operands of one type, not f32 and i8"},
      {"x + y", "t:1:3: error: the shapes [4] and [5] do not broadcast"},
      {"i / 2", "t:1:3: error: `/` is not defined on i8"},
      {"x // 2", "t:1:3: error: `//` is not defined on f32"},
      {"i and i", "t:1:3: error: `and` takes bools, not i8"},
      {"where(x, x, x)", "t:1:1: error: the condition of `where` must be bool"},
      {"x + where()", "t:1:5: error: `where` takes 3 operand(s), not 0"},
      {"index(x)", "t:1:1: error: a float reaches index through a machine type"},
      {"bitcast(x, u32)", "t:1:9: error: `bitcast` takes a type first"},
      {"bitcast(u64, x)", "t:1:1: error: `bitcast` keeps the width"},
      {"x:f64", "t:1:1: error: `x` is f32, not f64"},
      {"x + z", "t:1:5: error: `z` is not defined"},
      {"relu(x)", "t:1:1: error: there is no function `relu`"},
      {"x + [1]", "t:1:5: error: expected a value, found a list"},
  });
}

TEST_F(Elaboration, FunctionsExpandInPlace) {
  const std::string definitions =
      "fn twice(a: f32) -> f32: return a * 2\n"
      "fn twice(a: i8) -> i8: return a + a\n"
      "fn both(a: f32, b: f32) -> (f32, f32): return a + b, a - b\n"
      "fn again(a: f32) -> (f32, f32): return both(a, 1)\n"
      "fn first(a: f32, b: f32) -> f32: return a\n"
      "fn chain(a: f32) -> f32:\n"
      "  a, b = again(a)\n"
      "  a = twice(a)\n"
      "    * b\n"
      "  return exp(a)\n";
  EXPECT_EQ(read(definitions + "twice(i)"), i + i);
  EXPECT_EQ(read(definitions + "x + twice(3)"), x + constant_like(x, 3) * 2);
  EXPECT_EQ(read(definitions + "twice(3) + x"), constant_like(x, 3) * 2 + x);
  EXPECT_EQ(read(definitions + "chain(x)"), unary(Op::Exp, (x + 1) * 2 * (x - constant_like(x, 1))));
  EXPECT_EQ(read(definitions + "first(1, x)").shape(), x.shape());
}

TEST_F(Elaboration, FunctionErrorsSayWhereAndWhat) {
  const std::string f = "fn f(a: f32) -> f32: return a\n";
  expect_errors({
      {f + f, "t:2:4: error: `f(f32)` is already defined"},
      {f + "f(i)", "t:2:1: error: `f` takes (f32), not (i8)"},
      {f + "fn f(a: i8) -> i8: return a\nf(1)", "t:3:1: error: more than one `f` suits this call"},
      {f + "fn g(a: f32) -> f32: b, c = f(a) return b", "t:2:29: error: `f` gives 1 result(s), not 2"},
      {"fn f(a: f32, b: f32) -> f32: return a\nf(x, y)",
       "t:2:1: error: the shapes [4] and [5] do not broadcast"},
      {"fn f(a: f32) -> f32: return f(a)", "t:1:29: error: there is no function `f`"},
      {"fn f(a: f32) -> f32: return x", "t:1:29: error: `x` is not defined"},
      {"fn f(a: f32) -> f64: return a", "t:1:29: error: expected f64, found f32"},
      {"fn f(a: f32) -> f32: return a, a", "t:1:29: error: expected 1 result(s), found 2"},
      {"fn f(a: f32) -> f32: b = a", "t:1:27: error: expected a binding or `return`"},
      {"fn f(a: f32) -> f32: return flip(a, [1])", "t:1:29: error: a function can use elementwise ops only"},
      {"fn f(a: f32, a: f32) -> f32: return a", "t:1:14: error: there is already a parameter or dim `a`"},
      {"fn f(inf: f32) -> f32: return inf", "t:1:6: error: expected a name"},
      {"fn f(a: real) -> f32: return a", "t:1:9: error: `real` is not a type"},
      {"fn not(a: f32) -> f32: return a", "t:1:4: error: expected the function's name"},
  });
}

TEST_F(Elaboration, FunctionsCannotGrowWithoutBound) {
  std::string text = "fn f0(a: i32) -> i32: return a + 1\n";
  for (int n = 1; n < 60; ++n)
    text += fmt::format("fn f{0}(a: i32) -> i32: return f{1}(f{1}(a))\n", n, n - 1);
  Functions functions;
  EXPECT_THAT(error_from([&] {
                for (Tokens& statement : split_statements({"t", text})) functions.define(statement);
              }),
              StartsWith("t:15:31: error: this function expands to more than 10000 ops"));
  EXPECT_EQ(functions.find("f13", std::array{DType::I32})->run(std::array{Scalar::from_int(DType::I32, 5)}),
            Scalar::from_int(DType::I32, 8197));
}

}  // namespace
}  // namespace tenet
