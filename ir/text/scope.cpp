#include "ir/text/scope.h"

#include <algorithm>
#include <ranges>

#include "ir/core/build.h"
#include "ir/core/control.h"
#include "ir/core/symbolic.h"
#include "ir/named/definition.h"
#include "ir/text/constants.h"
#include "ir/text/forms.h"
#include "ir/text/words.h"
#include "support/suggest.h"

namespace tenet::text {
namespace {

using Kind = Expr::Kind;

bool is_name(const Expr& expr) { return expr.kind == Kind::Name || expr.kind == Kind::String; }

/// Whether this is a call of an op that picks no element twice, so that its result can be assigned to.
bool is_assignable_view(const Expr& expr) {
  const std::optional<Op> op = expr.kind == Kind::Call ? op_named(expr.text) : std::nullopt;
  return op && has_flag(*op, View) && op != Op::Expand && !expr.operands.empty();
}

void check_tensor_form(const Expr& expr) {
  if (expr.kind == Kind::Subscript && !dtype_named(expr.text)) {
    fail_at(expr.where, "a tensor has no subscripts; take part of it with `shrink` or `gather`");
  }
  const bool is_built_in = expr.kind == Kind::Call && expr.op != Op::Call;
  if ((is_built_in || expr.kind == Kind::Subscript) && expr.text == name_of(DType::Index)) {
    fail_at(expr.where, "a tensor needs a machine type, such as i64");
  }
  const std::optional<Op> op = is_built_in ? op_named(expr.text) : std::nullopt;
  if (op && (!is_tensor_op(*op) || op == Op::Var || op == Op::Call || op == Op::Measure || op == Op::Let))
    fail_at(expr.where, "`{}` has no place in a tensor program", expr.text);
}

bool is_control_form(const Expr& expr) {
  return expr.kind == Kind::Call && expr.op != Op::Call &&
         (expr.text == "scan" || expr.text == "while" || expr.text == "branch");
}

TensorType whole_operand(size_t /*position*/, UOp operand) { return type_of(operand); }

std::string suggestion(std::string_view word, const auto& by_name) {
  std::vector<std::string_view> known;
  known.reserve(by_name.size());
  for (const auto& entry : by_name) known.emplace_back(entry.first);
  std::ranges::sort(known);
  return did_you_mean(word, known);
}

}  // namespace

UOp Scope::binding(Tokens& tokens) {
  Names names{new_name(tokens).text};
  while (tokens.accept(",")) names.push_back(new_name(tokens).text);
  tokens.expect("=");
  Expr expr = parse_flat_expression(tokens);
  const UOps values =
      names.size() == 1 ? UOps{value(std::move(expr))} : results(std::move(expr), names.size());
  for (size_t i = 0; i < names.size(); ++i) bind(names[i], values[i]);
  return values[0];
}

void Scope::assignment(Tokens& tokens) {
  const Expr target = parse_flat_expression(tokens);
  UOps views{value(target)};
  const Expr* base = &target;
  for (; is_assignable_view(*base) && !file_.defines(base->text); base = base->operands.data())
    views.push_back(views.back()[0]);
  if (!is_name(*base))
    fail_at(base->where, "expected a name, or a `reshape`, `permute`, `shrink` or `flip` of one");
  const UOp tensor = views.back();
  views.pop_back();
  UOp positions = positions_in(graph_, tensor.sizes());
  for (const UOp view : std::views::reverse(views)) positions = view.with_sources({&positions, 1});

  tokens.expect("=");
  const Expr written = parse_flat_expression(tokens);
  const UOp values = value(written, tensor.dtype());
  if (values.dtype() != tensor.dtype())
    fail_at(written.where, "expected {}, found {}", tensor.dtype(), values.dtype());
  const UOp spread = located(written.where, [&] { return broadcast_to_sizes(values, positions.sizes()); });
  bind(base->text, views.empty() ? spread : graph_.make(Op::Put, {tensor, positions, spread}));
}

void Scope::computed_size(Tokens& tokens) {
  const Expr name = parse_flat_expression(tokens);
  if (!is_name(name)) fail_at(name.where, "expected the name of a dim");
  const SizeVar variable = size(name).variables().at(0);
  tokens.expect("=");
  computed_sizes_.add(make_measure(variable, value(parse_flat_expression(tokens), DType::I64)));
}

const Token& Scope::new_name(Tokens& tokens) {
  if (is_elementwise()) return parse_plain_name(tokens, "a name");
  const Token& name = tokens.peek();
  if (name.kind == Token::Kind::Name && std::ranges::count(kReservedWords, name.text) != 0) {
    fail_at(name.where, "`{0}` is a reserved word; as a name it is written \"{0}\"", name.text);
  }
  if (name.kind != Token::Kind::Name && name.kind != Token::Kind::String) tokens.fail_expecting("a name");
  pending_.push_back(name.text);
  return tokens.next();
}

void Scope::bind(const std::string& name, UOp node) {
  if (file_.stage == Stage::Tensor && file_.dims.contains(name))
    fail("`{}` is a dim, so it cannot be bound again", name);
  broken_.erase(name);
  names_[name] = node;
}

void Scope::end_statement(bool failed) {
  if (failed) broken_.insert(pending_.begin(), pending_.end());
  pending_.clear();
}

UOp Scope::lookup(const std::string& name) const {
  if (broken_.contains(name)) throw FollowOnError();
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  if (const auto dim = file_.dims.find(name); dim != file_.dims.end())
    return size_node(graph_, Size(dim->second), file_.stage == Stage::Tensor ? DType::I64 : DType::Index);
  if (file_.broken.contains(name)) throw FollowOnError();
  return {};
}

UOp Scope::defined(const std::string& name) const {
  const UOp node = lookup(name);
  if (!node) fail("`{}` is not defined{}", name, suggestion(name, names_));
  return node;
}

void Scope::prepare(Expr& expr) const {
  if (expr.kind == Kind::Call && file_.defines(expr.text)) expr.op = Op::Call;
  if (file_.stage == Stage::Tensor) check_tensor_form(expr);
  for (Expr& operand : expr.operands) prepare(operand);
}

UOp Scope::value(Expr expr, std::optional<DType> expected) {
  prepare(expr);
  return elaborate(graph_, expr, resolver_, expected);
}

UOps Scope::results(Expr call, size_t count, std::optional<DType> expected) {
  prepare(call);
  return called(call, count, expected);
}

UOps Scope::called(const Expr& call, size_t count, std::optional<DType> expected) {
  if (is_control_form(call) && !is_elementwise())
    return call.text == "branch" ? branch_of(call, count) : loop_of(call, count);
  const auto found = file_.tensor_functions.find(call.text);
  if (call.kind == Kind::Call && found != file_.tensor_functions.end())
    return call_of(found->second, call, count);
  if (call.kind == Kind::Call && file_.broken.contains(call.text)) throw FollowOnError();
  UOps values = file_.elementwise_functions.call(graph_, call, resolver_, count, expected);
  check_step_count(call);
  return values;
}

void Scope::check_step_count(const Expr& latest) const {
  if (is_elementwise() && graph_.size() > Function::kMaxSteps)
    fail_at(latest.where, "this function expands to more than {} ops", Function::kMaxSteps);
}

Size Scope::size(const Expr& expr) const {
  if (expr.kind == Kind::Literal) return static_cast<int64_t>(literal_value(expr, DType::I64).as_int());
  if (is_name(expr)) {
    if (const auto dim = file_.dims.find(expr.text); dim != file_.dims.end()) return Size(dim->second);
    if (file_.broken.contains(expr.text)) throw FollowOnError();
    fail_at(expr.where, "`{}` is not a dim{}", expr.text, suggestion(expr.text, file_.dims));
  }
  return located(expr.where, [&] {
    if (expr.op == Op::Neg) return size(expr.operands[0]) * -1;
    const bool is_extreme = expr.kind == Kind::Call && (expr.text == "min" || expr.text == "max");
    const auto op_at = [&](size_t link) {
      if (is_extreme) return expr.text == "min" ? Op::Min : Op::Max;
      return expr.kind == Kind::Chain ? expr.links[link].op : expr.op;
    };
    // This refuses whatever else is no operation on sizes.
    size_operation(
        expr.operands.size() < 2 || (is_extreme && expr.operands.size() > 2) ? Op::Const : op_at(0), 1, 1);
    Size total = size(expr.operands[0]);
    for (size_t i = 1; i < expr.operands.size(); ++i)
      total = size_operation(op_at(i - 1), total, size(expr.operands[i]));
    return total;
  });
}

TensorType Scope::type(const Expr& expr) const {
  return tensor_type(expr, std::bind_front(&Scope::size, this));
}

UOp Scope::resolve(const Expr& form, std::optional<DType> expected) {
  if (is_control_form(form) && !is_elementwise()) return called(form, 1, expected)[0];
  if (form.kind == Kind::Call && file_.defines(form.text)) return called(form, 1, expected)[0];
  if (is_elementwise() && form.kind != Kind::Name) {
    if (form.kind == Kind::Subscript ||
        (form.kind == Kind::Call && (op_named(form.text) || named_op(form.text) != nullptr)))
      fail("a function can use elementwise ops only, unless its signature has a shape");
    return {};
  }
  switch (form.kind) {
    case Kind::Name:
    case Kind::String: return defined(form.text);
    case Kind::List: {
      const std::optional<DType> type = is_untyped(form) ? expected : DType::Bool;
      if (!type) fail("nothing gives this list a type; name one, as in f32([1, 2])");
      return graph_.make(Op::Data, {}, array_from_lists(form, *type));
    }
    case Kind::Subscript: return subscript(form);
    case Kind::Call:
      return built_in_call(graph_, form, resolver_, std::bind_front(&Scope::size, this), expected);
    default: return {};
  }
}

UOp Scope::subscript(const Expr& form) {
  if (file_.stage == Stage::Tensor) fail("expected a value, found a type");
  const UOp buffer = lookup(form.text);
  if (!buffer) return {};
  UOps indices;
  for (const Expr& index : form.operands)
    indices.push_back(elaborate(graph_, index, resolver_, DType::Index));
  return element(buffer, indices);
}

UOps Scope::arguments_of(const TensorFunction& function, const Expr& name, std::span<const Expr> operands,
                         size_t count, const std::function<TensorType(size_t, UOp)>& passed) {
  const size_t given = function.body.sources().size();
  if (given != count) fail_at(name.where, "`{}` gives {} result(s), not {}", name.text, given, count);
  if (operands.size() != function.parameters.size())
    fail_at(name.where, "`{}` takes {} operand(s), not {}", name.text, function.parameters.size(),
            operands.size());
  UOps arguments;
  for (size_t i = 0; i < operands.size(); ++i) {
    const TensorType wanted = type_of(function.parameters[i]);
    arguments.push_back(elaborate(graph_, operands[i], resolver_, wanted.dtype));
    const TensorType type = located(operands[i].where, [&] { return passed(i, arguments.back()); });
    if (type != wanted) fail_at(operands[i].where, "`{}` takes {} here, not {}", name.text, wanted, type);
  }
  return arguments;
}

UOps Scope::call_of(const TensorFunction& function, const Expr& call, size_t count) {
  const UOps sources =
      concatenated(UOps{function.body}, arguments_of(function, call, call.operands, count, whole_operand));
  UOps values;
  for (size_t k = 0; k < count; ++k)
    values.push_back(graph_.make(Op::Call, sources, static_cast<int64_t>(k)));
  return values;
}

const TensorFunction& Scope::function_named(const Expr& name) const {
  const auto found = file_.tensor_functions.find(name.text);
  if (found != file_.tensor_functions.end()) return found->second;
  if (file_.broken.contains(name.text)) throw FollowOnError();
  fail_at(name.where, "`{}` is not a function of tensors{}", name.text,
          suggestion(name.text, file_.tensor_functions));
}

UOps Scope::branch_of(const Expr& call, size_t count) {
  const std::span<const Expr> parts = call.operands;
  if (parts.size() < 3 || parts[1].kind != Kind::Name || parts[2].kind != Kind::Name)
    fail_at(call.where, "the form is branch(condition, function, function, arguments...)");
  const UOp condition = elaborate(graph_, parts[0], resolver_, DType::Bool);
  const TensorFunction& if_true = function_named(parts[1]);
  const TensorFunction& if_false = function_named(parts[2]);
  const UOps arguments = arguments_of(if_true, parts[1], parts.subspan(3), count, whole_operand);
  arguments_of(if_false, parts[2], parts.subspan(3), count, whole_operand);
  return located(call.where, [&] { return make_branch(condition, if_true.body, if_false.body, arguments); });
}

UOps Scope::loop_of(const Expr& call, size_t count) {
  const std::vector<Expr>& parts = call.operands;
  if (parts.size() < 3 || parts[0].kind != Kind::Name || parts[1].kind != Kind::List ||
      parts[2].kind != Kind::List)
    fail_at(call.where, "the form is {}(function, [carried], [sequences], invariants...)", call.text);
  const TensorFunction& function = function_named(parts[0]);
  std::vector<Expr> operands = parts[1].operands;
  const auto first_sequence = std::ssize(operands);
  operands.insert(operands.end(), parts[2].operands.begin(), parts[2].operands.end());
  const auto first_invariant = std::ssize(operands);
  operands.insert(operands.end(), parts.begin() + 3, parts.end());
  const UOps all = arguments_of(function, parts[0], operands, count, [&](size_t position, UOp operand) {
    return position >= first_sequence && position < first_invariant ? row_type(operand) : type_of(operand);
  });
  return located(call.where, [&] {
    return make_loop(op_named(call.text).value(), function.body, {all.begin(), all.begin() + first_sequence},
                     {all.begin() + first_sequence, all.begin() + first_invariant},
                     {all.begin() + first_invariant, all.end()});
  });
}

}  // namespace tenet::text
