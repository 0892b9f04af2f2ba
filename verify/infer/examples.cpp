#include "verify/infer/examples.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/core/arg.h"
#include "ir/eval/arithmetic.h"
#include "verify/prover/terms.h"
#include "verify/replay/execution.h"
#include "verify/replay/sampler.h"

namespace tenet::infer {
namespace {

constexpr size_t kSurveyed = 2048;  ///< examples of each kind
constexpr size_t kFewest = 64;      ///< at one type
constexpr int kDrawsPerExample = 8;
constexpr int kSteps = 3000;
constexpr size_t kBisected = 48;

size_t hash_of(const Example& example) {
  size_t hash = example.instance;
  for (const Assigned& assigned : example.assignment.variables) {
    for (const Scalar value : assigned.values) hash = hash_combine(hash + 1, value.bits());
    for (const int64_t size : assigned.shape) hash = hash_combine(hash + 1, size);
    for (const auto& bound : {assigned.lo, assigned.hi}) hash = hash_combine(hash, bound ? bound->bits() : 0);
  }
  return hash;
}

uint64_t sign_bit(DType type) { return uint64_t{1} << (bit_width(type) - 1); }

/// Numbers the values of a type in order, with no gaps.
Wide ordinal_of(Scalar value) {
  if (!is_float(value.dtype())) return value.as_int();
  const Wide magnitude = value.bits() & ~sign_bit(value.dtype());
  return (value.bits() & sign_bit(value.dtype())) != 0 ? -magnitude - 1 : magnitude;
}

Scalar value_at(DType type, Wide ordinal) {
  if (!is_float(type)) return Scalar::from_bits(type, static_cast<uint64_t>(ordinal));
  return Scalar::from_bits(type,
                           static_cast<uint64_t>(ordinal < 0 ? (-ordinal - 1) | sign_bit(type) : ordinal));
}

std::optional<Scalar> combined(Op op, DType type, Scalar a, Scalar b) {
  if (a.dtype() != type || b.dtype() != type) return std::nullopt;
  if (is_float(type)) return apply(op, type, std::array{a, b});
  return value_at(type, op == Op::Add ? a.as_int() + b.as_int() : a.as_int() - b.as_int());
}

/// An equation is nearly always false, and a guard that admits only such examples is of no use. So among
/// those from the `first` on, no value of the pattern is left far more often than all the others.
void thin_out_commonest_value(const RuleInstance& instance, Examples& examples, size_t first) {
  constexpr int64_t kMostLopsided = 3;
  constexpr int64_t kFewestOthers = 16;
  if (!is_plain_scalar(instance) || has_floats(instance) || examples.size() == first) return;
  std::vector<uint64_t> values;
  std::map<uint64_t, int64_t> counts;
  for (const Example& example : std::span(examples).subspan(first))
    ++counts[values.emplace_back(Execution(instance.as_written(), example.assignment)
                                     .run(instance.as_written().pattern)
                                     .value.bits())];
  const auto [commonest, count] =
      *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  int64_t room = std::ssize(values) - count;
  if (room < kFewestOthers || count <= kMostLopsided * room) return;
  size_t kept = first;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] != commonest || room-- > 0) std::swap(examples[kept++], examples[first + i]);
  }
  examples.resize(kept);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-random-generator-seed): suggestions must repeat
Explorer::Explorer(const Rule& rule) : rule_(rule) {
  for (const RuleInstance& instance : rule.instances()) {
    Setup& setup = setups_.emplace_back(Setup{readings_of(instance, rule.needs())});
    const std::vector<int> extents = extent_variables(instance);
    for (int variable = 0; variable < std::ssize(instance.variables); ++variable) {
      const bool is_free =
          is_scalar(instance.variables[variable]) && std::ranges::count(extents, variable) == 0;
      if (!is_free) continue;
      setup.free.push_back(variable);
      const DType type = instance.variables[variable].dtype;
      if (!edges_.contains(type)) edges_[type] = edge_values(type);
    }
  }
}

ReplayOutcome Explorer::test(const Example& example) const {
  const RuleInstance& instance = rule_.instances()[example.instance];
  const ReplayOutcome finding = replay(instance, setups_[example.instance].readings, example.assignment);
  if (finding != ReplayOutcome::Holds || !instance.effects) return finding;
  // A guard gains nothing by admitting a pattern that has no value.
  const Behaviour source = Execution(*instance.written, example.assignment).run(instance.written->pattern);
  return source.kind == Behaviour::Kind::Value ? finding : ReplayOutcome::Inapplicable;
}

ReplayOutcome Explorer::record(const Example& example, Evidence& evidence, size_t most_holding,
                               size_t most_failing) {
  if (!seen_.insert(hash_of(example)).second) return ReplayOutcome::Inapplicable;
  const ReplayOutcome finding = test(example);
  if (finding == ReplayOutcome::Holds && evidence.holding.size() < most_holding)
    evidence.holding.push_back(example);
  if (finding > ReplayOutcome::Holds && evidence.failing.size() < most_failing)
    evidence.failing.push_back(example);
  return finding;
}

Scalar Explorer::draw(DType type, Scale scale) {
  const std::vector<Scalar>& edges = edges_.at(type);
  if (type == DType::Bool || (scale == Scale::Wild && below(3) == 0)) return edges[below(edges.size())];
  if (scale == Scale::Wild && below(4) != 0) {
    if (is_float(type) && below(2) == 0) return Scalar::from_bits(type, random_());
    if (is_float(type)) {
      return Scalar::from_double(
          type, std::ldexp(draw(type, Scale::Small).as_double(), static_cast<int>(below(61)) - 30));
    }
    // Products of a few index values must fit in 64 bits.
    const int width = type == DType::Index ? 16 : bit_width(type);
    const Wide magnitude = random_() >> (64 - (below(2) == 0 ? width : 1 + below(width)));
    return Scalar::from_int(type, is_unsigned(type) || below(2) == 0 ? magnitude : -magnitude);
  }
  const int64_t reach = scale == Scale::Tiny ? 4 : scale == Scale::Medium ? 100 : 16;
  const int64_t whole = is_unsigned(type) ? below(2 * reach) : below(2 * reach + 1) - reach;
  if (!is_float(type)) return Scalar::from_int(type, whole);
  constexpr std::array kUnits = {1.0, 1.0, 0.5, 0.1};
  return Scalar::from_double(
      type, static_cast<double>(whole) * kUnits[below(kUnits.size())] * (below(2) == 0 ? 1 : -1));
}

void Explorer::change_one(Example& example) {
  const std::vector<int>& free = setups_[example.instance].free;
  if (free.empty()) return;
  const auto any_value = [&]() -> Scalar& {
    return example.assignment.variables[free[below(free.size())]].values[0];
  };
  Scalar& value = any_value();
  const DType type = value.dtype();
  const Scalar other = any_value();
  const Wide base = ordinal_of(other.dtype() == type ? other : value);
  switch (type == DType::Bool ? 0 : below(10)) {
    case 0: value = draw(type, Scale::Tiny); break;
    case 1: value = draw(type, Scale::Small); break;
    case 2: value = value_at(type, base + below(3) - 1); break;
    case 3: value = value_at(type, -base - below(2)); break;
    case 4: value = value_at(type, is_float(type) ? base : base * (2 + below(4))); break;
    case 5:
    case 6: {
      const Op op = below(2) == 0 ? Op::Add : Op::Sub;
      value = combined(op, type, other, any_value()).value_or(value);
      break;
    }
    default: value = draw(type, Scale::Wild);
  }
}

void Explorer::wander(Examples pool, Evidence& evidence, size_t most_holding, size_t most_failing) {
  for (const Example& seed : pool) record(seed, evidence, most_holding, most_failing);
  for (int step = 0; step < kSteps && !pool.empty(); ++step) {
    if (evidence.holding.size() >= most_holding && evidence.failing.size() >= most_failing) return;
    // Failures are often rare, and lie near each other.
    const Examples& from = !evidence.failing.empty() && below(2) == 0 ? evidence.failing : pool;
    Example example = from[below(from.size())];
    do {
      change_one(example);
    } while (below(3) == 0);
    if (record(example, evidence, most_holding, most_failing) != ReplayOutcome::Inapplicable) {
      pool.push_back(std::move(example));
    }
  }
}

Evidence Explorer::survey(const Examples& seeds) {
  Evidence evidence;
  const size_t share = std::max(kSurveyed / setups_.size(), kFewest);
  for (size_t instance = 0; instance < setups_.size(); ++instance) {
    const size_t first = evidence.holding.size();
    const size_t most_failing = evidence.failing.size() + share;
    Sampler sampler(rule_.instances()[instance], false);
    for (int left = sampler.affordable(static_cast<int>(share) * kDrawsPerExample); left > 0; --left) {
      Example example = {instance, sampler.next()};
      // One turn in six keeps the sampler's values, which include the rule's own literals.
      if (const int64_t turn = below(6); turn != 0) {
        for (const int variable : setups_[instance].free) {
          Scalar& value = example.assignment.variables[variable].values[0];
          value = draw(value.dtype(), static_cast<Scale>(std::min<int64_t>(turn - 1, 3)));
        }
      }
      if (below(4) == 0) change_one(example);
      record(example, evidence, SIZE_MAX, most_failing);
    }
    thin_out_commonest_value(rule_.instances()[instance], evidence.holding, first);
    evidence.holding.resize(std::min(evidence.holding.size(), first + share));
  }
  Examples pool = seeds;
  pool.insert(pool.end(), evidence.holding.begin(), evidence.holding.end());
  // Wandering would skew the true examples, by which guards are ranked, so it only makes up for a lack.
  wander(std::move(pool), evidence, kFewest, evidence.failing.size() + kSurveyed / 4);
  return evidence;
}

Examples Explorer::failures_near(const Examples& seeds, size_t most) {
  Evidence evidence;
  seen_.clear();
  wander(seeds, evidence, 0, most);
  return std::move(evidence.failing);
}

std::optional<Scalar> Explorer::first_failure(Example example, int variable) const {
  Scalar& value = example.assignment.variables[variable].values[0];
  const DType type = value.dtype();
  if (type == DType::Bool || value.is_nan()) return std::nullopt;
  Wide bad = ordinal_of(value);
  const auto holds_at = [&](Wide ordinal) {
    value = value_at(type, ordinal);
    return test(example) == ReplayOutcome::Holds;
  };
  Wide good = ordinal_of(Scalar::from_int(type, bad < 0 ? -1 : 1));
  if (!holds_at(good)) return std::nullopt;
  while (good - bad > 1 || bad - good > 1) {
    const Wide middle = (good + bad) / 2;
    (holds_at(middle) ? good : bad) = middle;
  }
  return value_at(type, bad);
}

std::vector<Boundary> Explorer::boundaries(const Examples& failing) const {
  constexpr size_t kFewestVotes = 4;
  std::vector<Boundary> found;
  const std::vector<int>& free = setups_[0].free;
  for (const int variable : free) {
    std::array<std::vector<Scalar>, 2> ends;  // below 0, and above
    for (size_t i = 0; i < failing.size(); i += failing.size() / kBisected + 1) {
      if (const auto end = first_failure(failing[i], variable)) ends[ordinal_of(*end) >= 0].push_back(*end);
    }
    for (const bool is_upper : {false, true}) {
      const std::vector<Scalar>& votes = ends[is_upper];
      if (votes.empty()) continue;
      const auto votes_for = [&](Scalar end) { return static_cast<size_t>(std::ranges::count(votes, end)); };
      const auto distance = [&](Scalar end) { return is_upper ? ordinal_of(end) : -ordinal_of(end); };
      for (const Scalar end :
           {std::ranges::max(votes, {}, votes_for), std::ranges::min(votes, {}, distance)}) {
        if (free.size() > 1 && votes_for(end) < std::max(kFewestVotes, votes.size() / 2)) continue;
        found.push_back({rule_.instances()[0].variables[variable].name, end, is_upper});
      }
    }
  }
  return found;
}

Examples Explorer::examples_in(const Judgement& judgement) const {
  const std::span<const RuleInstance> instances = rule_.instances();
  const auto instance = std::ranges::find(instances, judgement.types, &RuleInstance::types);
  if (!judgement.counterexample || instance == instances.end() || instance->rank_classes > 0) return {};
  return {{static_cast<size_t>(instance - instances.begin()), judgement.counterexample->assignment}};
}

}  // namespace tenet::infer
