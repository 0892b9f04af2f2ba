#include "verify/validate/firings/instance.h"

#include <algorithm>
#include <cmath>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/eval/arithmetic.h"
#include "rules/engine/over_reals.h"
#include "rules/engine/proposers.h"
#include "rules/language/subterms.h"
#include "verify/validate/firings/axis_lists.h"
#include "verify/validate/firings/step_prover.h"

namespace tenet {
namespace {

using Next = std::function<bool()>;
using Kind = Term::Kind;

constexpr int64_t kMostSteps = 1'000'000;
/// A sum is taken apart at most this often. What is left over counts as terms.
constexpr int kMostJoints = 64;

/// One term of a sum or product, and what remains without it, which is null if nothing does.
struct Pick {
  UOp term;
  UOp remainder;
};

std::vector<Pick> picks_from(UOp node, Op op, int& joints_left) {
  if (node.op() != op || joints_left-- <= 0) return {{node}};
  std::vector<Pick> picks;
  for (const auto& [term, remainder] : picks_from(node[0], op, joints_left))
    picks.push_back({term, remainder ? binary(op, remainder, node[1]) : node[1]});
  for (const auto& [term, remainder] : picks_from(node[1], op, joints_left))
    picks.push_back({term, remainder ? binary(op, node[0], remainder) : node[0]});
  return picks;
}

bool ends_in_rest(const Term& term) { return term.operands.back().kind == Kind::Rest; }

void add_summands(const Term& term, Op op, std::vector<const Term*>& summands) {
  if (term.kind != Kind::Apply || term.op != op || ends_in_rest(term)) return summands.push_back(&term);
  for (const Term& operand : term.operands) add_summands(operand, op, summands);
}

Wide steps_of(UOp fold) {
  Wide steps = 1;
  for (const UOp range : fold.bound_ranges()) steps = std::min<Wide>(steps * range.extent(), INT64_MAX);
  return steps;
}

bool uses_any(UOp node, std::span<const UOp> ranges) {
  return std::ranges::any_of(ranges, [&](UOp range) { return node.depends_on(range); });
}

bool holds_a_loop_over(UOp body, const UOps& ranges) {
  return std::ranges::any_of(toposort(body), [&](UOp node) {
    return std::ranges::find_first_of(ranges, node.bound_ranges()) != ranges.end();
  });
}

/// The language sums half floats in f32, and a Fold does not.
bool is_a_fold(const Term& reduction) {
  return !is_half(reduction.dtype) || is_associative(combiner(reduction.reduction), reduction.dtype);
}

/// The parser bounds the height of a rule's terms, so this recurses on them.
class Search {
 public:
  Search(const RuleInstance& rule, bool over_reals, UOp after, const GuardProver& prove, Ruling& failure)
      : rule_(rule),
        over_reals_(over_reals),
        needs_elements_(over_reals && reduces_tensors(rule)),
        graph_(after.graph()),
        after_(after),
        prove_(prove),
        failure_(failure),
        bound_(rule.variables.size()),
        reads_(rule.variables.size()),
        lists_(rule) {}

  bool finds(UOp before) {
    return match(rule_.pattern, before, [&] { return finish(); });
  }

 private:
  Variable::Kind kind_of(int variable) const { return rule_.variables[variable].kind; }

  bool bind(int variable, UOp node, const Next& next) {
    if (!node || bound_[variable]) return node && bound_[variable] == node && next();
    bound_[variable] = node;
    const bool matched = next();
    bound_[variable] = {};
    return matched;
  }

  bool match(const Term& term, UOp node, const Next& next) {
    if (node.dtype() != term.dtype || ++steps_ > kMostSteps) return false;
    if (term.rank_class >= 0 && needs_elements_ && product_of(node.sizes()).least() == 0) return false;
    const UOp constant = beneath_views(node, Op::Const);
    switch (term.kind) {
      case Kind::Literal: return constant && constant.value() == term.value && next();
      case Kind::Rest:
      case Kind::Variable:
        if (kind_of(term.variable) == Variable::Kind::Counter)
          return std::ranges::equal(bound_[term.variable].bound_ranges(), UOps{node}) && next();
        return bind(term.variable, kind_of(term.variable) == Variable::Kind::Constant ? constant : node,
                    next);
      case Kind::At: {
        Ints counters;
        for (const Term& index : term.operands) counters.push_back(index.variable);
        if (bound_[term.variable] && reads_[term.variable] != counters) return false;
        reads_[term.variable] = counters;
        return bind(term.variable, node, next);
      }
      case Kind::Move:
      case Kind::Call: return match_tensor_op(term, node, next);
      case Kind::Fold: return match_fold(term, node, next);
      case Kind::Apply: break;
      default: return false;
    }
    if (ends_in_rest(term)) {
      std::vector<const Term*> summands;
      add_summands(term.operands[0], term.op, summands);
      return match_chain(term, summands, node, next);
    }
    if (node.op() != term.op) return constant && build(term) == constant && next();
    return match_each(term.operands, node.sources(), next) ||
           (has_flag(term.op, Commutative) && match_each(term.operands, UOps{node[1], node[0]}, next));
  }

  bool match_tensor_op(const Term& term, UOp node, const Next& next) {
    if (node.op() != term.op || (term.callee != nullptr && op_name(node) != term.callee->name)) return false;
    SizeLists lists;
    if (term.callee == nullptr) {
      lists = size_lists(node);
    } else {
      std::ranges::transform(node.arg_as<NamedArg>().attributes, std::back_inserter(lists),
                             [](const Ints& attribute) { return sizes_of(attribute); });
    }
    const std::span tensors = tensor_operands(term);
    return match_attributes(std::span(term.operands).subspan(tensors.size()), lists,
                            [&] { return match_each(tensors, node.sources(), next); });
  }

  bool match_attributes(std::span<const Term> terms, std::span<const Sizes> lists, const Next& next) {
    if (terms.empty()) return next();
    const Next others = [&] { return match_attributes(terms.subspan(1), lists.subspan(1), next); };
    if (terms[0].kind != Kind::List) return match(terms[0], graph_.index(lists[0][0].constant()), others);
    return lists_.with_list(terms[0].operands[0].variable, lists[0], others);
  }

  bool match_each(std::span<const Term> terms, std::span<const UOp> nodes, const Next& next) {
    if (terms.empty()) return next();
    return match(terms[0], nodes[0], [&] { return match_each(terms.subspan(1), nodes.subspan(1), next); });
  }

  bool match_chain(const Term& chain, std::span<const Term* const> summands, UOp left, const Next& next) {
    if (summands.empty()) {
      const std::optional<Scalar> neutral = neutral_element(chain.op, chain.dtype);
      return (left || neutral) && match(chain.operands.back(), left ? left : graph_.constant(*neutral), next);
    }
    int joints = kMostJoints;
    return left && std::ranges::any_of(picks_from(left, chain.op, joints), [&](const Pick& pick) {
             return match(*summands[0], pick.term,
                          [&] { return match_chain(chain, summands.subspan(1), pick.remainder, next); });
           });
  }

  bool match_fold(const Term& term, UOp node, const Next& next) {
    if (node.op() != Op::Fold || node.arg_as<ReduceKind>() != term.reduction || !is_a_fold(term))
      return false;
    const UOp initial = beneath_views(node[0], Op::Const);
    if (!initial || initial.value() != identity(term.reduction, term.dtype)) return false;
    const UOp earlier = bound_[term.variable];
    if (earlier && !std::ranges::equal(earlier.bound_ranges(), node.bound_ranges())) return false;
    UOps parts(node.operands().begin(), node.operands().end());
    parts[0] = graph_.constant(DType::Index, steps_of(node));
    return bind(term.variable, earlier ? earlier : node,
                [&] { return match_each(term.operands, parts, next); });
  }

  /// The node that a term stands for, or null.
  UOp build(const Term& term) {
    if (lists_.is_entry(term)) return build_entry(term);
    switch (term.kind) {
      case Kind::Literal: return graph_.constant(term.value);
      case Kind::Variable: {
        if (kind_of(term.variable) != Variable::Kind::Counter) return bound_[term.variable];
        const UOps& ranges = open_.at(term.variable);
        return ranges.empty() ? graph_.index(0) : ranges.size() == 1 ? ranges[0] : UOp();
      }
      case Kind::Lo:
      case Kind::Hi: return build_bound(term);
      case Kind::Apply: return build_application(term);
      case Kind::At: return build_element(term);
      case Kind::Fold: return build_fold(term);
      case Kind::Move:
      case Kind::Call: return build_tensor_op(term);
      default: return {};
    }
  }

  UOp build_entry(const Term& term) {
    const std::optional<Size> entry = lists_.entry(term, [&](const Term& part) { return build(part); });
    if (!entry) return {};
    return term.dtype == DType::Bool ? graph_.boolean(*entry != 0) : size_node(graph_, *entry);
  }

  UOp build_tensor_op(const Term& term) {
    UOps tensors;
    for (const Term& operand : tensor_operands(term)) tensors.push_back(build(operand));
    if (std::ranges::count(tensors, UOp()) != 0) return {};
    SizeLists lists;
    for (const Term& operand : std::span(term.operands).subspan(tensors.size())) {
      const std::optional<Sizes> list =
          lists_.entries(operand, [&](const Term& part) { return build(part); });
      if (!list) return {};
      lists.push_back(*list);
    }
    if (term.op == Op::Expand && term.operands[0].rank_class < 0)
      return broadcast_to_sizes(tensors[0], lists[0]);
    if (term.callee == nullptr) return moved(term.op, tensors[0], lists);
    if (!std::ranges::all_of(lists, [](const Sizes& list) { return all_fixed(list); })) return {};
    NamedArg call{term.callee->name};
    for (const Sizes& list : lists) call.attributes.push_back(bounds_of(list));
    return graph_.make(Op::Named, tensors, call);
  }

  /// The Facts propose the bound, and it joins what is to be proved.
  UOp build_bound(const Term& term) {
    const UOp node = bound_[term.variable];
    const Wide value = term.kind == Kind::Lo ? node.facts().lo : node.facts().hi;
    if (term.dtype == DType::Index && value != static_cast<int64_t>(value)) return {};
    const UOp bound = constant_like(node, value);
    conditions_.push_back(term.kind == Kind::Lo ? binary(Op::Le, bound, node) : binary(Op::Le, node, bound));
    return bound;
  }

  UOp build_application(const Term& term) {
    UOps operands;
    std::vector<Scalar> values;
    for (const Term& operand : term.operands) {
      const UOp node = operands.emplace_back(build(operand));
      if (!node) return {};
      if (node.is_const()) values.push_back(node.value());
    }
    const bool converts = term.op == Op::Cast || term.op == Op::Bitcast;
    const UOp unfolded = graph_.make(term.op, operands, converts ? Arg(term.dtype) : Arg());
    try {
      return values.size() == operands.size() ? graph_.constant(apply(term.op, term.dtype, values))
                                              : unfolded;
    } catch (const IndexOverflow&) {
      return unfolded;
    }
  }

  UOp build_element(const Term& term) {
    const UOp body = bound_[term.variable];
    NodeMap indices;
    for (size_t place = 0; place < term.operands.size(); ++place) {
      const std::span<const UOp> ranges = bound_[reads_[term.variable][place]].bound_ranges();
      const Term& position = term.operands[place];
      const auto loop = position.kind == Kind::Variable ? open_.find(position.variable) : open_.end();
      if (!uses_any(body, ranges) || (loop != open_.end() && std::ranges::equal(loop->second, ranges)))
        continue;
      const UOp index = ranges.size() == 1 ? build(position) : UOp();
      const auto captures = [&](UOp node) { return uses_any(index, node.bound_ranges()); };
      if (!index ||
          std::ranges::any_of(toposort(body, [&](UOp node) { return uses_any(node, ranges); }), captures))
        return {};
      indices[ranges[0]] = index;
    }
    return indices.empty() ? body : substitute(body, indices);
  }

  /// A new loop takes its range from the step's own result.
  UOp new_range(Wide steps) {
    UOps ranges = find_all(after_, Op::Range);
    std::ranges::sort(ranges, {}, [](UOp range) { return range.arg_as<RangeArg>().id; });
    for (const UOp range : ranges) {
      const auto reaches = [&](UOp node) { return node && std::ranges::count(toposort(node), range) != 0; };
      if (range.extent() == steps && std::ranges::none_of(bound_, reaches) &&
          std::ranges::count(new_ranges_, range) == 0)
        return new_ranges_.emplace_back(range);
    }
    return {};
  }

  UOp build_fold(const Term& term) {
    const UOp extent = build(term.operands[0]);
    if (!extent || !extent.is_const() || !is_a_fold(term)) return {};
    const Wide steps = extent.value().as_int();
    if (const UOp matched = bound_[term.variable]; matched && steps_of(matched) == steps) {
      const size_t taken = new_ranges_.size();
      const UOps ranges(matched.bound_ranges().begin(), matched.bound_ranges().end());
      const UOp loop = build_fold_over(term, ranges);
      const auto holds_twin = [&](UOp body) { return holds_a_loop_over(body, ranges); };
      if (!loop || std::ranges::none_of(loop.operands(), holds_twin)) return loop;
      new_ranges_.resize(taken);
    }
    const UOp range = new_range(steps);
    return range ? build_fold_over(term, {range}) : UOp();
  }

  UOp build_fold_over(const Term& term, const UOps& ranges) {
    if (!open_.emplace(term.variable, ranges).second) return {};
    UOps operands;
    for (const Term& operand : std::span(term.operands).subspan(1)) operands.push_back(build(operand));
    open_.erase(term.variable);
    if (std::ranges::count(operands, UOp()) != 0) return {};
    return fold(term.reduction, graph_.constant(identity(term.reduction, term.dtype)), operands, ranges);
  }

  /// Whether only a counter's own Functions use its ranges, and no other counter has them.
  bool respects_counters() const {
    for (int counter = 0; counter < std::ssize(bound_); ++counter) {
      if (kind_of(counter) != Variable::Kind::Counter || !bound_[counter]) continue;
      const std::span<const UOp> ranges = bound_[counter].bound_ranges();
      for (int other = 0; other < std::ssize(bound_); ++other) {
        if (other == counter || !bound_[other] || std::ranges::count(reads_[other], counter) != 0) continue;
        const std::span<const UOp> used = kind_of(other) == Variable::Kind::Counter
                                              ? bound_[other].bound_ranges()
                                              : bound_[other].free_ranges();
        if (std::ranges::find_first_of(used, ranges) != used.end()) return false;
      }
    }
    return true;
  }

  /// A proof over the reals covers no infinite or NaN constant, and no empty loop.
  bool binds_only_reals() const {
    for (int variable = 0; variable < std::ssize(bound_); ++variable) {
      const UOp node = bound_[variable];
      if (!node) continue;
      if (kind_of(variable) == Variable::Kind::Counter && steps_of(node) == 0) return false;
      const bool is_float_constant = node.is_const() && is_float(node.dtype());
      if (is_float_constant && kind_of(variable) == Variable::Kind::Constant &&
          !std::isfinite(node.value().as_double()))
        return false;
    }
    return true;
  }

  bool bind_the_rest() {
    for (const auto& [proposer, terms, results] : rule_.proposals) {
      UOps arguments;
      for (const Term& term : terms) arguments.push_back(build(term));
      if (std::ranges::count(arguments, UOp()) != 0) return false;
      const UOps proposed = proposer_named(proposer)->propose(arguments);
      if (proposed.size() != results.size()) return false;
      for (size_t position = 0; position < results.size(); ++position) {
        const UOp node = bound_[results[position]] = proposed[position];
        if (kind_of(results[position]) == Variable::Kind::Constant && !node.is_const()) return false;
      }
    }
    return std::ranges::all_of(rule_.lets, [&](const Definition& let) {
      return static_cast<bool>(bound_[let.variable] = build(let.value));
    });
  }

  bool gives_the_step() {
    conditions_.clear();
    new_ranges_.clear();
    if (over_reals_ && !binds_only_reals()) return false;
    const UOp result =
        respects_counters() && lists_.settle_ranks(bound_) && bind_the_rest() ? build(rule_.result) : UOp();
    if (!result) return false;
    UOp given = after_;
    while (given != result && result.shape().empty() && has_flag(given.op(), View)) given = given[0];
    if (given != result) return false;
    for (const Term& clause : rule_.guard)
      lists_.on_each_axis(clause.rank_class, [&] { conditions_.push_back(build(clause)); });
    return std::ranges::all_of(conditions_, [&](UOp condition) {
      const Ruling ruling = condition ? prove_(condition) : Ruling::unknown("it has no value");
      if (!ruling.is_proved()) failure_ = ruling.about("the guard");
      return ruling.is_proved();
    });
  }

  bool finish() {
    const UOps matched = bound_;
    const bool succeeded = gives_the_step();
    bound_ = matched;
    return succeeded;
  }

  const RuleInstance& rule_;
  bool over_reals_;
  bool needs_elements_;  ///< a proof over the reals covers no reduction of an empty tensor
  Graph& graph_;
  UOp after_;
  const GuardProver& prove_;
  Ruling& failure_;
  UOps bound_;               ///< by variable; for a Counter, its Fold
  std::vector<Ints> reads_;  ///< by Function: its counters
  AxisLists lists_;
  std::map<int, UOps> open_;  ///< the ranges of each counter of the result that is in scope
  UOps new_ranges_;           ///< those that the result's new loops have taken
  UOps conditions_;
  int64_t steps_ = 0;
};

}  // namespace

Ruling is_instance(const Rule& rule, UOp before, UOp after, const GuardProver& prove) {
  Ruling failure = Ruling::unknown("it is not an instance of the rule");
  for (const RuleInstance& instance : rule.instances()) {
    if (instance.others.empty() &&
        Search(instance, may_ignore_rounding(rule.needs()), after, prove, failure).finds(before))
      return {};
  }
  return failure;
}

}  // namespace tenet
