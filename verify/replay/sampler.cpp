#include "verify/replay/sampler.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "verify/prover/terms.h"

namespace tenet {
namespace {

/// In this many first draws, all values are of one kind: small, or from the edges.
constexpr int64_t kPlainDraws = 400;
constexpr int64_t kFirstPosition = -2;
constexpr int64_t kPositionCount = 12;

/// Roughly how many ops one evaluation of the term takes.
int64_t cost_of(const Term& term) {
  constexpr int64_t kUsualExtent = 6;
  constexpr int64_t kOpsInADefinition = 20;
  int64_t cost = term.kind == Term::Kind::Apply && has_flag(term.op, Transcendental) ? kOpsInADefinition : 1;
  for (const Term& operand : term.operands) cost += cost_of(operand);
  if (term.kind != Term::Kind::Fold) return cost;
  const Term& extent = term.operands[0];
  const Wide steps = extent.kind == Term::Kind::Literal ? extent.value.as_int() : kUsualExtent;
  return static_cast<int64_t>(std::clamp<Wide>(cost * steps, 1, kMaxExampleSize * 64));
}

std::vector<Scalar> float_edges(DType type) {
  const uint64_t least_normal = uint64_t{1} << fraction_bits(type);
  const uint64_t one = Scalar::from_int(type, 1).bits();
  const uint64_t infinity = Scalar::from_double(type, HUGE_VAL).bits();
  std::vector<Scalar> values = {Scalar::from_double(type, NAN)};
  const auto add = [&](double x) {
    values.insert(values.end(), {Scalar::from_double(type, x), Scalar::from_double(type, -x)});
  };
  for (const uint64_t bits : {uint64_t{1}, least_normal - 1, least_normal, one - 1, one + 1, infinity - 1}) {
    add(Scalar::from_bits(type, bits).as_double());
  }
  for (const double x : {0.0, 0.1, 0.5, 1.0, 1.5, 2.5, 3.0, 128.0, 255.5, 65520.0, 0x1p31, 0x1p63, HUGE_VAL})
    add(x);
  add(std::ldexp(1.0, fraction_bits(type) + 1));
  return values;
}

std::vector<Scalar> integer_edges(DType type) {
  // An index stays small enough that most products fit in 64 bits.
  const int width = type == DType::Index ? 32 : bit_width(type);
  const Wide top = Wide{1} << (width - 1);
  const Wide root = Wide{1} << (width / 2);
  std::vector<Scalar> values;
  for (const Wide x : std::initializer_list<Wide>{0, 1, 2, 3, 7, 41, width - 1, width, root - 1, root,
                                                  top / 2 + 1, top - 1, top, top + 1}) {
    values.insert(values.end(), {Scalar::from_int(type, x), Scalar::from_int(type, -x)});
  }
  return values;
}

}  // namespace

std::vector<Scalar> edge_values(DType type) {
  if (type == DType::Bool) return {Scalar::from_bool(false), Scalar::from_bool(true)};
  std::vector<Scalar> values = is_float(type) ? float_edges(type) : integer_edges(type);
  std::ranges::sort(values, {}, &Scalar::bits);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

Sampler::Sampler(const RuleInstance& instance, bool tame_floats, uint64_t seed)
    : instance_(instance),
      tame_floats_(tame_floats),
      extents_(extent_variables(instance)),
      pools_(static_cast<size_t>(DType::Void)),
      blanks_(instance.variables.size()),
      random_(seed) {
  for (size_t type = 0; type < pools_.size(); ++type) pools_[type] = edge_values(static_cast<DType>(type));
  for_each_term(instance, [&](const Term& term) {
    if (term.kind == Term::Kind::Lo) blanks_[term.variable].lo.emplace();
    if (term.kind == Term::Kind::Hi) blanks_[term.variable].hi.emplace();
    if (term.kind != Term::Kind::Literal) return;
    for (const int offset : {-1, 0, 1}) {
      pools_[static_cast<size_t>(term.dtype)].push_back(
          Scalar::from_bits(term.dtype, term.value.bits() + offset));
    }
  });
}

Assignment Sampler::next() {
  // Guards mostly speak of constants, and hold mostly of small ones, while it is large terms that overflow.
  const bool all_small = below(2) == 0;
  const bool small_constants = ++drawn_ > kPlainDraws && below(2) == 0;
  Assignment assignment;
  for (int rank_class = 0; rank_class < instance_.rank_classes; ++rank_class) {
    assignment.ranks.push_back(1 + below(2));
  }
  for (int variable = 0; variable < std::ssize(instance_.variables); ++variable) {
    small_ = all_small || (small_constants && instance_.variables[variable].kind == Variable::Kind::Constant);
    assignment.variables.push_back(draw(variable, assignment.ranks));
  }
  return assignment;
}

int Sampler::affordable(int count) const {
  constexpr int64_t kOrdinaryCost = 100;
  int64_t cost = cost_of(instance_.pattern) + cost_of(instance_.result);
  for (const Definition& let : instance_.lets) cost += cost_of(let.value);
  return static_cast<int>(std::clamp<int64_t>(count * kOrdinaryCost / cost, std::min(count, 8), count));
}

Scalar Sampler::draw(DType type) {
  if (type == DType::Bool) return Scalar::from_bool(below(2) == 0);
  if (is_float(type) && (small_ || tame_floats_)) {
    constexpr std::array kTame = {0.0, -0.0, 1.0, 2.0, 3.0, 4.0, 0.5, -1.0, -2.0, -1.5};
    return Scalar::from_double(type, kTame[below(kTame.size())]);
  }
  if (small_) return Scalar::from_int(type, is_unsigned(type) ? below(9) : below(12) - 3);
  const std::vector<Scalar>& pool = pools_[static_cast<size_t>(type)];
  if (below(4) != 0) return pool[below(std::ssize(pool))];
  return type == DType::Index ? Scalar::from_int(type, below(201) - 100) : Scalar::from_bits(type, random_());
}

Assigned Sampler::draw(int variable, const Ints& ranks) {
  const auto& [name, kind, type, rank_class] = instance_.variables[variable];
  Assigned assigned = blanks_[variable];
  if (assigned.lo) assigned.lo = draw(type);
  if (assigned.hi) assigned.hi = draw(type);
  int64_t count = 1;
  switch (kind) {
    case Variable::Kind::Let: return assigned;
    case Variable::Kind::PerAxis:
      while (std::ssize(assigned.values) < ranks[rank_class]) {
        assigned.values.push_back(Scalar::from_int(type, below(3)));
      }
      return assigned;
    case Variable::Kind::Tensor:
      while (std::ssize(assigned.shape) < ranks[rank_class]) assigned.shape.push_back(1 + below(3));
      count = element_count(assigned.shape);
      break;
    case Variable::Kind::Function:
      count = kPositionCount;
      for (int64_t i = 0; i < count; ++i) assigned.positions.push_back(kFirstPosition + i);
      break;
    default:
      if (std::ranges::count(extents_, variable) != 0) {
        // Now and then, long enough for an 8-bit count to wrap.
        assigned.values = {Scalar::from_int(type, below(64) == 0 ? 128 + below(200) : below(6))};
      }
  }
  while (std::ssize(assigned.values) < count) assigned.values.push_back(draw(type));
  return assigned;
}

}  // namespace tenet
