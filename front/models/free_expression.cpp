#include "front/models/free_expression.h"

#include <algorithm>
#include <map>

#include "ir/core/traverse.h"
#include "ir/text/elaborate.h"
#include "ir/text/spelling.h"

namespace tenet {
namespace {

constexpr size_t kLongestText = 1 << 20;

/// An argument is one statement, however many lines it has.
Tokens tokens_of(const char* name, std::string text) {
  std::string statement;
  text.erase(0, text.find_first_not_of(" \t\r\n"));
  for (const char c : text) statement += c == '\n' || c == '\r' ? "\n " : std::string(1, c);
  std::vector<Tokens> statements = split_statements({name, statement});
  if (statements.empty()) fail("{} is empty", name);
  return std::move(statements[0]);
}

bool has_fraction(const Expr& expr) {
  if (expr.kind == Expr::Kind::Literal) {
    return !Scalar::parse(DType::Index, expr.text) && Scalar::parse(DType::F32, expr.text) &&
           expr.text.find_first_not_of("-0123456789") != std::string::npos;
  }
  return !has_flag(expr.op, Comparison) && std::ranges::any_of(expr.operands, has_fraction);
}

/// For literals that nothing else gives a type.
DType default_type(std::span<const Expr> exprs) {
  return std::ranges::any_of(exprs, has_fraction) ? DType::F32 : DType::Index;
}

void type_bare_comparisons(Expr& expr) {
  std::ranges::for_each(expr.operands, type_bare_comparisons);
  if (!has_flag(expr.op, Comparison) || !std::ranges::all_of(expr.operands, is_untyped)) return;
  const std::string type(name_of(default_type(expr.operands)));
  expr.operands[0] = {
      .kind = Expr::Kind::Call, .where = expr.where, .text = type, .operands = {expr.operands[0]}};
}

class Variables {
 public:
  void declare(const std::string& declaration) {
    Tokens tokens = tokens_of("--var", declaration);
    const Token& name = tokens.expect_name("a name, as in `i:index=0..15`");
    if (known_.contains(name.text)) fail_at(name.where, "`{}` is declared twice", name.text);
    Known& known = known_[name.text];
    if (tokens.accept(":")) known.type = parse_dtype(tokens);
    if (tokens.accept("=")) {
      known.range = tokens.peek().where;
      if (!tokens.at("..")) known.min = read_bound(tokens);
      if (!tokens.accept("..")) tokens.fail_expecting("`..`, as in `0..15`");
      if (!tokens.at_end()) known.max = read_bound(tokens);
      if (known.min && known.max && *known.min > *known.max) fail_at(*known.range, "this range is empty");
    }
    if (!tokens.at_end()) tokens.fail_expecting("NAME:TYPE=MIN..MAX");
  }

  /// Notes the annotations, and the names that stand as conditions.
  void look_through(const Expr& expr, bool is_condition) {
    if (expr.kind == Expr::Kind::Name) {
      Known& known = known_[expr.text];
      known.is_condition |= is_condition;
      known.is_used = true;
      if (expr.annotation.empty()) return;
      const DType type = expect_dtype(expr.annotation, expr.where);
      if (!known.type) known.type = type;
      return;
    }
    const bool chooses = expr.kind == Expr::Kind::Call && expr.text == "where";
    const bool keeps_type =
        chooses || expr.op == Op::And || expr.op == Op::Or || expr.op == Op::Xor || expr.op == Op::Not;
    for (const Expr& operand : expr.operands) {
      const bool is_choice = chooses && &operand == expr.operands.data();
      look_through(operand, expr.is_logical() || is_choice || (is_condition && keeps_type));
    }
  }

  /// Makes the nodes of those with ranges, so that even an unused one is checked.
  void check_ranges(Graph& graph) const {
    for (const auto& [name, known] : known_) {
      if (known.range) located(*known.range, [&] { return node(graph, name); });
    }
  }

  /// A misspelt declaration would otherwise look like a missing rule.
  Names unused() const {
    Names names;
    for (const auto& [name, known] : known_) {
      if (!known.is_used) names.push_back(name);
    }
    return names;
  }

  UOp node(Graph& graph, const std::string& name) const {
    const Known& known = known_.at(name);
    const DType type = known.type.value_or(known.is_condition ? DType::Bool : DType::Index);
    if (known.range && !is_integer(type))
      fail("only an integer can have a range, and `{}` is {}", name, type);
    for (const std::optional<int64_t>& bound : {known.min, known.max}) {
      if (bound && !Scalar::parse(type, fmt::to_string(*bound)))
        fail("{} is not a value of {}", *bound, type);
    }
    return graph.make(Op::Var, {}, VarArg{name, type, known.min, known.max});
  }

 private:
  struct Known {
    std::optional<DType> type;
    bool is_condition = false;
    bool is_used = false;
    std::optional<Location> range;
    std::optional<int64_t> min;
    std::optional<int64_t> max;
  };

  static DType expect_dtype(const std::string& name, const Location& where) {
    Tokens tokens({{Token::Kind::Name, name, where}, {Token::Kind::End, "", where}});
    return parse_dtype(tokens);
  }

  static int64_t read_bound(Tokens& tokens) {
    const Expr bound = parse_flat_expression(tokens);
    if (Scalar::parse(DType::U64, bound.text) && !Scalar::parse(DType::I64, bound.text)) {
      fail_at(bound.where, "a bound must fit in 64 signed bits; leave it out for the type's own");
    }
    return static_cast<int64_t>(literal_value(bound, DType::Index).as_int());
  }

  std::map<std::string, Known> known_;
};

}  // namespace

UOp read_expression(Graph& graph, const std::string& text, std::span<const std::string> declarations,
                    Names* unused) {
  Variables variables;
  for (const std::string& declaration : declarations) variables.declare(declaration);
  Tokens tokens = tokens_of("expression", text);
  Expr expr = parse_flat_expression(tokens);
  if (!tokens.at_end()) tokens.fail_expecting("an operator or the end of the expression");
  variables.look_through(expr, false);
  variables.check_ranges(graph);
  if (unused != nullptr) *unused = variables.unused();
  type_bare_comparisons(expr);
  const Resolver resolve = [&](const Expr& form, std::optional<DType>) {
    return form.kind == Expr::Kind::Name ? variables.node(graph, form.text) : UOp();
  };
  return elaborate(graph, expr, resolve, default_type({&expr, 1}));
}

std::string write_expression(UOp root) {
  if (root.is_const()) return root.value().to_string();
  text::Phrases phrases;
  // Bare literals are read as `index`, unless a cast is there to give them its own type.
  const bool has_casts = !find_all(root, Op::Cast).empty();
  const UOps nodes = toposort(root);
  std::unordered_map<UOp, int64_t> uses;
  for (const UOp node : nodes) {
    for (const UOp source : node.sources()) ++uses[source];
  }
  for (const UOp node : nodes) {
    const bool chooses_a_literal = node.op() == Op::Where && node[1].is_const() && node[2].is_const();
    if (node.op() == Op::Var) {
      phrases[node] = {text::own_name(node)};
    } else if (chooses_a_literal && node.dtype() == DType::Index && !has_casts) {
      phrases[node] = {
          fmt::format("where({}, {}, {})", phrases[node[0]].text, node[1].value(), node[2].value())};
    } else {
      phrases[node] = text::spell(node, phrases, {});
    }
    if (phrases[node].text.size() > kLongestText) fail("the result is too long to print");
    // Keeping every start of a long sum would take memory quadratic in its length.
    for (const UOp source : node.sources()) {
      if (--uses[source] == 0) phrases.erase(source);
    }
  }
  return phrases[root].text;
}

}  // namespace tenet
