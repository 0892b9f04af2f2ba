// Checks the clauses of a rule, each in its turn. Their expressions go to a TermChecker.

#include "rules/language/checker.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "rules/engine/proposers.h"
#include "rules/language/expansion.h"
#include "rules/language/subterms.h"
#include "rules/language/term_checker.h"
#include "support/suggest.h"

namespace tenet {
namespace {

class Checker {
 public:
  Checker(const RuleSyntax& syntax, std::span<const TypeChoice> types)
      : syntax_(syntax),
        scope_(syntax, types),
        instance_{.types = describe(types)},
        terms_(syntax, scope_, "the rule at " + instance_.types) {}

  std::vector<RuleInstance> run() {
    if (!std::ranges::all_of(syntax_.guard, std::bind_front(&Checker::allows_these_widths, this))) return {};
    add_poison_flags();
    terms_.begin(Part::Pattern);
    for (const Expr& pattern : syntax_.patterns)
      outputs_.push_back({terms_.check(pattern, scope_.rule_type())});
    if (outputs_.size() > 1) check_joint_patterns();
    for (const Expr& choice : syntax_.given) instance_.given.push_back(given(choice));
    terms_.begin(Part::Guard);
    for (const ProposalSyntax& proposal : syntax_.proposals) instance_.proposals.push_back(propose(proposal));
    for (const LetSyntax& let : syntax_.lets) define(let);
    // Nothing depends on the result or on a clause, so an error in one need not hide those in the others.
    std::vector<std::string> errors;
    const auto check_part = [&](Part part, const Expr& expr, DType type, std::string_view what) {
      terms_.begin(part, part == Part::Guard ? scope_.new_rank_class() : -1);
      try {
        return terms_.check_as(expr, type, what);
      } catch (const LocatedError& error) {
        errors.emplace_back(error.what());
        return Term{};
      }
    };
    for (size_t position = 0; RuleOutput& output : outputs_) {
      output.result = check_part(Part::Result, syntax_.results[position++], output.pattern.dtype,
                                 "the result, like the pattern,");
    }
    for (const ClauseSyntax& clause : syntax_.guard) {
      if (!is_about_widths(clause.condition) && !take_constancy(clause.condition))
        instance_.guard.push_back(check_part(Part::Guard, clause.condition, DType::Bool, "a guard"));
    }
    if (!errors.empty()) fail("{}", fmt::join(errors, "\n"));
    instance_.is_directed = terms_.is_directed() || !instance_.given.empty();
    if (instance_.is_directed && outputs_.size() > 1)
      fail_at(syntax_.patterns[1].where, "a directed rule has only one output");
    scope_.finish(instance_, outputs_);
    for (const auto& [variable, is_constant] : constancy_)
      instance_.variables[variable].is_constant = is_constant;
    std::vector<RuleInstance> all = instances();
    if (terms_.needs_expansion() || terms_.has_proof_types() || syntax_.context.has_poison) {
      for (RuleInstance& one : all) one = written_out(std::move(one));
    }
    return all;
  }

 private:
  using Part = TermChecker::Part;

  bool allows_these_widths(const ClauseSyntax& clause) {
    if (!is_about_widths(clause.condition)) return true;
    terms_.begin(Part::Guard);
    return terms_.check_as(clause.condition, DType::Bool, "a guard").value.bits() != 0;
  }

  void add_poison_flags() {
    for (int variable = 0, count = scope_.size(); syntax_.context.has_poison && variable < count;
         ++variable) {
      if (scope_[variable].kind != Variable::Kind::Any) continue;
      const std::string name = fmt::format("is_poison({})", scope_[variable].name);
      poison_flags_[variable] = scope_.add(name, Variable::Kind::Any, DType::Bool);
    }
  }

  RuleInstance written_out(RuleInstance written) const {
    Effects effects = terms_.choices();
    effects.poison_flags = poison_flags_;
    written.effects = std::make_shared<Effects>(std::move(effects));
    written.functions = syntax_.context.definitions;
    RuleInstance instance = expanded(std::move(written));
    if (instance.effects && !Licences{Licence::NoSignedZeros}.covers(syntax_.needs)) {
      fail_at(syntax_.patterns[0].where,
              "a rule that may trap, be poison or be undefined takes no licence but `no_signed_zeros`");
    }
    return instance;
  }

  /// The rewriter finds each later pattern from a tensor that an earlier one has bound.
  void check_joint_patterns() const {
    for (size_t position = 0; position < outputs_.size(); ++position) {
      const Term& pattern = outputs_[position].pattern;
      if (pattern.rank_class < 0 || is_variable(pattern))
        fail_at(pattern.where, "each pattern of a rule with several outputs must be an op on tensors");
      const auto is_shared = [&](const Term& part) {
        return is_variable(part) && scope_[part.variable].kind == Variable::Kind::Tensor &&
               std::ranges::any_of(std::span(outputs_).first(position), [&](const RuleOutput& earlier) {
                 return mentions(earlier.pattern, part.variable);
               });
      };
      if (position > 0 && !contains(pattern, is_shared))
        fail_at(pattern.where, "this pattern must share a tensor with one before it");
    }
  }

  std::vector<RuleInstance> instances() {
    std::vector<RuleInstance> all(outputs_.size() - 1, instance_);
    all.push_back(std::move(instance_));
    for (size_t position = 0; position < all.size(); ++position) {
      RuleInstance& one = all[position];
      one.others = &one == &all.back() ? std::move(outputs_) : outputs_;
      one.pattern = std::move(one.others[position].pattern);
      one.result = std::move(one.others[position].result);
      one.others.erase(one.others.begin() + static_cast<int64_t>(position));
      if (all.size() > 1) one.types += fmt::format(", output {}", position + 1);
    }
    return all;
  }

  /// Whether the clause is `constant(x)` or its negation, which it then notes.
  bool take_constancy(const Expr& clause) {
    const bool is_negated = clause.kind == Expr::Kind::Operator && clause.text == "not";
    const Expr& call = is_negated ? clause.operands[0] : clause;
    if (call.kind != Expr::Kind::Call || call.text != "constant" || calls_a_function(call) ||
        scope_.type_named(call.text))
      return false;
    const bool takes_name = call.operands.size() == 1 && call.operands[0].kind == Expr::Kind::Name;
    const int variable = takes_name ? scope_.find(call.operands[0].text) : -1;
    const auto is_it = [&](const Term& term) { return is_variable(term) && term.variable == variable; };
    const auto has_it = [&](const RuleOutput& output) { return contains(output.pattern, is_it); };
    if (variable < 0 || std::ranges::none_of(outputs_, has_it) ||
        (scope_[variable].kind != Variable::Kind::Any && scope_[variable].kind != Variable::Kind::Tensor))
      fail_at(call.where, "`constant` takes one variable of the pattern that matches a term or a tensor");
    if (!constancy_.emplace(variable, !is_negated).second)
      fail_at(call.where, "another clause says whether `{}` is constant", scope_[variable].name);
    return true;
  }

  Proposal propose(const ProposalSyntax& syntax) {
    const Expr& call = syntax.call;
    const Proposer* proposer = proposer_named(call.text);
    if (proposer == nullptr)
      fail_at(call.where, "there is no proposer `{}`{}", call.text,
              nearest_or_all(call.text, proposer_names()));
    if (call.operands.size() != proposer->arguments || syntax.results.size() != proposer->results) {
      fail_at(call.where, "`{}` takes {} arguments and gives {} results", call.text, proposer->arguments,
              proposer->results);
    }
    Proposal proposal{.proposer = call.text};
    const DType type = terms_.own_type(call.operands).value_or(scope_.rule_type());
    if (!proposer->takes(type))
      terms_.type_error(call.where, fmt::format("`{}` is not defined on {}", call.text, type));
    for (const Expr& operand : call.operands)
      proposal.arguments.push_back(terms_.check_as(operand, type, "a proposer's argument"));
    for (const Token& result : syntax.results)
      proposal.results.push_back(introduce(result, kind_by_name(result.text), type));
    return proposal;
  }

  void define(const LetSyntax& let) {
    const bool is_tensor = outputs_[0].pattern.kind == Term::Kind::Vjp && outputs_[0].pattern.rank_class >= 0;
    terms_.begin(is_tensor ? Part::Result : Part::Let);
    Term value = terms_.check(let.value, scope_.rule_type());
    if (is_tensor) return terms_.define_tensor(let.name, std::move(value));
    const int height = height_of(value);
    if (height > kMaxExpressionHeight) {
      fail_at(let.name.where, "with the names in it written out, `{}` is nested more than {} deep",
              let.name.text, kMaxExpressionHeight);
    }
    const int variable = introduce(let.name, Variable::Kind::Let, value.dtype);
    let_heights_[variable] = height;
    instance_.lets.push_back({variable, std::move(value)});
  }

  /// Counts through definitions, since code that recurses over a term follows them.
  int height_of(const Term& term) const {
    if (term.variable >= 0 && scope_[term.variable].kind == Variable::Kind::Let)
      return 1 + let_heights_.at(term.variable);
    int below = 0;
    for (const Term& operand : term.operands) below = std::max(below, height_of(operand));
    return 1 + below;
  }

  int given(const Expr& choice) {
    const bool is_list = choice.kind == Expr::Kind::List && choice.operands.size() == 1;
    const Expr& name = is_list ? choice.operands[0] : choice;
    if (name.kind != Expr::Kind::Name) fail_at(choice.where, "`given` takes names, as in `given k, [r]`");
    return introduce({.text = name.text, .where = name.where},
                     is_list ? Variable::Kind::PerAxis : Variable::Kind::Constant,
                     is_list ? DType::Bool : DType::Index);
  }

  int introduce(const Token& name, Variable::Kind kind, DType type) {
    if (scope_.find(name.text) >= 0) fail_at(name.where, "`{}` is already bound", name.text);
    return scope_.add(name.text, kind, type);
  }

  const RuleSyntax& syntax_;
  Scope scope_;
  RuleInstance instance_;  ///< what the outputs have in common
  std::vector<RuleOutput> outputs_;
  TermChecker terms_;
  // By variable.
  std::map<int, int> let_heights_;
  std::map<int, int> poison_flags_;
  std::map<int, bool> constancy_;
};

}  // namespace

std::string nearest_or_all(std::string_view word, std::span<const std::string_view> names) {
  const std::string nearest = did_you_mean(word, names);
  return nearest.empty() ? fmt::format("; there are {}", fmt::join(names, ", ")) : nearest;
}

std::vector<RuleInstance> check_rule(const RuleSyntax& syntax, std::span<const TypeChoice> types) {
  return Checker(syntax, types).run();
}

}  // namespace tenet
