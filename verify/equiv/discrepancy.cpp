#include "verify/equiv/discrepancy.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/core/build.h"
#include "ir/eval/evaluator.h"
#include "ir/ops/elementwise.h"
#include "verify/equiv/coefficients.h"
#include "verify/equiv/samples.h"

namespace tenet::equiv {
namespace {

/// How far a plain difference must stand out from the rounding errors that were seen, and from one rounding.
constexpr double kOverNoise = 16;
constexpr double kOverOneRounding = 64;
/// How far any difference must stand out from the effect of moving the constants as far as a proof allows.
constexpr double kOverShaking = 4;
/// Rounding errors are measured against a run in f64, so those of f64 itself need this floor.
constexpr double kLeastRounding = 1e-10;
/// A generous bound on the errors of f64, as a share of those of f32.
constexpr double kWideNoise = 1.0 / 1024;
constexpr double kTieWidth = 1e-12;
constexpr double kWideJitter = 1e-15;

/// Tells NaN, each infinity and the finite values apart.
int class_of(double value) { return std::isnan(value) ? 2 : std::isfinite(value) ? 0 : value < 0 ? -1 : 1; }

/// The constants that the programs do not use equally often in each way.
std::unordered_set<UOp> unshared_constants(UOp pairs) {
  std::map<std::pair<UOp, Op>, int> balance;
  for (size_t side = 0; side < 2; ++side) {
    UOps users;
    for (size_t position = side; position < pairs.sources().size(); position += 2)
      users.push_back(pairs[position]);
    for (const UOp node : toposort(pairs.graph().make(Op::Sink, users, Names(users.size())))) {
      for (const UOp source : node.sources()) {
        if (may_be_rounded(source)) balance[{source, node.op()}] += side == 0 ? 1 : -1;
      }
    }
  }
  std::unordered_set<UOp> unshared;
  for (const auto& [use, excess] : balance) {
    if (excess != 0) unshared.insert(use.first);
  }
  return unshared;
}

/// Each element moved by half of `reach` to the whole of it, in a way that only a run in f64 shows.
UOp shaken(UOp x, const Shape& pattern, double reach, uint64_t seed) {
  Array factors(DType::F64, pattern);
  for (int64_t position = 0; position < factors.size(); ++position) {
    const double draw = sample(DType::F64, Distribution::Moderate, scrambled(seed, position)).as_double();
    factors.set(position, Scalar::from_double(DType::F64, 1 + reach * (draw / 4 + std::copysign(0.5, draw))));
  }
  return ops::astype(ops::astype(x, DType::F64) * ops::constant(x.graph(), factors), x.dtype());
}

/// Whether all of a small operand can be lost in its result, which a later difference would then show as
/// exact.
bool absorbs(UOp node) {
  const Op op = node.op();
  return is_float(node.dtype()) &&
         (op == Op::Add || op == Op::Sub || op == Op::Sqrt || has_flag(op, Transcendental));
}

/// Whether the least change to its first source can change it by a step.
bool has_steps(UOp node) {
  if (!has_flag(node.op(), Elementwise) || !is_float(node[0].dtype())) return false;
  return node.op() == Op::Floor || node.op() == Op::Ceil || node.op() == Op::Trunc ||
         node.op() == Op::Round || !is_float(node.dtype());
}

UOp snapped(UOp node) {
  using namespace ops;
  const UOp x = astype(node[0], DType::F64);
  const UOp step = has_flag(node.op(), Comparison) ? astype(node[1], DType::F64)
                                                   : times(unary(Op::Round, times(x, 2)), 0.5);
  const UOp is_near =
      less_than(unary(Op::Abs, subtract(x, step)), times(plus(unary(Op::Abs, x), 1), kTieWidth));
  UOps operands(node.sources().begin(), node.sources().end());
  operands[0] = astype(select(is_near, step, x), node[0].dtype());
  return node.with_sources(operands);
}

}  // namespace

double licensed_rounding(UOp first, UOp second, Licences licences) {
  bool may_change = false;
  double rounding = 0;
  for (const UOp node : toposort(std::array{first, second})) {
    if (!is_float(node.dtype())) continue;
    rounding = std::max({rounding, kLeastRounding, unit_roundoff(node.dtype())});
    const auto* reduce = std::get_if<ReduceArg>(&node.arg());
    const bool is_ordered = reduce != nullptr && !is_associative(combiner(reduce->kind), node.dtype());
    may_change |= is_ordered ? !licences.empty() : !granted_by(MathMode::Default).covers(licences);
  }
  return may_change ? rounding : 0;
}

void Yardsticks::start(const Inputs& inputs, const Cancellation& cancellation) {
  inputs_ = &inputs;
  cancellation_ = &cancellation;
  results_.clear();
}

UOp Yardsticks::program_for(Run run) {
  if (run <= Run::Wide) return pairs_;
  if (const auto found = programs_.find(run); found != programs_.end()) return found->second;
  const UOp folded = constants_.folded(pairs_);
  if (run == Run::Folded) return programs_[run] = folded;
  const std::unordered_set<UOp> unshared = unshared_constants(folded);
  const double sign = run == Run::Shaken ? 1 : -1;
  const auto disturbed = [&](UOp original, std::span<const UOp> sources) {
    const UOp node = original.with_sources(sources);
    if (has_steps(node)) return snapped(node);
    if (run == Run::Snapped) return node;
    if (absorbs(node)) return shaken(node, {}, sign * kWideJitter, original.id());
    if (!unshared.contains(original)) return node;
    return shaken(node, node.shape(), sign * rounding_limit(node.dtype()) * unit_roundoff(node.dtype()),
                  original.id());
  };
  return programs_[run] = transform(folded, disturbed);
}

std::span<const Array, 2> Yardsticks::results(Run run, size_t number) {
  if (!results_.contains(run)) {
    std::vector<Array> values = evaluate(program_for(run), *inputs_, {run != Run::Written, *cancellation_});
    results_.emplace(run, std::move(values));
  }
  return std::span(results_.at(run)).subspan(2 * number).first<2>();
}

double Yardsticks::distance(Run a, Run b, size_t number) {
  double largest = 0;
  for (size_t side = 0; side < 2; ++side) {
    const Array& ours = results(a, number)[side];
    const Array& theirs = results(b, number)[side];
    for (int64_t position = 0; position < ours.size(); ++position) {
      const double apart = std::abs(number_at(ours, position) - number_at(theirs, position));
      if (std::isfinite(apart)) largest = std::max(largest, apart);
    }
  }
  return largest;
}

/// Each run is made only if those before it have left a suspect.
std::optional<int64_t> Yardsticks::unexplained(size_t number, double rounding, Scrutiny scrutiny,
                                               const std::function<bool(int64_t)>& counts) {
  const auto values = [&](Run run, int64_t position) {
    const std::span<const Array, 2> pair = results(run, number);
    return std::pair(number_at(pair[0], position), number_at(pair[1], position));
  };
  const auto apart = [&](Run run, int64_t position) {
    const auto [a, b] = values(run, position);
    return std::abs(a - b);
  };
  const auto classes = [&](Run run, int64_t position) {
    const auto [a, b] = values(run, position);
    return std::pair(class_of(a), class_of(b));
  };
  const auto is_finite = [&](Run run, int64_t position) { return classes(run, position) == std::pair(0, 0); };

  const bool is_discrete = !is_float(written(number)[0].dtype());
  double scale = 1;
  std::vector<int64_t> suspects;
  for (int64_t position = 0; position < written(number)[0].size(); ++position) {
    const auto [a, b] = values(Run::Written, position);
    if (is_finite(Run::Written, position)) scale = std::max({scale, std::abs(a), std::abs(b)});
    if (class_of(a) != class_of(b) || std::abs(a - b) > 0) suspects.push_back(position);
  }
  const double one_rounding = is_discrete ? 0 : kOverOneRounding * rounding * scale;
  const auto keep_beyond = [&](std::vector<int64_t>& positions, Run run, double least) {
    std::erase_if(positions, [&](int64_t position) {
      return classes(run, position) != classes(Run::Written, position) ||
             (is_finite(run, position) && apart(run, position) <= least);
    });
    return !positions.empty();
  };
  const auto first_to_survive = [&](std::vector<int64_t>& positions, double least) -> std::optional<int64_t> {
    std::erase_if(positions, std::not_fn(counts));
    keep_beyond(positions, Run::Snapped, least);
    for (const Run run : {Run::Shaken, Run::ShakenBack}) {
      if (keep_beyond(positions, run, 0))
        keep_beyond(positions, Run::Folded, kOverShaking * distance(run, Run::Folded, number));
    }
    return positions.empty() ? std::nullopt : std::optional(positions[0]);
  };

  std::vector<int64_t> plain = suspects;
  if (keep_beyond(plain, Run::Written, one_rounding)) {
    const double least = std::max(kOverNoise * distance(Run::Written, Run::Wide, number), one_rounding);
    keep_beyond(plain, Run::Written, least);
    keep_beyond(plain, Run::Wide, least);
    if (const std::optional<int64_t> found = first_to_survive(plain, least)) return found;
  }
  if (scrutiny == Scrutiny::Plain || is_discrete || rounding <= kLeastRounding || suspects.empty() ||
      !keep_beyond(suspects, Run::Folded, kLeastRounding * scale))
    return std::nullopt;
  // The second term is the error of folding, which another tool may make differently.
  keep_beyond(suspects, Run::Folded,
              std::max(kWideNoise * distance(Run::Written, Run::Wide, number),
                       kOverNoise * distance(Run::Folded, Run::Wide, number)));
  std::erase_if(suspects, [&](int64_t position) { return !is_finite(Run::Written, position); });
  return first_to_survive(suspects, kLeastRounding * scale);
}

}  // namespace tenet::equiv
