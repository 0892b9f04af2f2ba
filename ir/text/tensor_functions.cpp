#include "ir/text/tensor_functions.h"

#include <algorithm>

#include "ir/core/calls.h"
#include "ir/text/spelling.h"

namespace tenet::text {
namespace {

/// These keep a short file from standing for an immense graph, and let the evaluator recurse on calls.
constexpr int64_t kMostOps = 1'000'000;
constexpr int64_t kDeepestCalls = 64;

/// An expression would read the `:` that follows a result's type as the start of an annotation.
TensorType parse_type(Tokens& tokens, const Scope& scope) {
  const Location where = tokens.peek().where;
  const DType dtype = parse_dtype(tokens);
  if (dtype == DType::Index) fail_at(where, "a tensor needs a machine type, such as i64");
  Expr type{.kind = Expr::Kind::Subscript, .where = where, .text = std::string(name_of(dtype))};
  if (tokens.at("[")) type.operands = parse_flat_expression(tokens).operands;
  return scope.type(type);
}

std::vector<TensorType> parse_parameters(Graph& graph, Tokens& tokens, Scope& scope) {
  std::vector<TensorType> types;
  tokens.expect("(");
  while (!tokens.accept(")")) {
    const Token& name = scope.new_name(tokens);
    if (scope.lookup(name.text)) fail_at(name.where, "there is already a parameter or dim `{}`", name.text);
    tokens.expect(":");
    const auto& [dtype, shape, sizes] = types.emplace_back(parse_type(tokens, scope));
    scope.bind(name.text, graph.make(Op::Buffer, {},
                                     BufferArg{Space::Argument, std::ssize(types) - 1, dtype, shape, sizes}));
    if (!tokens.accept(",") && !tokens.at(")")) tokens.fail_expecting("`,` or `)`");
  }
  return types;
}

struct Result {
  std::optional<std::string> name;
  TensorType type;
};

std::vector<Result> parse_result_types(Tokens& tokens, Scope& scope) {
  if (!tokens.accept("(")) return {{.type = parse_type(tokens, scope)}};
  std::vector<Result> results;
  for (bool more = true; more; more = tokens.accept(",")) {
    Result& result = results.emplace_back();
    if (tokens.at(":", 1)) {
      result.name = scope.new_name(tokens).text;
      tokens.expect(":");
    }
    result.type = parse_type(tokens, scope);
  }
  tokens.expect(")");
  return results;
}

void parse_statements(Tokens& tokens, Scope& scope) {
  while (!tokens.accept("return")) {
    if (tokens.at_end()) tokens.fail_expecting("a binding or `return`");
    located(tokens.peek().where, [&] {
      if (!tokens.at("=", 1) && !tokens.at(",", 1) && tokens.accept("assign")) {
        scope.assignment(tokens);
      } else {
        scope.binding(tokens);
      }
    });
  }
}

UOps parse_returned(Tokens& tokens, Scope& scope, std::span<const Result> results) {
  std::vector<Expr> exprs{parse_flat_expression(tokens)};
  while (tokens.accept(",")) exprs.push_back(parse_flat_expression(tokens));
  UOps values;
  if (exprs.size() == results.size()) {
    for (size_t i = 0; i < exprs.size(); ++i) values.push_back(scope.value(exprs[i], results[i].type.dtype));
  } else if (exprs.size() == 1) {
    values = scope.results(exprs[0], results.size(), results[0].type.dtype);
  } else {
    fail_at(exprs[0].where, "expected {} result(s), found {}", results.size(), exprs.size());
  }
  for (size_t i = 0; i < values.size(); ++i) {
    if (type_of(values[i]) == results[i].type) continue;
    fail_at(exprs[i % exprs.size()].where, "expected {}, found {}", results[i].type, type_of(values[i]));
  }
  return values;
}

}  // namespace

bool defines_tensor_function(const Tokens& statement) {
  int depth = 0;
  for (size_t i = 0; statement.peek(i).kind != Token::Kind::End; ++i) {
    if (statement.at("[", i)) return true;
    if (statement.at("(", i)) ++depth;
    if (statement.at(")", i)) --depth;
    if (statement.at(":", i) && depth == 0) break;
  }
  return false;
}

bool is_function_name(std::string_view name) {
  return spell_name(name) == name && name != "return" && !op_named(name) && !dtype_named(name) &&
         !reduce_kind_named(name);
}

std::string default_result_name(std::string_view function, size_t position, size_t count) {
  return count == 1 ? std::string(function) : fmt::format("{}.{}", function, position);
}

void TensorFunctionParser::define(Tokens& statement) {
  statement.expect("fn");
  const Token& name = statement.expect_name("the function's name");
  if (spell_name(name.text) != name.text || name.text == "return")
    fail_at(name.where, "`{}` is built in, so a function cannot take its name", name.text);
  if (file_.tensor_functions.contains(name.text) || file_.elementwise_functions.has(name.text))
    fail_at(name.where, "`{}` is already defined", name.text);

  Scope scope(graph_, file_);
  std::vector<TensorType> parameters = parse_parameters(graph_, statement, scope);
  statement.expect("->");
  const std::vector<Result> results = parse_result_types(statement, scope);
  statement.expect(":");
  parse_statements(statement, scope);
  Names names;
  for (const Result& result : results)
    names.push_back(result.name.value_or(default_result_name(name.text, names.size(), results.size())));
  const UOp body = graph_.make(Op::Sink, parse_returned(statement, scope, results), names);
  check_extent(body);
  file_.tensor_functions[name.text] = {body, std::move(parameters)};
}

void TensorFunctionParser::check_extent(UOp body) {
  Extent extent;
  for (const UOp node : nodes_outside_callees(body.sources())) {
    const auto callee = node.op() == Op::Call ? extents_.find(node[0]) : extents_.end();
    extent.ops += callee == extents_.end() ? 1 : callee->second.ops;
    if (callee != extents_.end()) extent.depth = std::max(extent.depth, callee->second.depth + 1);
  }
  if (extent.ops > kMostOps) fail("this function expands to more than {} ops", kMostOps);
  if (extent.depth > kDeepestCalls) fail("calls nest more than {} deep in this function", kDeepestCalls);
  extents_[body] = extent;
}

}  // namespace tenet::text
