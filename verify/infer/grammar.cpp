#include "verify/infer/grammar.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "rules/language/checker.h"
#include "verify/infer/rule_text.h"
#include "verify/prover/terms.h"

namespace tenet::infer {
namespace {

constexpr size_t kMostSubjects = 16;
constexpr size_t kMostOperators = 48;
constexpr int kLargestSubject = 7;  ///< in operators and leaves

// What a condition costs, before its subjects' sizes are added.
constexpr int kSign = 2;
constexpr int kRelation = 3;
constexpr int kBound = 4;
constexpr int kFormula = 6;
constexpr int kPerOperator = 6;
/// Added for a condition that the matcher can decide only when its subject is a constant.
constexpr int kOpaque = 2;

constexpr std::array kBitOps = {Op::And, Op::Or, Op::Xor, Op::Shl, Op::Shr};

/// A variable or subterm that conditions may speak of.
struct Subject {
  std::string text;
  std::string operand;       ///< `text`, bracketed if need be
  std::vector<DType> types;  ///< by instance
  int size = 0;              ///< in operators
  bool is_constant = false;
  std::set<int> variables;

  bool is_ever(bool (*test)(DType)) const { return std::ranges::any_of(types, test); }
  bool has_one_type() const { return std::ranges::count(types, types[0]) == std::ssize(types); }
  /// To compare two such subjects is mostly to restate the rule in other words.
  bool shares_variables_with(const Subject& other) const {
    return std::ranges::any_of(variables, [&](int variable) { return other.variables.contains(variable); });
  }
  int opacity() const { return is_constant ? 0 : kOpaque; }
};

/// Each a comparison's symbol and its right side. Lower bounds come first.
using Limits = std::set<std::pair<std::string, std::string>, std::greater<>>;

bool is_bool(DType type) { return type == DType::Bool; }

void for_each_part(const Expr& expr, const std::function<void(const Expr&)>& visit) {
  for (const Expr& operand : expr.operands) for_each_part(operand, visit);
  visit(expr);
}

std::string float_text(double value) { return fmt::format("{:a}", value); }

class Grammar {
 public:
  explicit Grammar(const Rule& rule) : rule_(rule), syntax_(syntax_of(rule)) {
    for (size_t output = 0; output < rule.output_count(); ++output)
      sides_.insert(sides_.end(), {&syntax_.patterns[output], &syntax_.results[output]});
    find_subjects();
    find_landmarks();
    forbid_restatements();
  }

  std::vector<Condition> conditions(std::span<const Boundary> boundaries) {
    for (const Subject& subject : subjects_) {
      if (std::ranges::all_of(subject.types, is_bool)) {
        add(kSign, "{}", subject.text);
        add(kSign, "not {}", subject.text);
        continue;
      }
      add_bounds(subject);
      if (subject.is_ever(is_float)) add_float_classes(subject);
    }
    for (const auto& [variable, value, is_upper] : boundaries) {
      compare(kBound, variable, is_upper ? "<" : ">", value.to_string());
      compare(kBound, variable, "!=", value.to_string());
      if (is_float(value.dtype()) && is_upper) add(kBound + 1, "abs({}) < {}", variable, value);
    }
    for (const Subject& a : subjects_) {
      if (a.is_ever(is_integer)) add_divisibility(a);
      for (const Subject& b : subjects_) {
        if (&a != &b && a.types == b.types && !a.shares_variables_with(b)) add_relations(a, b);
      }
    }
    size_t operators = 0;
    for_each_subterm([&](const Expr& expr) {
      if (!expr.operands.empty() && operators++ < kMostOperators) add_no_overflow(expr);
    });
    if (has_whole_ops(rule_.instances()[0])) add_axis_conditions();
    return std::move(conditions_);
  }

 private:
  void for_each_subterm(const std::function<void(const Expr&)>& visit) const {
    for (const Expr* side : sides_) for_each_part(*side, visit);
    for (const LetSyntax& let : syntax_.lets) for_each_part(let.value, visit);
  }

  /// The clause at each instance, if the parser takes it and it ties no further ranks together.
  std::vector<Term> parsed(std::string_view clause) const {
    const std::optional<Rule> rule = with_ending(rule_, fmt::format("if {}", clause));
    if (!rule || rule->instances().size() != rule_.instances().size() ||
        rule->instances()[0].rank_classes != first().rank_classes ||
        rule->instances()[0].as_written().variables.size() != variables().size() ||
        rule->instances()[0].guard.size() == first().guard.size())
      return {};
    std::vector<Term> terms;
    for (const RuleInstance& instance : rule->instances())
      terms.push_back(instance.as_written().guard.back());
    return terms;
  }

  std::optional<Subject> subject_for(const Expr& expr) const {
    Subject subject = {spell(expr), spell_operand(expr)};
    int size = 0;
    bool calls = false;
    for_each_part(expr, [&](const Expr& part) {
      calls |= calls_a_function(part);
      ++size;
      subject.size += part.operands.empty() ? 0 : 1;
    });
    // Any condition holds of poison.
    if (size > kLargestSubject || (calls && rule_.instances()[0].effects)) return std::nullopt;
    const std::vector<Term> terms = parsed(fmt::format("({0}) == ({0})", subject.text));
    if (terms.empty()) return std::nullopt;
    for (const Term& term : terms) subject.types.push_back(term.operands[0].dtype);
    subject.variables = inputs_of(terms[0]);
    subject.is_constant = are_constants(subject.variables);
    return subject.variables.empty() ? std::nullopt : std::optional(subject);
  }

  std::set<int> inputs_of(const Term& term) const {
    const std::vector<int> mentioned = variables_in(term, first());
    return {mentioned.begin(), mentioned.end()};
  }

  bool are_constants(const std::set<int>& inputs) const {
    return std::ranges::none_of(inputs,
                                [&](int input) { return variables()[input].kind == Variable::Kind::Any; });
  }

  const RuleInstance& first() const { return rule_.instances()[0].as_written(); }
  const std::vector<Variable>& variables() const { return first().variables; }

  void find_subjects() {
    const auto consider = [&](const Expr& expr) {
      if (subjects_.size() == kMostSubjects ||
          std::ranges::count(subjects_, spell(expr), &Subject::text) != 0)
        return;
      std::optional<Subject> subject = subject_for(expr);
      if (subject && (subject->size == 0 || !subject->is_ever(is_bool)))
        subjects_.push_back(std::move(*subject));
    };
    for (const Variable& variable : variables()) {
      const bool is_tensor = variable.kind == Variable::Kind::Tensor;
      consider({.kind = Expr::Kind::Name,
                .text = is_tensor ? fmt::format("dim({})", variable.name) : variable.name});
    }
    for_each_subterm([&](const Expr& expr) {
      if (std::ranges::count(sides_, &expr) == 0) consider(expr);
    });
  }

  /// The numbers at which something in the rule changes its behaviour.
  void find_landmarks() {
    std::set<DType> types;
    for (const RuleInstance& instance : rule_.instances()) {
      for_each_term(instance, [&](const Term& term) {
        types.insert(term.dtype);
        multiplies_ |= applies(term, Op::Mul) && is_machine_int(term.dtype);
        shifts_ |= applies(term, Op::Shl) || applies(term, Op::Shr);
        has_bit_ops_ |= is_machine_int(term.dtype) && std::ranges::count(kBitOps, term.op) != 0;
        divides_ |= is_division(term) || applies(term, Op::Div);
      });
      for_each_term(instance.as_written(), [&](const Term& term) {
        if (term.kind == Term::Kind::Literal && !is_bool(term.dtype))
          literals_.insert(term.value.to_string());
      });
    }
    for (const DType type : types) {
      if (is_machine_int(type) && bit_width(type) <= 64) {
        if (shifts_) limits_.insert({"<", fmt::to_string(bit_width(type))});
        limits_.insert({{">=", fmt::to_string(min_value(type))}, {"<=", fmt::to_string(max_value(type))}});
      } else if (is_float(type)) {
        // Up to here, it holds every whole number.
        const Wide exact = Wide{2} << fraction_bits(type);
        limits_.insert({{">=", fmt::to_string(-exact)}, {"<=", fmt::to_string(exact)}});
        const int greatest_exponent = (1 << (exponent_bits(type) - 1)) - 1;
        const double greatest = std::ldexp(2 - std::ldexp(1, -fraction_bits(type)), greatest_exponent);
        magnitudes_.insert({{"<=", fmt::format("{}.0", exact)},
                            {">=", float_text(std::ldexp(1, 1 - greatest_exponent))},
                            {"<=", float_text(greatest)}});
      }
    }
  }

  void forbid_restatements() {
    const auto forbid = [&](const Expr& a, const Expr& b, std::initializer_list<const char*> symbols) {
      for (const char* symbol : symbols) {
        taken_.insert(fmt::format("{} {} {}", spell(a), symbol, spell(b)));
        taken_.insert(fmt::format("{} {} {}", spell(b), symbol, spell(a)));
      }
    };
    forbid(syntax_.patterns[0], syntax_.results[0], {"=="});
    for (const Expr* side : sides_) {
      if (side->op == Op::Lt || side->op == Op::Le)
        forbid(side->operands[0], side->operands[1], {"<", "<=", ">", ">="});
      if (side->op == Op::Eq || side->op == Op::Ne)
        forbid(side->operands[0], side->operands[1], {"==", "!=", "<", "<=", ">", ">="});
    }
  }

  template <class... Args>
  void add(int cost, fmt::format_string<Args...> format, Args&&... args) {
    std::string clause = fmt::format(format, std::forward<Args>(args)...);
    if (!taken_.insert(clause).second) return;
    std::vector<Term> terms = parsed(clause);
    if (terms.empty()) return;
    const std::set<int> inputs = inputs_of(terms[0]);
    conditions_.push_back({std::move(clause), cost, inputs, are_constants(inputs), std::move(terms)});
  }

  void compare(int cost, std::string_view a, std::string_view symbol, std::string_view b) {
    add(cost, "{} {} {}", a, symbol, b);
  }

  void add_bounds(const Subject& x) {
    const bool floats = std::ranges::all_of(x.types, is_float);
    const int extra = kPerOperator * x.size;
    for (const char* symbol : {"==", ">", ">=", "<", "<=", "!="}) {
      // Both spellings of zero, since either may be how a side of the rule compares.
      if (taken_.contains(fmt::format("{} {} 0", x.text, symbol))) continue;
      compare(kSign + extra, x.text, symbol, floats ? "0.0" : "0");
    }
    for (const std::string& literal : literals_) {
      for (const char* symbol : {">", ">=", "<", "<=", "!="}) {
        if (Scalar::parse(DType::F64, literal)->as_double() != 0)
          compare(kBound + extra, x.text, symbol, literal);
      }
    }
    if (!floats) {
      for (const auto& [symbol, limit] : limits_) compare(kBound + extra, x.text, symbol, limit);
    }
    if (x.size > 0) return;
    compare(kBound, x.text, ">", floats ? "1.0" : "1");
    if (floats) compare(kBound, x.text, "<=", "1.0");
    if (shifts_ && !x.has_one_type()) add(kRelation, "{0} < width({0})", x.text);
    if (first().functions && x.is_ever(is_unsigned)) {
      for (const char* test : {">= 0", "> 0", "< 0", "!= -1"}) add(kRelation, "signed({}) {}", x.text, test);
      add(kBound, "{0} != 1 << width({0}) - 1", x.text);
    }
    if (!floats && divides_) compare(kBound, x.text, "!=", "-1");
    if (is_signed(x.types[0]) && x.has_one_type()) {
      compare(kRelation, x.text, "!=", fmt::to_string(min_value(x.types[0])));
    }
  }

  /// Which axis an attribute names, and how the operands' sizes compare along it.
  void add_axis_conditions() {
    Names tensors;
    Names marks;
    Names numbers;
    for (int position = 0; const Variable& variable : variables()) {
      const bool is_list = variable.kind == Variable::Kind::PerAxis;
      if (variable.kind == Variable::Kind::Tensor) tensors.push_back(variable.name);
      if (is_list && variable.dtype == DType::Bool) marks.push_back(variable.name);
      if (!is_attribute(position++, rule_.instances()[0])) continue;
      compare(kSign, variable.name, "==", "1");
      if (!is_list) numbers.push_back(variable.name);
    }
    if (tensors.empty()) return;
    const Names last_two = {fmt::format("rank({}) - 1", tensors[0]), fmt::format("rank({}) - 2", tensors[0])};
    for (const std::string& number : numbers) {
      for (const std::string& axis : last_two) {
        for (const char* symbol : {"==", "!=", "<"}) compare(kBound, number, symbol, axis);
      }
      for (const std::string& list : marks) {
        add(kBound, "{}[{}]", list, number);
        add(kBound, "not {}[{}]", list, number);
      }
    }
    Names axes = numbers;
    axes.insert(axes.end(), last_two.begin(), last_two.end());
    for (size_t a = 0; a < tensors.size(); ++a) {
      for (const std::string& b : std::span(tensors).subspan(a + 1)) {
        for (const std::string& axis : axes)
          add(kFormula, "dim({0}, {2}) == dim({1}, {2})", tensors[a], b, axis);
      }
    }
  }

  void add_float_classes(const Subject& x) {
    const int extra = kPerOperator * x.size;
    compare(kSign - 1 + extra, x.text, "==", x.text);
    compare(kSign + extra, x.text, "<", "inf");
    compare(kSign + extra, x.text, ">", "-inf");
    add(kRelation + extra, "abs({}) < inf", x.text);
    for (const auto& [symbol, limit] : magnitudes_) {
      add(kBound + extra, "abs({}) {} {}", x.text, symbol, limit);
      if (x.size > 0) compare(kRelation + extra, x.text, symbol, limit);
    }
    if (x.size > 0) return;
    for (const auto& [symbol, limit] : limits_) compare(kBound + 1, x.text, symbol, limit);
    compare(kFormula, fmt::format("floor({})", x.text), "==", x.text);

    // Every float widens to f64 with its sign and its fraction.
    const DType type = x.has_one_type() ? x.types[0] : DType::F64;
    const std::string value = x.has_one_type() ? x.text : fmt::format("f64({})", x.text);
    const std::string bits = fmt::format("bitcast(u{}, {})", bit_width(type), value);
    add(kSign, "bitcast(i{}, {}) >= 0", bit_width(type), value);
    const uint64_t minus_zero = Scalar::from_double(type, -0.0).bits();
    add(kSign, "{} != {:#x}", bits, minus_zero);
    if (!x.is_constant) return;
    add(kBound, "{} == {:#x}", bits, minus_zero);
    if (divides_) add(kFormula, "({} & {:#x}) == 0", bits, (uint64_t{1} << fraction_bits(type)) - 1);
  }

  void add_divisibility(const Subject& x) {
    for (const std::string& literal : literals_) {
      const std::optional<Scalar> divisor = Scalar::parse(DType::I64, literal);
      if (!divisor || divisor->as_int() < 2) continue;
      add(kBound + kPerOperator * x.size, "{} % {} == 0", x.operand, literal);
    }
    if (x.size > 0 || !(divides_ || has_bit_ops_ || multiplies_)) return;
    add(kBound, "{} % 2 == 0", x.text);
    add(kBound + 1, "{} % 2 == 1", x.text);
    add(kFormula + x.opacity(), "({0} & ({0} - 1)) == 0", x.text);
    if (has_bit_ops_) add(kFormula + x.opacity(), "({0} & ({0} + 1)) == 0", x.text);
  }

  void add_relations(const Subject& a, const Subject& b) {
    const int cost = kRelation + kPerOperator * (a.size + b.size);
    const bool is_first = &a < &b;
    const int opacity = std::max(a.opacity(), b.opacity());
    if (std::ranges::all_of(a.types, is_bool)) return add(cost, "(not {} or {})", a.text, b.text);
    compare(cost, a.text, "<", b.text);
    compare(cost, a.text, "<=", b.text);
    if (a.is_ever(is_integer) && b.size == 0 && divides_) {
      add(cost + b.opacity(), "{} % {} == 0", a.operand, b.operand);
    }
    if (a.size + b.size > 0) return;
    if (has_bit_ops_) add(kFormula + opacity, "({0} & {1}) == {0}", a.text, b.text);
    if (shifts_) {
      // The shift loses no bit.
      add(kFormula + opacity, "{0} << {1} >> {1} == {0}", a.text, b.text);
      add(kFormula + opacity, "{0} >> {1} << {1} == {0}", a.text, b.text);
    }
    if (first().functions) add_conditions_on_calls(a, b, is_first, opacity);
    if (!is_first) return;
    compare(cost + opacity, a.text, "!=", b.text);
    compare(cost + opacity, a.text, "==", b.text);
    if (has_bit_ops_) add(kBound + opacity, "({} & {}) == 0", a.text, b.text);
  }

  /// A function hides which ops it applies, and may read its unsigned operands as signed.
  void add_conditions_on_calls(const Subject& a, const Subject& b, bool is_first, int opacity) {
    const int cost = kFormula + opacity;
    add(kBound + opacity, "signed({}) < signed({})", a.text, b.text);
    add(kBound + opacity, "signed({}) <= signed({})", a.text, b.text);
    add(cost + 1, "not sub_overflows(signed({}), signed({}))", a.text, b.text);
    if (shifts_) add(cost + 1, "signed({0} << {1}) >> signed({1}) == signed({0})", a.text, b.text);
    if (!is_first) return;
    if (shifts_) add(kBound + opacity, "{0} + {1} < width({0})", a.text, b.text);
    for (const char* op : {"add", "mul"}) {
      add(cost, "not {}_overflows({}, {})", op, a.text, b.text);
      add(cost + 1, "not {}_overflows(signed({}), signed({}))", op, a.text, b.text);
    }
  }

  void add_no_overflow(const Expr& expr) {
    const std::optional<Subject> whole = subject_for(expr);
    if (!whole || !whole->is_ever(is_machine_int) || calls_a_function(expr)) return;
    const int cost = kBound + whole->size;
    const Op op = expr.kind == Expr::Kind::Operator ? expr.op : op_named(expr.text).value_or(Op::Cast);
    const Expr& head = expr.operands.front();
    const Expr& last = expr.operands.back();
    const std::string a = spell_operand(head);
    const std::string b = spell_operand(last);
    const DType type = whole->types[0];

    if (op == Op::Add || op == Op::Sub || op == Op::Mul) {
      const auto widened = [](const Expr& operand) {
        return operand.kind == Expr::Kind::Literal ? operand.text : fmt::format("index({})", spell(operand));
      };
      const std::string exact = fmt::format("{} {} {}", widened(head), info(op).symbol, widened(last));
      // The evaluator holds an index in 64 bits, so the widest types need the other forms.
      if (whole->has_one_type() && bit_width(type) < 64) {
        compare(cost, exact, "<=", fmt::to_string(max_value(type)));
        compare(cost, exact, ">=", fmt::to_string(min_value(type)));
        add(cost + 1, "{} <= {} <= {}", min_value(type), exact, max_value(type));
      }
      add(cost + kFormula, "{} == index({})", exact, whole->text);
      if (op != Op::Mul && last.kind == Expr::Kind::Literal && whole->is_ever(is_signed)) return;
    }
    const int formula = cost + whole->opacity();
    const bool is_never_signed = !whole->is_ever(is_signed);
    switch (op) {
      case Op::Add:
        if (is_never_signed) return compare(formula, whole->text, ">=", a);
        return add(formula + 2, "({} < {}) == ({} < 0)", whole->text, a, b);
      case Op::Sub: return add(formula + 2, "({} > {}) == ({} < 0)", whole->text, a, b);
      case Op::Mul:
        if (is_never_signed) return add(formula, "mulhi({}, {}) == 0", spell(head), spell(last));
        return add(formula + 2, "mulhi({}, {}) == where({} < 0, ~0, 0)", spell(head), spell(last),
                   whole->text);
      case Op::Neg:
      case Op::Abs: return add(formula + 1, "(-{0} < 0) == ({0} > 0)", a);
      case Op::Shl:
        if (!whole->has_one_type()) return add(formula + 1, "{} >> {} == {}", whole->operand, b, a);
        add(cost, "{} <= {} >> {}", a, max_value(type), b);
        return add(cost, "{} >= {} >> {}", a, min_value(type), b);
      case Op::Cast:
        // At one type, bounds say the same.
        if (rule_.instances().size() > 1)
          add(formula + 2, "index({}) == index({})", whole->text, spell(head));
        return;
      default: return;
    }
  }

  const Rule& rule_;
  RuleSyntax syntax_;
  std::vector<const Expr*> sides_;  ///< each pattern and its result
  std::vector<Subject> subjects_;
  std::set<std::string> literals_;

  Limits limits_;
  Limits magnitudes_;  ///< of floats
  bool has_bit_ops_ = false;
  bool divides_ = false;
  bool multiplies_ = false;
  bool shifts_ = false;

  std::set<std::string> taken_;  ///< conditions that have been added, or must not be
  std::vector<Condition> conditions_;
};

}  // namespace

std::vector<Condition> conditions_for(const Rule& rule, std::span<const Boundary> boundaries) {
  return Grammar(rule).conditions(boundaries);
}

}  // namespace tenet::infer
