#include "verify/replay/sampler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "ir/eval/compare.h"
#include "verify/prover/terms.h"
#include "verify/replay/evaluation.h"

namespace tenet {
namespace {

/// In this many first draws, all values are of one kind: small, or from the edges.
constexpr int64_t kPlainDraws = 400;

/// Where a function is given values. They cover the usual extents and, with one index, a margin around them.
std::vector<Ints> positions_for(size_t indices) {
  const Shape box(indices, indices == 1 ? 12 : indices == 2 ? 5 : 3);
  std::vector<Ints> positions;
  positions.reserve(element_count(box));
  for (int64_t offset = 0; offset < element_count(box); ++offset)
    positions.push_back(coordinates_of(offset, box));
  for (Ints& position : positions) position[0] -= indices == 1 ? 2 : 0;
  return positions;
}

/// Roughly how many ops one evaluation of the term takes.
int64_t cost_of(const Term& term) {
  constexpr int64_t kUsualExtent = 6;
  constexpr int64_t kOpsInADefinition = 20;
  int64_t cost = term.kind == Term::Kind::Apply && has_flag(term.op, Transcendental) ? kOpsInADefinition : 1;
  if (term.kind == Term::Kind::Call) cost = 5 * kOpsInADefinition;
  for (const Term& operand : term.operands) cost += cost_of(operand);
  if (term.kind != Term::Kind::Fold) return cost;
  const Term& extent = term.operands[0];
  const Wide steps = extent.kind == Term::Kind::Literal ? extent.value.as_int() : kUsualExtent;
  return static_cast<int64_t>(std::clamp<Wide>(cost * steps, 1, kMaxExampleSize * 64));
}

bool fits_the_pattern(const RuleInstance& instance, const Assignment& assignment) {
  try {
    Evaluation evaluation(instance, assignment);
    evaluation.value(instance.pattern);
    evaluation.expect_other_patterns();
    return true;
  } catch (const InputError&) {
    return false;
  } catch (const OutOfReach&) {
    return false;
  }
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
  const WideBits top = WideBits{1} << (width - 1);
  const WideBits root = WideBits{1} << (width / 2);
  const WideBits count = width;
  std::vector<Scalar> values;
  for (const WideBits x : std::initializer_list<WideBits>{0, 1, 2, 3, 7, 41, count - 1, count, root - 1, root,
                                                          top / 2 + 1, top - 1, top, top + 1}) {
    values.insert(values.end(), {Scalar::from_bits(type, x), Scalar::from_bits(type, -x)});
  }
  return values;
}

}  // namespace

std::vector<Scalar> edge_values(DType type) {
  if (type == DType::Bool) return {Scalar::from_bool(false), Scalar::from_bool(true)};
  std::vector<Scalar> values = is_float(type) ? float_edges(type) : integer_edges(type);
  std::ranges::sort(values, {}, &Scalar::all_bits);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

Sampler::Sampler(const RuleInstance& instance, bool tame_floats, uint64_t seed)
    : instance_(instance),
      tame_floats_(tame_floats),
      has_whole_ops_(has_whole_ops(instance)),
      takers_(instance.variables.size()),
      extents_(extent_variables(instance)),
      blanks_(instance.variables.size()),
      random_(seed) {
  const auto note_takers = [&](const Term& term) {
    if (!has_whole_ops_ || (term.kind != Term::Kind::Move && term.kind != Term::Kind::Call)) return;
    for (const Term& operand : std::span(term.operands).subspan(tensor_operands(term).size())) {
      const Term& name = operand.kind == Term::Kind::List ? operand.operands[0] : operand;
      if (is_variable(name)) takers_[name.variable] = &term;
    }
  };
  for (const Term* pattern : patterns_of(instance)) for_each_term(*pattern, note_takers);
  for_each_term(instance, [&](const Term& term) {
    if (term.kind == Term::Kind::Lo) blanks_[term.variable].lo.emplace();
    if (term.kind == Term::Kind::Hi) blanks_[term.variable].hi.emplace();
    if (term.kind != Term::Kind::Literal) return;
    for (const int offset : {-1, 0, 1}) {
      pool_of(term.dtype).push_back(Scalar::from_bits(term.dtype, term.value.all_bits() + offset));
    }
  });
}

Assignment Sampler::next() {
  constexpr int kMostDraws = 12;
  Assignment assignment = any_assignment();
  for (int draws = 1; has_whole_ops_ && draws < kMostDraws && !fits_the_pattern(instance_, assignment);
       ++draws)
    assignment = any_assignment();
  return assignment;
}

Assignment Sampler::with_new_elements(Assignment assignment) {
  small_ = below(2) == 0;
  for (size_t variable = 0; variable < assignment.variables.size(); ++variable) {
    if (instance_.variables[variable].kind != Variable::Kind::Tensor) continue;
    for (Scalar& element : assignment.variables[variable].values) element = draw(element.dtype());
  }
  return assignment;
}

Ints Sampler::draw_ranks() {
  Ints ranks;
  for (int rank_class = 0; rank_class < instance_.rank_classes; ++rank_class) {
    const bool has_windows = std::ranges::count(instance_.spatial_of, rank_class) != 0;
    const int64_t least = has_windows ? kLeadingAxes + 1 : has_whole_ops_ && below(5) != 0 ? 2 : 1;
    const bool is_any = !instance_.is_directed && mentions_rank(instance_) && below(4) == 0;
    ranks.push_back(is_any ? below(7) : least + below(2));
  }
  set_spatial_ranks(instance_, ranks);
  return ranks;
}

int64_t Sampler::draw_size() {
  if (!has_whole_ops_) return 1 + below(3);
  return below(100) >= odd_percent_ ? usual_size_ : below(12) == 0 ? 0 : 1 + below(4);
}

/// Entries that are likely to suit the op that takes the list.
Ints Sampler::fitting_list(int variable, int64_t rank) {
  const Term& taker = *takers_[variable];
  const bool holds_sizes = taker.op == Op::Reshape || taker.op == Op::Expand ||
                           (taker.op == Op::Shrink && mentions(taker.operands[2], variable));
  const bool is_plain = below(3) == 0;
  // Strides and dilations are at least 1, while bounds and widths lie anywhere in the tensor.
  int64_t usual = taker.op == Op::Named ? 1 : 0;
  const bool is_anywhere = taker.op == Op::Named && taker.callee->first_axis == 0;
  if (is_anywhere) usual = std::array<int64_t, 5>{0, 0, 1, 1, usual_size_}[below(5)];
  Ints entries(rank);
  std::iota(entries.begin(), entries.end(), 0);
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (taker.op == Op::Permute) {
      std::swap(entries[axis], entries[below(axis + 1)]);
    } else if (holds_sizes) {
      entries[axis] = taker.op == Op::Shrink && below(2) == 0 ? 1 : draw_size();
    } else {
      entries[axis] = is_plain || below(2) == 0 ? usual : is_anywhere && below(8) == 0 ? -1 : below(3);
    }
  }
  return entries;
}

Assignment Sampler::any_assignment() {
  // Guards mostly speak of constants, and hold mostly of small ones, while it is large terms that overflow.
  const bool all_small = below(2) == 0;
  const bool small_constants = ++drawn_ > kPlainDraws && below(2) == 0;
  if (has_whole_ops_) {
    usual_size_ = std::array{1, 2, 2, 2, 3}[below(5)];
    odd_percent_ = std::array{0, 15, 40}[below(3)];
  }
  Assignment assignment = {.ranks = draw_ranks()};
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
  const std::vector<Scalar>& pool = pool_of(type);
  if (below(4) != 0) return pool[below(std::ssize(pool))];
  if (type == DType::Index) return Scalar::from_int(type, below(201) - 100);
  const WideBits high = bit_width(type) > 64 ? WideBits{random_()} << 64 : 0;
  return Scalar::from_bits(type, high | random_());
}

std::vector<Scalar>& Sampler::pool_of(DType type) {
  const auto [entry, is_new] = pools_.try_emplace(type);
  if (is_new) entry->second = edge_values(type);
  return entry->second;
}

Assigned Sampler::draw(int variable, const Ints& ranks) {
  const auto& [name, kind, type, rank_class, is_constant] = instance_.variables[variable];
  Assigned assigned = blanks_[variable];
  if (assigned.lo) assigned.lo = draw(type);
  if (assigned.hi) assigned.hi = draw(type);
  int64_t count = 1;
  switch (kind) {
    case Variable::Kind::Let: return assigned;
    case Variable::Kind::PerAxis:
      for (const int64_t entry :
           takers_[variable] != nullptr ? fitting_list(variable, ranks[rank_class]) : Ints())
        assigned.values.push_back(Scalar::from_int(type, entry));
      while (std::ssize(assigned.values) < ranks[rank_class]) {
        assigned.values.push_back(Scalar::from_int(type, below(3)));
      }
      return assigned;
    case Variable::Kind::Tensor:
      while (std::ssize(assigned.shape) < ranks[rank_class]) assigned.shape.push_back(draw_size());
      count = element_count(assigned.shape);
      break;
    case Variable::Kind::Function:
      assigned.positions = positions_for(index_count(variable, instance_));
      count = std::ssize(assigned.positions);
      break;
    default:
      // An axis, or a number of groups.
      if (const Term* taker = takers_[variable])
        assigned.values = {Scalar::from_int(type, below(3) == 0 ? 1 : below(ranks[taker->rank_class] + 1))};
      if (std::ranges::count(extents_, variable) != 0) {
        // Now and then, long enough for an 8-bit count to wrap.
        assigned.values = {Scalar::from_int(type, below(64) == 0 ? 128 + below(200) : below(6))};
      }
  }
  while (std::ssize(assigned.values) < count) assigned.values.push_back(draw(type));
  return assigned;
}

}  // namespace tenet
