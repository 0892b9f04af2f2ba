#include "rules/engine/sieve.h"

#include <algorithm>

#include "rules/language/subterms.h"

namespace tenet {
namespace {

bool is_constant_leaf(const Term& term, const RuleInstance& rule) {
  return term.kind == Term::Kind::Literal || is_variable(term, rule, Variable::Kind::Constant);
}

bool all_variables(const Term& term, const auto& holds) {
  return !contains(term, [&](const Term& part) { return part.variable >= 0 && !holds(part.variable); });
}

/// Whether `term` can bind the variable while all the variables of `constants` are constants. An op on
/// those alone cannot, since it would have been folded.
bool can_bind(const Term& term, int variable, const Term& constants) {
  const auto is_constant = [&](int other) { return mentions(constants, other); };
  if (term.kind == Term::Kind::Apply && all_variables(term, is_constant)) return false;
  return term.variable == variable || std::ranges::any_of(term.operands, [&](const Term& operand) {
           return can_bind(operand, variable, constants);
         });
}

/// Whether the rest of the pattern can give the term a value.
bool may_be_folded(const Term& term, const Term& pattern) {
  return all_variables(term, [&](int variable) { return can_bind(pattern, variable, term); });
}

bool keeps_base(Op op) {
  return op == Op::Mul || op == Op::Lt || op == Op::Le || op == Op::Eq || op == Op::Ne;
}

/// The variable whose base every match of the term has, or -1.
int base_of(const Term& term, const RuleInstance& rule) {
  if (is_variable(term, rule, Variable::Kind::Any)) return term.variable;
  if (term.kind != Term::Kind::Apply || !keeps_base(term.op) || may_be_folded(term, rule.pattern)) return -1;
  if (is_constant_leaf(term.operands[1], rule)) return base_of(term.operands[0], rule);
  return is_constant_leaf(term.operands[0], rule) ? base_of(term.operands[1], rule) : -1;
}

/// `x => lo(x) if lo(x) == hi(x)` would otherwise be tried on every node.
bool asks_for_point(const RuleInstance& rule) {
  const auto is_bound = [&](const Term& term, Term::Kind kind) {
    return term.kind == kind && term.variable == rule.pattern.variable;
  };
  return is_bound(rule.result, Term::Kind::Lo) && std::ranges::any_of(rule.guard, [&](const Term& clause) {
           return applies(clause, Op::Eq) && is_bound(clause.operands[0], Term::Kind::Lo) &&
                  is_bound(clause.operands[1], Term::Kind::Hi);
         });
}

bool repeats_a_base(UOp node, std::span<const Marks> marks) {
  const Chain chain(node.op(), node);
  llvm::SmallVector<uint32_t, Chain::kMaxTerms> bases;
  for (const size_t position : chain.available()) {
    const uint32_t base = marks[chain[position].id()].base;
    if (std::ranges::find(bases, base) != bases.end()) return true;
    bases.push_back(base);
  }
  return false;
}

void mark_chain(UOp node, std::span<Marks> marks, Features& features) {
  uint64_t all_bases = 0;
  bool may_repeat = false;
  for (const UOp operand : node.sources()) {
    const Marks& part = marks[operand.id()];
    const bool is_term = operand.op() != node.op();
    const Parts in_a_term = is_term ? part.parts : part.in_a_term;
    const uint64_t bases = is_term ? uint64_t{1} << part.base % 64 : part.bases;
    features.in_two_terms |= (features.in_a_term & in_a_term) | (is_term ? 0 : part.in_two_terms);
    features.before_last_term = features.in_a_term | (is_term ? 0 : in_a_term);
    features.in_a_term |= in_a_term;
    may_repeat |= (all_bases & bases) != 0 || (!is_term && part.repeats_a_base);
    all_bases |= bases;
  }
  Marks& whole = marks[node.id()];
  whole.in_a_term = features.in_a_term;
  whole.in_two_terms = features.in_two_terms;
  whole.bases = all_bases;
  whole.repeats_a_base = may_repeat && repeats_a_base(node, marks);
  if (whole.repeats_a_base) features.traits |= Features::RepeatsABase;
}

uint32_t trait_of(DType type) { return 1U << static_cast<unsigned>(type); }

}  // namespace

Features features_asked(const Outline& outline, Op op) {
  const auto& [first, second, third] = outline.operands;
  if (outline.kind == Outline::Kind::Anything) return {};
  if (outline.kind == Outline::Kind::Point) return {.traits = Features::IsPoint};
  if (outline.kind == Outline::Kind::Apply && op == outline.op)
    return {
        .traits = trait_of(outline.operand_type), .commutes = outline.commutes, .operands = outline.operands};
  if (outline.kind != Outline::Kind::Chain) return {.traits = Features::IsConstant};
  if (op != outline.op) return {.own = first};
  return {.traits = outline.repeats_a_base ? Features::RepeatsABase : 0U,
          .in_a_term = first,
          .in_two_terms = second,
          .before_last_term = outline.moves_a_term_last ? first : 0};
}

Outline Sieve::add(const RuleInstance& rule) {
  if (is_variable(rule.pattern, rule, Variable::Kind::Any) && asks_for_point(rule))
    return {.kind = Outline::Kind::Point};
  Outline outline = outline_of(rule.pattern, rule);
  // `c + ..r => r + c` would otherwise be tried on all of its own results.
  outline.moves_a_term_last = outline.kind == Outline::Kind::Chain && moves_a_term_last(rule);
  return outline;
}

Outline Sieve::outline_of(const Term& term, const RuleInstance& rule) {
  if (term.kind == Term::Kind::Literal) return {.kind = Outline::Kind::Literal, .literal = term.value};
  if (is_constant_leaf(term, rule)) return {.kind = Outline::Kind::Constant};
  // Movement ops, named ops and reductions are asked for their op alone.
  if (term.kind == Term::Kind::Move || term.kind == Term::Kind::Call)
    return {.kind = Outline::Kind::Apply, .op = term.op};
  if (term.kind == Term::Kind::Fold) return {.kind = Outline::Kind::Apply, .op = Op::Fold};
  if (term.kind != Term::Kind::Apply) return {};
  if (has_rest(term)) return outline_of_chain(term, rule);

  Outline outline{.kind = Outline::Kind::Apply,
                  .operand_type = term.operands.back().dtype,
                  .op = term.op,
                  .commutes = has_flag(term.op, Commutative),
                  .may_be_folded = may_be_folded(term, rule.pattern)};
  for (size_t position = 0; position < term.operands.size(); ++position)
    outline.operands[position] = bit_of(term.operands[position], rule);
  return outline;
}

Outline Sieve::outline_of_chain(const Term& term, const RuleInstance& rule) {
  const std::vector<const Term*> terms = terms_before_rest(term);
  Outline outline{.kind = Outline::Kind::Chain, .op = term.op, .has_one_term = terms.size() == 1};
  std::vector<int> bases;
  for (const Term* part : terms) {
    const Parts bit = bit_of(*part, rule);
    outline.operands[1] |= outline.operands[0] & bit;
    outline.operands[0] |= bit;
    const int base = base_of(*part, rule);
    outline.repeats_a_base |= base >= 0 && std::ranges::count(bases, base) != 0;
    bases.push_back(base);
  }
  return outline.has_one_term && outline.operands[0] == 0 ? Outline{} : outline;
}

Parts Sieve::bit_of(const Term& term, const RuleInstance& rule) {
  const Outline outline = outline_of(term, rule);
  if (outline.kind == Outline::Kind::Anything) return 0;
  const auto bit_at = [](size_t number) { return Parts{1} << number % 64; };
  std::vector<Numbered>& numbered = numbered_[static_cast<size_t>(term.dtype)];
  const size_t number = std::ranges::find(numbered, outline, &Numbered::outline) - numbered.begin();
  if (number < numbered.size()) return bit_at(number);

  std::bitset<kOpCount> ops;
  ops.set(static_cast<size_t>(outline.op));
  if (outline.op == Op::Const || outline.may_be_folded) {
    for (const Op op : {Op::Const, Op::Reshape, Op::Expand}) ops.set(static_cast<size_t>(op));
  }
  for (size_t other = 0; outline.has_one_term && other < number; ++other) {
    if (bit_at(other) == outline.operands[0]) ops |= numbered[other].ops;
  }
  numbered.push_back({outline, ops});
  const auto type = static_cast<size_t>(term.dtype);
  if (outline.kind == Outline::Kind::Literal)
    return literals_[type].emplace_back(outline.literal, bit_at(number)).second;
  for (size_t op = 0; op < kOpCount; ++op) {
    if (ops[op]) parts_[type][op].push_back({features_asked(outline, static_cast<Op>(op)), bit_at(number)});
  }
  return bit_at(number);
}

Features Sieve::mark(UOp node, std::span<Marks> marks) const {
  const auto type = static_cast<size_t>(node.dtype());
  const std::span<const UOp> sources = node.sources();
  const uint8_t flags = sources.empty() ? 0 : info(node.op()).flags;
  const size_t operands = (flags & Elementwise) != 0 ? sources.size() : 0;
  const auto parts_of = [&](size_t position) {
    return position < operands ? marks[sources[position].id()].parts : 0;
  };
  Features features{.traits = trait_of(operands > 0 ? sources.back().dtype() : DType::Void),
                    .operands = {parts_of(0), parts_of(1), parts_of(2)}};
  if (node.facts().is_point() && !node.is_const()) features.traits |= Features::IsPoint;
  if (const UOp constant = constant_behind(node)) {
    features.traits |= Features::IsConstant;
    const Scalar value = constant.value();
    for (const auto& [literal, bit] : literals_[type])
      features.own |= literal.bits() == value.bits() ? bit : 0;
  }

  UOp based_on;
  if (keeps_base(node.op()))
    based_on = constant_behind(node[1]) ? node[0] : constant_behind(node[0]) ? node[1] : UOp();
  marks[node.id()].base = based_on ? marks[based_on.id()].base : node.id();
  if ((flags & Associative) != 0) mark_chain(node, marks, features);

  for (const auto& [asked, bit] : parts_[type][static_cast<size_t>(node.op())])
    features.own |= features.covers(asked) ? bit : 0;
  marks[node.id()].parts = features.own;
  return features;
}

}  // namespace tenet
