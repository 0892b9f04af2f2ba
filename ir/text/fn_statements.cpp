#include "ir/text/fn_statements.h"

#include <algorithm>

#include "ir/core/calls.h"
#include "ir/named/definition.h"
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
  if (scope.is_elementwise()) return {dtype};
  if (dtype == DType::Index) fail_at(where, "a tensor needs a machine type, such as i64");
  Expr type{.kind = Expr::Kind::Subscript, .where = where, .text = std::string(name_of(dtype))};
  if (tokens.at("[")) type.operands = parse_flat_expression(tokens).operands;
  return scope.type(type);
}

UOps parse_parameters(Graph& graph, Tokens& tokens, Scope& scope) {
  UOps parameters;
  tokens.expect("(");
  while (!tokens.accept(")")) {
    const Token& name = scope.new_name(tokens);
    if (scope.lookup(name.text)) fail_at(name.where, "there is already a parameter or dim `{}`", name.text);
    tokens.expect(":");
    const auto [dtype, shape, sizes] = parse_type(tokens, scope);
    const BufferArg buffer{Space::Argument, std::ssize(parameters), dtype, shape, sizes};
    parameters.push_back(scope.is_elementwise() ? graph.make(Op::Var, {}, VarArg{name.text, dtype})
                                                : graph.make(Op::Buffer, {}, buffer));
    scope.bind(name.text, parameters.back());
    if (!tokens.accept(",") && !tokens.at(")")) tokens.fail_expecting("`,` or `)`");
  }
  return parameters;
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
    if (!scope.is_elementwise() && tokens.at(":", 1)) {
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
      const bool may_be_keyword = !scope.is_elementwise() && !tokens.at("=", 1) && !tokens.at(",", 1);
      if (may_be_keyword && tokens.accept("assign")) {
        scope.assignment(tokens);
      } else if (may_be_keyword && tokens.accept("size")) {
        scope.computed_size(tokens);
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
    const TensorType& wanted = results[i].type;
    if (type_of(values[i]) == wanted) continue;
    const Location& where = exprs[i % exprs.size()].where;
    if (scope.is_elementwise()) fail_at(where, "expected {}, found {}", wanted.dtype, values[i].dtype());
    fail_at(where, "expected {}, found {}", wanted, type_of(values[i]));
  }
  scope.check_step_count(exprs[0]);
  return values;
}

Extent checked_extent(UOp body, const Definitions& file) {
  Extent extent;
  for (const UOp node : nodes_outside_callees(body.sources())) {
    if (!is_function_call(node)) ++extent.ops;
    for (const UOp callee : callees_of(node)) {
      extent.ops += file.extents.at(callee).ops;
      extent.depth = std::max(extent.depth, file.extents.at(callee).depth + 1);
    }
  }
  if (extent.ops > kMostOps) fail("this function expands to more than {} ops", kMostOps);
  if (extent.depth > kDeepestCalls) fail("calls nest more than {} deep in this function", kDeepestCalls);
  return extent;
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
         !reduce_kind_named(name) && named_op(name) == nullptr;
}

std::string default_result_name(std::string_view function, size_t position, size_t count) {
  return count == 1 ? std::string(function) : fmt::format("{}.{}", function, position);
}

ParsedFunction parse_function(Graph& graph, const Definitions& file, std::string_view name, Tokens& tokens) {
  Scope scope(graph, file);
  const UOps parameters = parse_parameters(graph, tokens, scope);
  tokens.expect("->");
  const std::vector<Result> results = parse_result_types(tokens, scope);
  tokens.expect(":");
  parse_statements(tokens, scope);
  Names names;
  for (const Result& result : results)
    names.push_back(result.name.value_or(default_result_name(name, names.size(), results.size())));
  const UOps values = parse_returned(tokens, scope, results);
  return {parameters, scope.computed_sizes().attached(values), names, scope.computed_sizes()};
}

void define_tensor_function(Graph& graph, Definitions& file, Tokens& statement) {
  statement.expect("fn");
  const Token& name = statement.expect_name("the function's name");
  if (spell_name(name.text) != name.text || name.text == "return")
    fail_at(name.where, "`{}` is built in, so a function cannot take its name", name.text);
  if (file.tensor_functions.contains(name.text) || file.elementwise_functions.has(name.text))
    fail_at(name.where, "`{}` is already defined", name.text);
  const auto [parameters, results, names, computed_sizes] = parse_function(graph, file, name.text, statement);
  const UOp body = graph.make(Op::Sink, results, names);
  file.extents.emplace(body, checked_extent(body, file));
  file.tensor_functions[name.text] = {body, parameters, computed_sizes};
}

}  // namespace tenet::text
