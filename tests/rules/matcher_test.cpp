// Random patterns on random graphs, against a matcher that tries every order and grouping and has no sieve.

#include <algorithm>
#include <random>

#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "rules/engine/match.h"
#include "tests/rules/first_firing.h"
#include "tests/rules/sandbox.h"
#include "tests/support/effort.h"

namespace tenet {
namespace {

/// What each variable stands for: one node, or for a rest its terms, oldest first.
using Bindings = std::map<int, UOps>;

UOps terms_of(UOp node, Op op) {
  return node.op() == op ? concatenated(terms_of(node[0], op), terms_of(node[1], op)) : UOps{node};
}

std::vector<const Term*> parts_of(const Term& term, Op op) {
  if (term.kind != Term::Kind::Apply || term.op != op || has_rest(term)) return {&term};
  std::vector<const Term*> parts = parts_of(term.operands[0], op);
  std::ranges::copy(parts_of(term.operands[1], op), std::back_inserter(parts));
  return parts;
}

UOps sorted(UOps nodes) {
  std::sort(nodes.begin(), nodes.end());
  return nodes;
}

class NaiveMatcher {
 public:
  explicit NaiveMatcher(const RuleInstance& rule) : rule_(rule) {}

  std::vector<Bindings> matches(UOp node) const {
    return node.op() == rule_.pattern.op ? extend(rule_.pattern, node, {}) : std::vector<Bindings>();
  }

 private:
  std::vector<Bindings> extend(const Term& term, UOp node, Bindings bound) const {
    if (term.kind == Term::Kind::Literal)
      return std::vector(node.is_const() && node.value() == term.value ? 1 : 0, bound);
    if (term.kind == Term::Kind::Variable) {
      const bool suits = node.is_const() || rule_.variables[term.variable].kind != Variable::Kind::Constant;
      const bool same = bound.emplace(term.variable, UOps{node}).first->second[0] == node;
      return std::vector(suits && same ? 1 : 0, bound);
    }
    const bool is_chain = has_rest(term);
    if (!is_chain && node.op() != term.op) return {};
    const std::vector<const Term*> parts = is_chain
                                               ? parts_of(term.operands[0], term.op)
                                               : std::vector{&term.operands.front(), &term.operands.back()};
    const UOps nodes = is_chain ? terms_of(node, term.op) : UOps{node[0], node[1]};
    if (!has_flag(term.op, Commutative)) return extend_all(parts, nodes, bound);

    std::vector<Bindings> all;
    for_each_choice(parts.size(), {}, nodes, [&](const UOps& chosen, const UOps& left) {
      if (is_chain) bound[term.operands[1].variable] = sorted(left);
      std::ranges::move(extend_all(parts, chosen, bound), std::back_inserter(all));
    });
    return all;
  }

  std::vector<Bindings> extend_all(const std::vector<const Term*>& parts, const UOps& nodes,
                                   const Bindings& bound) const {
    std::vector<Bindings> all = {bound};
    for (size_t position = 0; position < parts.size(); ++position) {
      std::vector<Bindings> longer;
      for (const Bindings& one : all)
        std::ranges::move(extend(*parts[position], nodes[position], one), std::back_inserter(longer));
      all = std::move(longer);
    }
    return all;
  }

  /// Visits every ordered choice of `count` nodes, with those that it leaves.
  static void for_each_choice(size_t count, const UOps& chosen, const UOps& left,
                              const std::function<void(const UOps&, const UOps&)>& visit) {
    if (chosen.size() == count) return visit(chosen, left);
    for (size_t position = 0; position < left.size(); ++position) {
      UOps others = left;
      others.erase(others.begin() + static_cast<ptrdiff_t>(position));
      for_each_choice(count, concatenated(chosen, UOps{left[position]}), others, visit);
    }
  }

  const RuleInstance& rule_;
};

/// Sums, products and shifts of 3 and 5 are never 3 or 5, so no part of a pattern can match as a folded
/// constant.
class Trial {
 public:
  explicit Trial(uint64_t seed) : random_(seed) {
    for (int64_t limit = 10; limit < 13; ++limit)
      leaves_.push_back(graph_.make(Op::Var, {}, VarArg{fmt::format("v{}", limit), DType::I64, 0, limit}));
    for (const int value : {3, 5}) leaves_.push_back(graph_.constant(DType::I64, value));
  }

  /// Gives whether the rule fired.
  bool run() {
    const std::string pattern = any_application(2);
    const bool has_a = pattern.find('a') != std::string::npos;
    const int64_t wanted_limit = has_a && below(2) == 0 ? 10 + below(3) : -1;
    // The result shows one variable's binding. The guard makes the matcher look past its first match.
    const std::string shown = rests_ > 0 && below(2) == 0 ? "r0" : has_a ? "a" : "3";
    const std::string text =
        fmt::format("r: {} => {} ^ 64{}", pattern, shown,
                    wanted_limit < 0 ? "" : fmt::format(" if hi(a) == {}", wanted_limit));
    const std::vector<Rule> rules = parse_rules({"a.rules", "table t for i64\n" + text});
    const RuleInstance& rule = rules[0].instances()[0];
    const auto number_of = [&](const std::string& name) {
      return static_cast<int>(std::ranges::find(rule.variables, name, &Variable::name) -
                              rule.variables.begin());
    };
    const auto matches = [&](UOp node) {
      std::vector<Bindings> all = NaiveMatcher(rule).matches(node);
      std::erase_if(all, [&](const Bindings& one) {
        return wanted_limit >= 0 && one.at(number_of("a"))[0].facts().hi != wanted_limit;
      });
      return all;
    };

    const UOp root = graph_for(rule.pattern, rule);
    if (has_foldable_node(root)) return false;
    SCOPED_TRACE(text + " on " + print_expression(root));
    const std::optional<Firing> firing =
        testing::first_firing(RuleSet(std::array{rules.data()}, {}), rules[0], root);
    // Sources come first, so nothing below the node that fired may match.
    for (const UOp node : toposort(firing ? firing->before : root))
      EXPECT_EQ(!matches(node).empty(), firing && node == firing->before) << print_expression(node);
    if (firing && shown != "3" && !firing->after.is_const()) {
      const UOp got = firing->after[0];
      const UOps terms = shown == "a" ? UOps{got} : sorted(terms_of(got, first_rest_op_));
      EXPECT_TRUE(std::ranges::any_of(
          matches(firing->before), [&](const Bindings& one) { return one.at(number_of(shown)) == terms; }));
    }
    return firing.has_value();
  }

 private:
  using Firing = testing::Firing;

  int64_t below(int64_t count) { return static_cast<int64_t>(random_() % count); }
  Op any_op() { return std::array{Op::Add, Op::Add, Op::Mul, Op::Mul, Op::Shl}[below(5)]; }

  std::string any_pattern(int depth) {
    if (depth > 0 && below(3) != 0) return "(" + any_application(depth) + ")";
    return std::array{"a", "a", "a", "b", "b", "d", "c1", "c2", "3"}[below(9)];
  }

  std::string any_application(int depth) {
    const Op op = any_op();
    const bool is_chain = op != Op::Shl && below(2) == 0;
    std::string text = any_pattern(depth - 1);
    for (int64_t more = is_chain ? below(3) : 1; more > 0; --more)
      text += fmt::format(" {} {}", info(op).symbol, any_pattern(depth - 1));
    if (!is_chain) return text;
    if (rests_ == 0) first_rest_op_ = op;
    return fmt::format("{} {} ..r{}", text, info(op).symbol, rests_++);
  }

  UOp any_node(int depth) {
    if (depth == 0 || below(3) != 0) return leaves_[below(8) % 5];
    const UOp a = leaves_[below(3)];
    return binary(any_op(), a, any_node(depth - 1));
  }

  /// An instance of the term, shuffled and regrouped, and now and then spoilt.
  UOp graph_for(const Term& term, const RuleInstance& rule) {
    if (below(25) == 0) return any_node(1);
    if (term.kind == Term::Kind::Literal) return graph_.constant(term.value);
    if (term.kind == Term::Kind::Variable) {
      const bool is_constant = rule.variables[term.variable].kind == Variable::Kind::Constant;
      return chosen_.emplace(term.variable, is_constant ? leaves_[3 + below(2)] : any_node(1)).first->second;
    }
    UOps nodes;
    if (has_rest(term)) {
      for (const Term* part : parts_of(term.operands[0], term.op)) nodes.push_back(graph_for(*part, rule));
      for (int64_t extra = below(3); extra > 0; --extra) nodes.push_back(any_node(1));
    } else {
      for (const Term& operand : term.operands) nodes.push_back(graph_for(operand, rule));
    }
    while (nodes.size() > 1) {
      if (has_flag(term.op, Commutative)) std::ranges::shuffle(nodes, random_);
      nodes[nodes.size() - 2] = binary(term.op, nodes[nodes.size() - 2], nodes.back());
      nodes.pop_back();
    }
    return nodes[0];
  }

  static bool has_foldable_node(UOp root) {
    return std::ranges::any_of(toposort(root), [](UOp node) {
      return !node.sources().empty() && std::ranges::all_of(node.sources(), &UOp::is_const);
    });
  }

  Graph graph_;
  std::mt19937_64 random_;
  UOps leaves_;
  std::map<int, UOp> chosen_;
  int rests_ = 0;
  Op first_rest_op_ = Op::Add;
};

TEST(Matcher, FindsJustWhatANaiveMatcherFinds) {
  const int trials = testing::effort(1500, 30'000);
  int fired = 0;
  for (int seed = 0; seed < trials; ++seed) fired += Trial(seed).run() ? 1 : 0;
  EXPECT_GT(fired, trials / 5);
  EXPECT_LT(fired, trials * 4 / 5);
}

}  // namespace
}  // namespace tenet
