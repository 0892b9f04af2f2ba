#include "fuzz/rules/rule_edits.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "fuzz/rules/phrases.h"
#include "rules/language/subterms.h"
#include "verify/prover/terms.h"

namespace tenet {

/// Defined by tenet_embed.
std::span<const EmbeddedFile> fuzzing_law_files();

namespace fuzz {
namespace {

using Leaves = Phrases::Leaves;

/// `text` with `value` in place of each `@`.
std::string filled(std::string_view text, std::string_view value) {
  return absl::StrReplaceAll(text, {{"@", value}});
}

bool is_compared_number(const Term& term) {
  return term.kind == Term::Kind::Apply && has_flag(term.op, Comparison) &&
         term.operands[0].dtype != DType::Bool;
}

class Editor {
 public:
  Editor(Random& random, RuleDraft& draft) : random_(random), draft_(draft), rule_(draft.rule) {}

  void reverse() {
    for (Term* place : places_in(rule_.pattern)) {
      if (place->kind == Term::Kind::Rest) place->kind = Term::Kind::Variable;
    }
    std::swap(rule_.pattern, rule_.result);
    for (RuleOutput& other : rule_.others) std::swap(other.pattern, other.result);
  }

  /// Puts one term for a variable throughout.
  void specialize() {
    const int variable = some_variable([](const Variable& one) {
      return is_scalar(one) || one.kind == Variable::Kind::Tensor || one.kind == Variable::Kind::Function;
    });
    if (variable < 0) return;
    const Variable old = rule_.variables[variable];
    Phrases make = phrases(Leaves::New);
    if (old.kind == Variable::Kind::Constant || random_.percent(25)) {
      substitute(variable, make.literal(old.dtype));
    } else if (old.kind == Variable::Kind::Tensor && random_.percent(50)) {
      substitute(variable, make.moved("@"));
    } else if (random_.percent(20)) {
      const std::string counter = draft_.fresh_name('i');
      std::string body = function_of(counter, old.dtype);
      if (old.kind == Variable::Kind::Function) body = fmt::format("max(@, {})", body);
      substitute(variable, make.reduced(counter, body, old.dtype));
    } else if (old.kind == Variable::Kind::Any && random_.percent(50)) {
      substitute(variable, random_.percent(50) ? draft_.fresh_name('c', old.dtype) : make.any(old.dtype, 1));
    } else {
      substitute(variable, make.around("@", old.dtype));
    }
  }

  /// Puts both sides in the same surroundings.
  void enclose() {
    Phrases make = phrases(Leaves::New);
    const DType type = rule_.pattern.dtype;
    const int variable = some_variable([](const Variable& one) { return one.kind == Variable::Kind::Any; });
    std::string context;
    if (variable >= 0 && random_.percent(35)) {
      const std::string counter = draft_.fresh_name('i');
      substitute(variable, function_of(counter, rule_.variables[variable].dtype));
      context = make.reduced(counter, "@", type);
    } else {
      context = random_.percent(20) ? make.moved("@") : make.around("@", type, true);
    }
    for (Term* side : {&rule_.pattern, &rule_.result}) wrap(*side, context);
  }

  /// Adds an output: a tensor of the pattern in new surroundings, or the whole of both sides in them.
  void add_output() {
    const int variable =
        some_variable([](const Variable& one) { return one.kind == Variable::Kind::Tensor; });
    if (variable < 0) return;
    const std::string context = phrases(Leaves::New).moved("@");
    RuleOutput added = {rule_.pattern, rule_.result};
    const bool is_whole = random_.percent(50);
    for (Term* side : {&added.pattern, &added.result})
      draft_.replace(*side, filled(context, is_whole ? draft_.spell(*side) : draft_.spell(variable)));
    rule_.others.push_back(std::move(added));
  }

  /// Writes a term of the result as the longer side of a law.
  void disguise() {
    Term& place = *random_.pick(places_in(rule_.result));
    const auto lone_side = [](const RuleInstance& law) {
      return is_variable(law.result) ? &law.result : is_variable(law.pattern) ? &law.pattern : nullptr;
    };
    std::optional<RuleDraft> law = some_law(place.dtype, [&](const Rule& /*rule*/, const RuleInstance& one) {
      return lone_side(one) != nullptr && lone_side(one)->dtype == place.dtype;
    });
    if (!law) return;
    const Term& lone = *lone_side(law->rule);
    Term& longer = &lone == &law->rule.result ? law->rule.pattern : law->rule.result;
    const int sized = some_variable([](const Variable& one) {
      return one.kind == Variable::Kind::Any || one.kind == Variable::Kind::Tensor;
    });
    for (Term* part : places_in(longer)) {
      if (part->kind == Term::Kind::Dim && sized >= 0)
        law->replace(*part, fmt::format("dim({})", rule_.variables[sized].name));
    }
    law->rule.variables[lone.variable] = {draft_.spell(place), Variable::Kind::Let, place.dtype};
    fill_variables(*law, Leaves::Bound);
    draft_.replace(place, print_term(longer, law->rule));
  }

  /// A literal of the pattern becomes a variable, which the guard holds to that value.
  void generalize() {
    Term* place = some_place(places_in(rule_.pattern),
                             [](const Term& term) { return term.kind == Term::Kind::Literal; });
    if (place == nullptr) return;
    const bool is_constant = is_float(place->dtype) || random_.percent(60);
    const std::string name = draft_.fresh_name(is_constant ? 'c' : 'v', place->dtype);
    const char* guard = is_constant ? random_.pick({"if @ == $", "if @ == $", "if $ <= @, @ <= $"})
                                    : random_.pick({"if @ == $", "if lo(@) == $, hi(@) == $"});
    draft_.added.push_back(absl::StrReplaceAll(guard, {{"@", name}, {"$", draft_.spell(*place)}}));
    draft_.replace(*place, name);
  }

  void name_a_value() {
    std::vector<Term*> places = places_in(rule_.result);
    std::ranges::copy(guard_places(), std::back_inserter(places));
    const Term* place = some_place(places, [](const Term& term) { return term.kind == Term::Kind::Apply; });
    if (place == nullptr) return;
    const std::string name = draft_.fresh_name('w');
    const std::string value = draft_.spell(*place);
    draft_.added.push_back(fmt::format("let {} = {}", name, value));
    for (Term* other : places) {
      // A term's operands are listed before it, so none is visited after it has been replaced.
      if (draft_.spell(*other) == value) draft_.replace(*other, name);
    }
  }

  void take_the_rest() {
    Term* place = some_place(places_in(rule_.pattern), [](const Term& term) {
      return term.kind == Term::Kind::Apply && has_flag(term.op, Associative) && !has_rest(term);
    });
    if (place == nullptr) return;
    if (!is_associative(place->op, place->dtype)) draft_.needs.add(Licence::Reassoc);
    if (is_variable(place->operands[0])) std::swap(place->operands[0], place->operands[1]);
    if (is_variable(place->operands[1])) place->operands[1].kind = Term::Kind::Rest;
  }

  /// A term of the result is replaced by proposed values that the guard ties to it.
  void propose() {
    Term* place =
        some_place(places_in(rule_.result), [](const Term& term) { return is_integer(term.dtype); });
    if (place == nullptr) return;
    const std::string value = draft_.spell(*place);
    std::string rebuilt;
    if (place->dtype == DType::Index) {
      const std::string names = draft_.fresh_name('q');
      const std::string rest = draft_.fresh_name('r');
      const int64_t divisor = random_.between(2, 4);
      const char* proposer = random_.pick({"split", "residue"});
      draft_.added.push_back(fmt::format("with {}, {} = {}({}, {})", names, rest, proposer, value, divisor));
      rebuilt = fmt::format("{} * {} + {}", names, divisor, rest);
    } else {
      const std::string name = draft_.fresh_name('c');
      draft_.added.push_back(fmt::format("with {} = exponent({})", name, value));
      rebuilt = fmt::format("1 << {}", name);
    }
    draft_.added.push_back(fmt::format("if {} == ({})", value, rebuilt));
    draft_.replace(*place, rebuilt);
  }

  void add_licence() { draft_.needs.add(static_cast<Licence>(random_.below(kLicenceCount))); }

  void add_clause() {
    if (random_.percent(8)) {
      const int variable = some_variable([](const Variable& one) {
        return one.kind == Variable::Kind::Any || one.kind == Variable::Kind::Tensor;
      });
      if (variable >= 0) rule_.variables[variable].is_constant = random_.percent(50);
      return;
    }
    Phrases make = phrases(random_.percent(60) ? Leaves::Constants : Leaves::Bound);
    add_condition(make.any(DType::Bool, 1));
  }

  /// Compares the two sides of a law that holds only under a licence, and takes that licence.
  void add_rounding_clause() {
    const int constant =
        some_variable([](const Variable& one) { return is_scalar(one) && is_float(one.dtype); });
    if (constant < 0) return;
    make_constant(constant);
    const Licence licence =
        random_.pick({Licence::Contract, Licence::Reassoc, Licence::Reciprocal, Licence::NoSignedZeros});
    const auto is_plain_float = [](const Variable& one) {
      return one.kind == Variable::Kind::Any && is_float(one.dtype);
    };
    std::optional<RuleDraft> law =
        some_law(rule_.variables[constant].dtype, [&](const Rule& rule, const RuleInstance& one) {
          return rule.needs().has(licence) && std::ranges::all_of(one.variables, is_plain_float);
        });
    if (!law) return;
    fill_variables(*law, Leaves::Constants);
    const char* form = random_.pick({"(@) < ($)", "(@) > ($)", "(@) != ($)", "(@) == ($)", "(@) - ($) < 0"});
    add_condition(absl::StrReplaceAll(form, {{"@", print_term(law->rule.pattern, law->rule)},
                                             {"$", print_term(law->rule.result, law->rule)}}));
  }

  void distort_clause() {
    Term* place = some_place(guard_places(), is_compared_number);
    if (place == nullptr) return pin_variable();
    const std::string change = distortion(place->operands[0].dtype);
    for (Term& side : place->operands) wrap(side, change);
  }

  /// The result takes a variable to have one value, and the guard says so, often in a roundabout way.
  void pin_variable() {
    const int variable =
        some_variable([](const Variable& one) { return is_scalar(one) && one.dtype != DType::Bool; });
    if (variable < 0) return;
    make_constant(variable);
    const DType type = rule_.variables[variable].dtype;
    const std::string value = fmt::format("{}{}", type, phrases(Leaves::Constants).literal(type));
    const std::string change = random_.percent(70) ? distortion(type) : "@";
    draft_.added.push_back(
        fmt::format("if {} == {}", filled(change, draft_.spell(variable)), filled(change, value)));
    for (Term* place : places_in(rule_.result)) {
      if (is_variable(*place) && place->variable == variable) draft_.replace(*place, value);
    }
  }

  void use_a_bound() {
    Term* place = some_place(guard_places(), [](const Term& term) { return is_variable(term); });
    if (place != nullptr) place->kind = random_.pick({Term::Kind::Lo, Term::Kind::Hi});
  }

  void drop_clause() {
    if (rule_.guard.empty()) return change_term();
    rule_.guard.erase(rule_.guard.begin() + random_.below(std::ssize(rule_.guard)));
  }

  void change_licences() {
    if (draft_.needs.empty()) return change_term();
    draft_.needs = {};
    while (random_.percent(60)) add_licence();
  }

  void change_term() {
    Term& place = *random_.pick(random_.percent(60) ? places_in(rule_.result) : draft_.places());
    std::vector<Term>& operands = place.operands;
    if (place.kind == Term::Kind::Lo || place.kind == Term::Kind::Hi) {
      place.kind = place.kind == Term::Kind::Lo ? Term::Kind::Hi : Term::Kind::Lo;
    } else if (place.kind == Term::Kind::Literal && random_.percent(50)) {
      place.value = Scalar::from_bits(place.dtype, place.value.bits() + random_.pick({-1, 1}));
    } else if (operands.empty() || random_.percent(15)) {
      Phrases make = phrases(Leaves::Bound);
      wrap(place, random_.percent(70) ? make.any(place.dtype, 0) : make.around("@", place.dtype));
    } else if ((place.kind == Term::Kind::Call || place.kind == Term::Kind::At) && random_.percent(60)) {
      std::swap(operands[random_.below(std::ssize(operands))], operands[random_.below(std::ssize(operands))]);
    } else if (place.kind == Term::Kind::Fold || place.kind == Term::Kind::Reduce) {
      place.reduction = random_.pick({ReduceKind::Sum, ReduceKind::Product, ReduceKind::Maximum});
    } else if (place.kind != Term::Kind::Apply || random_.percent(25)) {
      draft_.replace(place, draft_.spell(random_.pick(operands)));
    } else if (operands.size() > 1 && !has_flag(place.op, Commutative) && random_.percent(40)) {
      std::swap(operands.back(), operands[operands.size() - 2]);
    } else {
      change_op(place);
    }
  }

 private:
  Phrases phrases(Leaves leaves) { return {random_, draft_, leaves}; }

  void wrap(Term& place, std::string_view context) {
    draft_.replace(place, filled(context, draft_.spell(place)));
  }

  /// `@` in the text is the variable as it was.
  void substitute(int variable, const std::string& text) {
    for (Term* place : draft_.places()) {
      if (place->variable != variable || !(is_variable(*place) || place->kind == Term::Kind::At)) continue;
      if (place->kind == Term::Kind::Rest) place->kind = Term::Kind::Variable;
      wrap(*place, text);
    }
  }

  void make_constant(int variable) {
    if (rule_.variables[variable].kind == Variable::Kind::Constant) return;
    rule_.variables[variable].name = draft_.fresh_name('c');
    rule_.variables[variable].kind = Variable::Kind::Constant;
  }

  /// A change to `@` that keeps different values apart, unless it wraps or rounds.
  std::string distortion(DType type) {
    if (is_float(type) && random_.percent(70))
      draft_.needs.add(random_.pick({Licence::Reassoc, Licence::Reciprocal, Licence::Rescale}));
    const std::string number = is_float(type) && random_.percent(70)
                                   ? random_.pick({"3e4", "1e9", "1e20", "1e-7", "1e-44"})
                                   : phrases(Leaves::Constants).literal(type);
    return random_.pick<std::string>({"@ + ", "@ - ", "@ * "}) + number;
  }

  std::string function_of(const std::string& counter, DType type) {
    return fmt::format("{}[{}]:{}", draft_.fresh_name('g'), counter, type);
  }

  void add_condition(const std::string& condition) {
    if (rule_.guard.empty() || random_.percent(50)) return draft_.added.push_back("if " + condition);
    wrap(rule_.guard[random_.below(std::ssize(rule_.guard))], "@ or " + condition);
  }

  void change_op(Term& place) {
    std::vector<Op> ops = ops_taking(place.operands[0].dtype);
    std::erase_if(ops, [&](Op op) {
      return info(op).arity != place.operands.size() ||
             has_flag(op, Comparison) != has_flag(place.op, Comparison);
    });
    if (!ops.empty()) place.op = random_.pick(ops);
  }

  std::vector<Term*> guard_places() {
    std::vector<Term*> places;
    for (Term& clause : rule_.guard) std::ranges::copy(places_in(clause), std::back_inserter(places));
    return places;
  }

  /// Null if none passes the test.
  Term* some_place(std::vector<Term*> places, bool (*test)(const Term&)) {
    std::erase_if(places, [&](const Term* place) { return !test(*place); });
    return places.empty() ? nullptr : random_.pick(places);
  }

  /// One of the pattern's, or -1.
  int some_variable(bool (*test)(const Variable&)) {
    std::vector<int> found;
    for (int variable = 0; variable < std::ssize(rule_.variables); ++variable) {
      if (test(rule_.variables[variable]) && mentions(rule_.pattern, variable)) found.push_back(variable);
    }
    return found.empty() ? -1 : random_.pick(found);
  }

  /// A law of this type with no clauses. The draft takes its licences.
  std::optional<RuleDraft> some_law(DType type,
                                    const std::function<bool(const Rule&, const RuleInstance&)>& test) {
    std::vector<std::pair<const Rule*, const RuleInstance*>> found;
    for (const Rule& rule : fuzzing_laws()) {
      for (const RuleInstance& one : rule.instances()) {
        if (one.pattern.dtype == type && one.guard.empty() && one.lets.empty() && one.others.empty() &&
            test(rule, one))
          found.emplace_back(&rule, &one);
      }
    }
    if (found.empty()) return std::nullopt;
    const auto [rule, instance] = random_.pick(found);
    draft_.needs.add_all(rule->needs());
    return RuleDraft(*instance, rule->needs());
  }

  /// Each scalar of the law comes to print as a term of the draft.
  void fill_variables(RuleDraft& law, Leaves leaves) {
    for (Variable& variable : law.rule.variables) {
      if (!is_scalar(variable)) continue;
      Phrases make = phrases(leaves);
      const bool is_plain = random_.percent(leaves == Leaves::Constants ? 75 : 30);
      variable.name =
          is_plain ? make.variable(variable.dtype) : make.any(variable.dtype, random_.percent(20) ? 1 : 0);
    }
  }

  Random& random_;
  RuleDraft& draft_;
  RuleInstance& rule_;
};

void apply_one_of(std::initializer_list<std::pair<int, void (Editor::*)()>> edits, Random& random,
                  RuleDraft& draft) {
  (Editor(random, draft).*random.pick_weighted(edits))();
}

}  // namespace

std::span<const Rule> fuzzing_laws() {
  static const std::vector<Rule> kLaws =
      parse_rules({std::string(fuzzing_law_files()[0].path), std::string(fuzzing_law_files()[0].text)});
  return kLaws;
}

void vary_rule(Random& random, RuleDraft& draft) {
  apply_one_of({{6, &Editor::specialize},
                {4, &Editor::enclose},
                {4, &Editor::disguise},
                {3, &Editor::reverse},
                {3, &Editor::generalize},
                {2, &Editor::name_a_value},
                {2, &Editor::take_the_rest},
                {1, &Editor::propose},
                {1, &Editor::add_output},
                {1, &Editor::add_licence}},
               random, draft);
}

void vary_guard(Random& random, RuleDraft& draft) {
  apply_one_of({{is_float(draft.type) ? 5 : 0, &Editor::add_rounding_clause},
                {3, &Editor::distort_clause},
                {2, &Editor::pin_variable},
                {2, &Editor::add_clause},
                {is_float(draft.type) ? 0 : 2, &Editor::use_a_bound}},
               random, draft);
}

void spoil_rule(Random& random, RuleDraft& draft) {
  apply_one_of({{6, &Editor::change_term}, {1, &Editor::drop_clause}, {1, &Editor::change_licences}}, random,
               draft);
}

void retype_rule(RuleDraft& draft, DType type) {
  for (Term* place : draft.places()) {
    if (place->dtype == draft.type) place->dtype = type;
  }
  for (Variable& variable : draft.rule.variables) {
    if (variable.dtype == draft.type) variable.dtype = type;
  }
  draft.type = type;
}

}  // namespace fuzz
}  // namespace tenet
