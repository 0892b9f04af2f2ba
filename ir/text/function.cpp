#include "ir/text/function.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/eval/arithmetic.h"
#include "ir/text/fn_statements.h"
#include "ir/text/words.h"

namespace tenet {
namespace {

/// `results` are elementwise over `parameters` and constants.
Function flatten(std::span<const UOp> parameters, std::span<const UOp> results) {
  Function function{.first_result_type = results[0].dtype()};
  std::unordered_map<UOp, uint32_t> numbers;
  const auto number = [&](UOp node) { numbers.emplace(node, numbers.size()); };
  for (const UOp parameter : parameters) {
    function.parameters.push_back(parameter.dtype());
    number(parameter);
  }
  const UOps nodes = toposort(results);
  for (const UOp node : nodes) {
    if (!node.is_const()) continue;
    function.constants.push_back(node.value());
    number(node);
  }
  for (const UOp node : nodes) {
    if (node.sources().empty()) continue;
    Function::Step step{node.op(), node.dtype(), static_cast<uint8_t>(node.sources().size())};
    std::ranges::transform(node.sources(), step.operands.begin(), [&](UOp x) { return numbers.at(x); });
    function.steps.push_back(step);
    number(node);
  }
  for (const UOp result : results) function.results.push_back(numbers.at(result));
  return function;
}

/// The overload that `arguments` select. A null argument is an untyped literal, which suits any number.
const Function& choose(const Expr& call, std::span<const Function> overloads, std::span<const UOp> arguments,
                       std::optional<DType> expected) {
  const auto suits = [](UOp argument, DType type) {
    return argument ? argument.dtype() == type : type != DType::Bool;
  };
  std::vector<const Function*> viable;
  for (const Function& overload : overloads) {
    if (std::ranges::equal(arguments, overload.parameters, suits)) viable.push_back(&overload);
  }
  if (viable.empty()) {
    std::vector<std::string_view> given;
    for (const UOp argument : arguments) given.push_back(argument ? name_of(argument.dtype()) : "literal");
    Names signatures;
    for (const Function& overload : overloads) {
      signatures.push_back(fmt::format("({})", fmt::join(overload.parameters, ", ")));
    }
    fail_at(call.where, "`{}` takes {}, not ({})", call.text, fmt::join(signatures, " or "),
            fmt::join(given, ", "));
  }
  if (viable.size() > 1) {
    std::erase_if(viable, [&](const Function* f) { return f->first_result_type != expected; });
  }
  if (viable.size() != 1) {
    fail_at(call.where, "more than one `{}` suits this call; give its literals a type, as in f32(1)",
            call.text);
  }
  return *viable[0];
}

}  // namespace

UOps Function::expand(Graph& graph, std::span<const UOp> arguments) const {
  UOps values(arguments.begin(), arguments.end());
  const Sizes sizes = broadcast_together(values);
  for (const Scalar& constant : constants) values.push_back(graph.constant(constant));
  for (const Step& step : steps) {
    const std::array sources{values[step.operands[0]], values[step.operands[1]], values[step.operands[2]]};
    const bool converts = step.op == Op::Cast || step.op == Op::Bitcast;
    values.push_back(
        graph.make(step.op, std::span(sources).first(step.arity), converts ? step.dtype : Arg()));
  }
  UOps expanded;
  for (const uint32_t result : results) expanded.push_back(broadcast_to_sizes(values[result], sizes));
  return expanded;
}

Scalar Function::run(std::span<const Scalar> arguments) const {
  // The values start on the stack, uninitialised: clearing room for the largest would cost as much as exp.
  alignas(Scalar) std::array<std::byte, 256 * sizeof(Scalar)> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  Scalar* const values = std::pmr::polymorphic_allocator<Scalar>(&memory).allocate(
      parameters.size() + constants.size() + steps.size());
  Scalar* next = std::uninitialized_copy(arguments.begin(), arguments.end(), values);
  next = std::uninitialized_copy(constants.begin(), constants.end(), next);
  for (const Step& step : steps) {
    const std::array operands{values[step.operands[0]], values[step.operands[1]], values[step.operands[2]]};
    std::construct_at(next++, apply(step.op, step.dtype, std::span(operands).first(step.arity)));
  }
  return values[results[0]];
}

const Token& parse_plain_name(Tokens& tokens, std::string_view what) {
  const auto is_next = [&](std::string_view word) { return tokens.at(word); };
  if (is_next("return") || std::ranges::any_of(text::kReservedWords, is_next)) tokens.fail_expecting(what);
  return tokens.expect_name(what);
}

void Functions::define(Tokens& statement) {
  statement.expect("fn");
  const Token& name = parse_plain_name(statement, "the function's name");
  Graph graph;
  const text::Definitions visible{
      .elementwise_functions = *this, .stage = Stage::Kernel, .is_elementwise = true};
  const text::ParsedFunction parsed = text::parse_function(graph, visible, name.text, statement);
  statement.expect_end();
  Function function = flatten(parsed.parameters, parsed.results);
  if (find(name.text, function.parameters) != nullptr) {
    fail_at(name.where, "`{}({})` is already defined", name.text, fmt::join(function.parameters, ", "));
  }
  by_name_[name.text].push_back(std::move(function));
}

const Function* Functions::find(std::string_view name, std::span<const DType> parameters) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return nullptr;
  for (const Function& overload : found->second) {
    if (std::ranges::equal(overload.parameters, parameters)) return &overload;
  }
  return nullptr;
}

UOps Functions::call(Graph& graph, const Expr& call, const Resolver& resolve, size_t count,
                     std::optional<DType> expected) const {
  if (!is_call(call)) fail_at(call.where, "expected a call of a function with {} result(s)", count);
  UOps arguments;
  for (const Expr& operand : call.operands) {
    arguments.push_back(is_untyped(operand) ? UOp() : elaborate(graph, operand, resolve));
  }
  const Function& function = choose(call, by_name_.find(call.text)->second, arguments, expected);
  if (function.results.size() != count) {
    fail_at(call.where, "`{}` gives {} result(s), not {}", call.text, function.results.size(), count);
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i]) arguments[i] = elaborate_as(graph, call.operands[i], resolve, function.parameters[i]);
  }
  return located(call.where, [&] { return function.expand(graph, arguments); });
}

}  // namespace tenet
