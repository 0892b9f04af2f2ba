#include "ir/named/definition.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "ir/eval/arithmetic.h"
#include "ir/text/expression.h"

namespace tenet {

/// Defined by tenet_embed.
std::span<const EmbeddedFile> library_files();

namespace {

/// By the name of the op that each defines.
using Statements = std::map<std::string, Tokens, std::less<>>;

/// The file is part of the build, so this checks little beyond its names.
class DefinitionReader {
 public:
  /// It adds terms and requirements to `op`.
  DefinitionReader(NamedOp& op, const Statements& statements) : op_(op), statements_(statements) {
    bind("axis", {Kind::Axis, Type::Index});
    bind("wide_bits", {Kind::WideBits, Type::Index});
    bind("i", {Kind::Position, Type::Index});
    bind("j", {Kind::Counter, Type::Index});
    bind("least", {.kind = Kind::Literal, .type = Type::Own, .text = "least"});
  }

  /// Reads the op's own statement.
  void read(Tokens tokens) {
    const Signature signature = read_signature(tokens);
    op_.name = signature.name;
    op_.types = signature.types;
    op_.first_axis = signature.first_axis;
    for (const Expr& parameter : signature.parameters) add_parameter(parameter);
    op_.result = read_body(tokens);
  }

 private:
  using Kind = OpTerm::Kind;
  using Type = OpTerm::Type;

  struct Signature {
    std::string name;
    std::vector<Expr> parameters;
    uint8_t types = 0;
    int64_t first_axis = 0;
  };

  const OpTerm* add(OpTerm term) { return &op_.terms.emplace_back(std::move(term)); }
  void bind(const std::string& name, OpTerm term) { names_[name] = add(std::move(term)); }

  const OpTerm* named(const Expr& expr) const {
    const auto found = names_.find(expr.text);
    if (found == names_.end()) fail_at(expr.where, "`{}` is not defined", expr.text);
    return found->second;
  }

  static Signature read_signature(Tokens& tokens) {
    tokens.expect("op");
    Signature signature = {tokens.expect_name("a name").text};
    tokens.expect("(");
    do {
      signature.parameters.push_back(parse_expression(tokens));
    } while (tokens.accept(","));
    tokens.expect(")");
    tokens.expect("for");
    signature.types = tokens.accept("any") ? AllTypes : tokens.accept("numbers") ? AllTypes & ~Bools : Floats;
    if (signature.types == Floats) tokens.expect("floats");
    if (tokens.accept("over")) {
      tokens.expect("spatial");
      tokens.expect("axes");
      signature.first_axis = kLeadingAxes;
    }
    tokens.expect(":");
    return signature;
  }

  const OpTerm* read_body(Tokens& tokens) {
    while (!tokens.accept("return")) {
      if (tokens.accept("requires")) {
        const OpTerm* condition = term(parse_expression(tokens), Type::Index);
        tokens.expect(",");
        op_.requirements.push_back({condition, tokens.next().text});
      } else {
        const std::string name = tokens.expect_name("a name").text;
        tokens.expect("=");
        names_[name] = term(parse_expression(tokens), Type::Index);
      }
    }
    const OpTerm* result = term(parse_expression(tokens), own_);
    tokens.expect_end();
    return result;
  }

  /// A call of another op. Its `T` is the type of the first operand.
  const OpTerm* written_out(Tokens tokens, const Expr& call, Type hint) {
    DefinitionReader callee(op_, statements_);
    const Signature signature = read_signature(tokens);
    if (signature.first_axis != 0 || signature.parameters.size() != call.operands.size())
      fail_at(call.where, "a definition cannot call `{}` like this", call.text);
    for (size_t position = 0; const Expr& parameter : signature.parameters) {
      const bool is_list = parameter.kind == Expr::Kind::List;
      const Expr& operand = call.operands[position];
      const Type type = is_list || parameter.annotation == "index" ? Type::Index
                        : position == 0                            ? hint
                                                                   : callee.own_;
      const OpTerm* value = term(is_list ? operand.operands.at(0) : operand, type);
      callee.names_[is_list ? parameter.operands.at(0).text : parameter.text] = value;
      if (position++ == 0) callee.own_ = value->type;
    }
    return callee.read_body(tokens);
  }

  /// The size of a tensor on the current axis, or null for a scalar.
  const OpTerm* size_of(const OpTerm& tensor) {
    if (tensor.kind == Kind::Tensor) return tensor.operands[0];
    if (tensor.kind == Kind::Operand && !op_.is_scalar(tensor.slot))
      return add({.kind = Kind::Dim, .type = Type::Index, .slot = tensor.slot});
    for (const OpTerm* operand : tensor.operands) {
      if (const OpTerm* size = size_of(*operand)) return size;
    }
    return nullptr;
  }

  void add_parameter(const Expr& parameter) {
    const bool is_list = parameter.kind == Expr::Kind::List;
    const std::string& name = is_list ? parameter.operands.at(0).text : parameter.text;
    if (!is_list && parameter.annotation != "index") {
      bind(name, {.kind = Kind::Operand, .type = Type::Own, .slot = op_.tensors.size()});
      op_.tensors.push_back(name);
      op_.scalars += parameter.annotation.empty() ? 0 : 1;
    } else {
      bind(
          name,
          {.kind = is_list ? Kind::Entry : Kind::Number, .type = Type::Index, .slot = op_.attributes.size()});
      op_.attributes.push_back({name, is_list});
    }
  }

  /// `hint` is the type of literals that are combined with nothing typed.
  const OpTerm* term(const Expr& expr, Type hint) {
    switch (expr.kind) {
      case Expr::Kind::Literal: return add({.kind = Kind::Literal, .type = hint, .text = expr.text});
      case Expr::Kind::Name: return named(expr);
      case Expr::Kind::Operator: return application(expr.op, expr, hint);
      case Expr::Kind::Call: return call(expr, hint);
      case Expr::Kind::Subscript: {
        const OpTerm* whole = named(expr);
        return add({whole->is_index() ? Kind::OnAxis : Kind::Read, whole->type, {whole, index(expr, 0)}});
      }
      default: fail_at(expr.where, "a definition has no such form");
    }
  }

  const OpTerm* index(const Expr& expr, size_t operand) {
    return term(expr.operands.at(operand), Type::Index);
  }

  const OpTerm* application(Op op, const Expr& expr, Type hint) {
    const std::span values = std::span(expr.operands).subspan(op == Op::Where ? 1 : 0);
    const auto typed =
        std::ranges::find_if(values, [](const Expr& value) { return value.kind != Expr::Kind::Literal; });
    const OpTerm* leader = typed == values.end() ? nullptr : term(*typed, hint);
    OpTerm made{.kind = Kind::Apply, .type = leader != nullptr ? leader->type : hint, .op = op};
    for (const Expr& operand : expr.operands)
      made.operands.push_back(leader != nullptr && &operand == &*typed ? leader : term(operand, made.type));
    if (has_flag(op, Comparison)) made.type = made.is_index() ? Type::Condition : Type::Bool;
    return add(std::move(made));
  }

  const OpTerm* call(const Expr& expr, Type hint) {
    if (expr.text == "rank") return add({Kind::Rank, Type::Index});
    if (expr.text == "dim") {
      const OpTerm* size = size_of(*named(expr.operands[0]));
      return expr.operands.size() == 1 ? size : add({Kind::OnAxis, Type::Index, {size, index(expr, 1)}});
    }
    if (expr.text == "count") return add({Kind::Count, Type::Wide, {index(expr, 0)}});
    if (expr.text == "T" || expr.text == "Wide") {
      const Type type = expr.text == "T" ? own_ : Type::Wide;
      return add({Kind::Apply, type, {term(expr.operands[0], type)}, Op::Cast});
    }
    if (statements_.contains(expr.text)) return written_out(statements_.at(expr.text), expr, hint);
    if (expr.text == "or_else") {
      OpTerm read = *term(expr.operands.at(0), hint);
      read.operands.push_back(term(expr.operands.at(1), read.type));
      return add(std::move(read));
    }
    if (expr.text == "tensor") {
      const OpTerm* element = term(expr.operands.at(1), hint);
      return add({Kind::Tensor, element->type, {index(expr, 0), element}});
    }
    if (const std::optional<ReduceKind> reduction = reduce_kind_named(expr.text)) {
      const Expr& header = expr.operands.at(0);
      const OpTerm* value = term(expr.operands.at(1), hint);
      return add({.kind = Kind::Fold,
                  .type = value->type,
                  .operands = {index(header, 1), value},
                  .reduction = *reduction,
                  .counts_each_axis = header.operands[0].kind == Expr::Kind::List});
    }
    const std::optional<Op> op = op_named(expr.text);
    if (!op || (!has_flag(*op, Elementwise) && op != Op::Detach))
      fail_at(expr.where, "a definition cannot call `{}`", expr.text);
    return application(*op, expr, hint);
  }

  NamedOp& op_;
  const Statements& statements_;
  Type own_ = Type::Own;  ///< what `T` stands for
  std::map<std::string, const OpTerm*> names_;
};

/// Reads a definition when it is first asked for, since most programs call few of them.
class Library {
 public:
  Library() {
    const auto& [path, text] =
        *std::ranges::find(library_files(), "ir/library/ops.tenet", &EmbeddedFile::path);
    for (Tokens& statement : split_statements({std::string(path), std::string(text)})) {
      const std::string name = statement.peek(1).text;
      places_[name] = ops_.size();
      ops_.emplace_back();
      are_read_.emplace_back();
      statements_.emplace(name, std::move(statement));
    }
  }

  const NamedOp* find(std::string_view name) {
    const auto place = places_.find(name);
    if (place == places_.end()) return nullptr;
    NamedOp& op = ops_[place->second];
    std::call_once(are_read_[place->second],
                   [&] { DefinitionReader(op, statements_).read(statements_.at(place->first)); });
    return &op;
  }

  const std::deque<NamedOp>& all() {
    for (const auto& [name, place] : places_) find(name);
    return ops_;
  }

 private:
  Statements statements_;
  std::map<std::string, size_t, std::less<>> places_;
  std::deque<NamedOp> ops_;
  std::deque<std::once_flag> are_read_;
};

Library& library() {
  static Library instance;
  return instance;
}

}  // namespace

DType OpTerm::dtype(DType own) const {
  switch (type) {
    case Type::Own: return own;
    case Type::Wide: return is_half(own) ? DType::F32 : own;
    case Type::Index: return DType::Index;
    default: return DType::Bool;
  }
}

Scalar OpTerm::value(DType own) const {
  return text == "least" ? identity(ReduceKind::Maximum, own) : Scalar::parse(dtype(own), text).value();
}

bool contains(const OpTerm& term, const std::function<bool(const OpTerm&)>& test) {
  return test(term) ||
         std::ranges::any_of(term.operands, [&](const OpTerm* operand) { return contains(*operand, test); });
}

bool NamedOp::takes(DType type) const {
  // No tensor of `index` can be reduced.
  if (type == DType::Index && reduces()) return false;
  return (types & (is_float(type) ? Floats : type == DType::Bool ? Bools : MachineInts)) != 0;
}

bool NamedOp::reduces() const { return std::ranges::count(terms, OpTerm::Kind::Fold, &OpTerm::kind) != 0; }

std::string NamedOp::parameters() const {
  Names all = tensors;
  for (const auto& [attribute, is_list] : attributes)
    all.push_back(is_list ? fmt::format("[{}]", attribute) : attribute);
  return fmt::to_string(fmt::join(all, ", "));
}

const std::deque<NamedOp>& named_ops() { return library().all(); }

const NamedOp* named_op(std::string_view name) { return library().find(name); }

}  // namespace tenet
