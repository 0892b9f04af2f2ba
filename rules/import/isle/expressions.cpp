#include <fmt/ranges.h>

#include <algorithm>

#include "rules/import/isle/explorer.h"

namespace tenet::isle {
namespace {

constexpr int64_t kMaxSteps = 20'000'000;
/// Each step takes a few frames of the stack.
constexpr int kMaxDepth = 1000;
constexpr size_t kMaxCases = 5000;

bool is_f128(ClifType type) { return type.is_float && type.lane_bits > 64; }

}  // namespace

Explorer::Step::Step(Explorer& explorer) : depth_(explorer.depth_) {
  if (++explorer.steps_ > kMaxSteps || ++depth_ > kMaxDepth)
    give_up("its helpers recurse, or it has too many cases");
}

std::vector<ImportedCase> Explorer::cases_of(const Equation& rule) {
  const auto nothing = [] {};
  const auto finish_with = [&](const Datum& result) {
    if (result.kind != Datum::Kind::Value) give_up("its result is not a value");
    const ClifType type = path_[result.node].type;
    if (type == path_[root_].type) return finish(result.node, "");
    finish(std::nullopt, fmt::format("its result is {}", type));
  };
  for (const ClifType type : clif_types()) {
    path_.with_node({type}, [&](int root) {
      root_ = root;
      const Datum subject = {
          .kind = rule.left.head() == "simplify" ? Datum::Kind::Value : Datum::Kind::Instruction,
          .node = root};
      apply(rule, {&subject, 1}, finish_with, nothing, nothing);
    });
  }
  return std::move(cases_);
}

void Explorer::finish(std::optional<int> result, std::string_view fault) {
  ImportedCase one = path_.as_case(root_, result, fault);
  if (seen_.insert(one.types + one.body).second) cases_.push_back(std::move(one));
  if (cases_.size() > kMaxCases) give_up("it has more than {} cases", kMaxCases);
}

void Explorer::apply(const Equation& equation, Data arguments, Evaluated then, Next next_equation,
                     Next otherwise) {
  const auto evaluate_right = [&](Scope scope) { evaluate(equation.right, scope, then, otherwise); };
  const auto check_all = [&](Scope scope) { check(equation, 0, scope, evaluate_right, next_equation); };
  match_each(equation.left.arguments(), arguments, nullptr, check_all, next_equation);
}

/// The `if-let`s, from the `first` on.
void Explorer::check(const Equation& equation, size_t first, Scope scope, Matched then, Next otherwise) {
  if (first == equation.conditions.size()) return then(scope);
  const auto& [pattern, expression] = equation.conditions[first];
  const auto check_rest = [&](Scope inner) { check(equation, first + 1, inner, then, otherwise); };
  evaluate(
      expression, scope, [&](const Datum& value) { match(pattern, value, scope, check_rest, otherwise); },
      otherwise);
}

void Explorer::evaluate(const Sexpr& expression, Scope scope, Evaluated then, Next otherwise) {
  const Step step(*this);
  if (const std::optional<Datum> constant = constant_named(expression)) return then(*constant);
  if (expression.is_atom()) {
    const Datum* bound = find(expression.text, scope);
    if (bound == nullptr) give_up("nothing binds `{}`", expression.text);
    return then(*bound);
  }
  const std::string_view name = expression.head();
  if (name == "let" && expression.items.size() == 3)
    return evaluate_let(expression.items[1].items, expression.items[2], scope, then, otherwise);
  const Declaration* declaration = program_.find(name);
  const auto call_helper = [&](Data arguments) {
    std::vector<std::optional<DType>> types;
    std::ranges::transform(declaration->parameters, std::back_inserter(types), number_type_named);
    types.resize(arguments.size());
    const auto give = [&](const Datum& result) {
      convert(result, number_type_named(declaration->result), then, otherwise);
    };
    convert_each(
        arguments, types, {},
        [&](Data converted) { call(name, *declaration, 0, converted, give, otherwise); }, otherwise);
  };
  const auto call_any = [&](Data arguments) {
    if (declaration != nullptr && !declaration->equations.empty()) return call_helper(arguments);
    const bool takes_values = std::ranges::count(arguments, Datum::Kind::Value, &Datum::kind) != 0;
    if (takes_values || name.ends_with("const") || name.starts_with("Skeleton"))
      return build(name, arguments, then);
    call_extern(name, arguments, declaration != nullptr && declaration->is_partial, then, otherwise);
  };
  evaluate_each(expression.arguments(), {}, scope, call_any, otherwise);
}

/// `values` are those of the first few.
void Explorer::evaluate_each(Forms expressions, std::vector<Datum> values, Scope scope,
                             llvm::function_ref<void(Data)> then, Next otherwise) {
  if (values.size() == expressions.size()) return then(values);
  const auto evaluate_rest = [&](const Datum& value) {
    std::vector<Datum> more = values;
    more.push_back(value);
    evaluate_each(expressions, std::move(more), scope, then, otherwise);
  };
  evaluate(expressions[values.size()], scope, evaluate_rest, otherwise);
}

void Explorer::evaluate_let(Forms definitions, const Sexpr& body, Scope scope, Evaluated then,
                            Next otherwise) {
  if (definitions.empty()) return evaluate(body, scope, then, otherwise);
  const std::vector<Sexpr>& parts = definitions[0].items;
  if (parts.size() != 3) give_up("`{}` is not `(NAME TYPE EXPRESSION)`", definitions[0]);
  const auto bind = [&](const Datum& value) {
    const Binding binding = {parts[0].text, value, scope};
    evaluate_let(definitions.subspan(1), body, &binding, then, otherwise);
  };
  evaluate(
      parts[2], scope,
      [&](const Datum& value) { convert(value, number_type_named(parts[1].text), bind, otherwise); },
      otherwise);
}

/// Tries the helper's equations from the `first` on.
void Explorer::call(std::string_view name, const Declaration& declaration, size_t first, Data arguments,
                    Evaluated then, Next otherwise) {
  const auto nothing = [] {};
  if (declaration.is_multi) {
    for (const Equation* equation : declaration.equations)
      apply(*equation, arguments, then, nothing, nothing);
    return otherwise();
  }
  if (first == declaration.equations.size())
    return declaration.is_partial ? otherwise() : panic_in(name, arguments);
  const auto call_rest = [&] { call(name, declaration, first + 1, arguments, then, otherwise); };
  apply(*declaration.equations[first], arguments, then, call_rest, otherwise);
}

// WebAssembly has no 64-bit vectors, and the helpers that build constants have no rules for them. To refute
// every rule that calls one would bury the wrong results.
void Explorer::panic_in(std::string_view helper, Data arguments) {
  const std::string fault = fmt::format("no rule of `{}` applies", helper);
  const auto short_vector = std::ranges::find_if(
      arguments, [](const Datum& one) { return one.type.is_vector() && one.type.bits() == 64; });
  if (short_vector == arguments.end()) return finish(std::nullopt, fault + ", which panics");
  if (seen_.insert("").second)
    cases_.push_back({.label = fmt::format("{} to {}", fault, short_vector->type)});
}

void Explorer::with_value(Node node, Evaluated then) {
  path_.with_node(std::move(node), [&](int id) { then(value_datum(id)); });
}

void Explorer::build(std::string_view name, Data arguments, Evaluated then) {
  const bool is_of_one = arguments.size() == 1;
  if (is_of_one && (name == "subsume" || name == "remat" || name.ends_with(".RemoveWithVal")))
    return then(arguments[0]);
  const Node root = path_[root_];
  const std::string_view root_function =
      root.signature == nullptr ? "" : std::string_view(root.signature->function);
  if (name.ends_with(".Remove") && root_function.starts_with("trap"))
    return with_value({.type = root.type, .kind = Node::Kind::Built, .text = "u8(0)"}, then);
  if (is_of_one && name.ends_with(".ReplaceBranchCond"))
    return build(root_function, std::array{type_datum(root.type), arguments[0]}, then);

  if (arguments.size() < 2 || arguments[0].kind != Datum::Kind::Type) give_up("`{}` is not known", name);
  ClifType type = arguments[0].type;
  if (name.ends_with("const")) return build_constant(name, type, arguments[1], then);
  std::string function(name);
  if (arguments[1].kind == Datum::Kind::Variant) {
    function += "_" + arguments[1].text.substr(arguments[1].text.find('.') + 1);
    // The type that is given to a comparison only says how many lanes it has.
    type = type.is_vector() ? ClifType{type.lane_bits, false, type.lanes} : ClifType{8};
  }
  // And that which is given to this is the type of each half.
  if (name == "iconcat") type.lane_bits = std::min(2 * type.lane_bits, kMaxIntegerWidth);
  if (!instructions_.has(function)) give_up("`{}` is not known", name);
  std::vector<int> operands;
  std::vector<ClifType> types;
  for (const Datum& argument : arguments.subspan(function == name ? 1 : 2)) {
    if (argument.kind != Datum::Kind::Value) give_up("an operand of `{}` is not a value", name);
    operands.push_back(argument.node);
    types.push_back(path_[argument.node].type);
  }
  const std::vector<Signature>& signatures = instructions_.signatures(function, type);
  const auto signature = std::ranges::find(signatures, types, &Signature::operands);
  if (signature != signatures.end())
    return with_value({type, Node::Kind::Instruction, &*signature, operands}, then);
  if (is_f128(type) || std::ranges::any_of(types, is_f128)) give_up("it computes with f128");
  finish(std::nullopt, fmt::format("it builds an `{}` of {} from {}", name, type, fmt::join(types, " and ")));
}

void Explorer::build_constant(std::string_view name, ClifType type, const Datum& value, Evaluated then) {
  const auto built = [&](std::string text, bool is_number) {
    with_value({.type = type, .kind = Node::Kind::Built, .text = std::move(text), .is_number = is_number},
               then);
  };
  const auto invalid = [&] { finish(std::nullopt, fmt::format("it builds an `{}` of {}", name, type)); };
  if (name == "vconst" && value.kind == Datum::Kind::Vector) {
    if (!type.is_vector() || type.bits() != value.type.bits()) return invalid();
    // Each lane of the other side is alike, so it is compared with each of these.
    for (int shift = 0; shift < (value.known ? 1 : 64); shift += type.lane_bits)
      built(fmt::format("{}({} >> {})", type.as_bits(), value.text, shift), false);
    return;
  }
  if (prelude_.find(name) == nullptr) give_up("`{}` is not known", name);
  if (name != "iconst") {
    if (name != fmt::format("{}const", type)) return invalid();
    return convert(value, type.as_number(), [&](const Datum& same) { built(same.text, true); }, [] {});
  }
  if (!type.is_int() || type.bits() > 64) return invalid();
  const auto build_integer = [&](const Datum& bits) {
    const bool fits = bits.known && bits.known->as_int() <= max_value(type.as_bits());
    built(fits ? fmt::format("{}({})", type.as_bits(), *bits.known)
               : fmt::format("iconst({}, {})", type.as_bits(), bits.text),
          false);
  };
  convert(value, DType::U64, build_integer, [] {});
}

}  // namespace tenet::isle
