#include "verify/equiv/search.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/eval/compare.h"
#include "ir/eval/evaluator.h"
#include "ir/program/random_key.h"
#include "verify/equiv/real_numbers.h"

namespace tenet::equiv {
namespace {

/// Random inputs are tried until about this many elements have been computed.
constexpr double kMostWork = 2e8;
constexpr uint64_t kMostTrials = 400;
/// One for each distribution.
constexpr uint64_t kLeastTrials = 4;

/// On larger inputs, cancellation can make a licensed change as large as it likes.
constexpr double kLargestModerate = 4;
/// How far a difference must stand out from the rounding errors that were seen, and from one rounding.
constexpr double kOverNoise = 16;
constexpr double kOverOneRounding = 64;
/// Rounding errors are measured against a run in f64, so those of f64 itself need this floor.
constexpr double kLeastRounding = 1e-10;

/// The size of one rounding at the narrowest float type, or 0 if the licences cannot change the result at
/// all.
double licensed_rounding(UOp first, UOp second, Licences licences) {
  bool may_change = false;
  double rounding = 0;
  for (const UOp node : toposort(std::array{first, second})) {
    if (!is_float(node.dtype())) continue;
    rounding = std::max({rounding, kLeastRounding, std::ldexp(1, -fraction_bits(node.dtype()) - 1)});
    const auto* reduce = std::get_if<ReduceArg>(&node.arg());
    const bool is_ordered = reduce != nullptr && !is_associative(combiner(reduce->kind), node.dtype());
    may_change |= is_ordered ? !licences.empty() : !granted_by(MathMode::Default).covers(licences);
  }
  return may_change ? rounding : 0;
}

bool is_moderate(const Inputs& inputs) {
  return std::ranges::all_of(inputs, [](const auto& input) {
    const Array& array = input.second;
    for (int64_t position = 0; position < array.size() && is_float(array.dtype()); ++position) {
      if (!(std::abs(array.at(position).as_double()) <= kLargestModerate)) return false;
    }
    return true;
  });
}

/// Tells NaN, each infinity and the finite values apart.
int class_of(double value) { return std::isnan(value) ? 2 : std::isfinite(value) ? 0 : value < 0 ? -1 : 1; }

/// An element that differs as written, and in f64 by far more than either program's rounding errors.
/// `counts` says whether the first program's value at a position has to be kept.
std::optional<int64_t> first_unexplained(std::span<const Array, 2> written, std::span<const Array, 2> wide,
                                         double rounding, const std::function<bool(int64_t)>& counts) {
  const auto at = [&](int64_t position) {
    const auto number = [&](const Array& array) {
      const Scalar value = array.at(position);
      return is_float(value.dtype()) ? value.as_double() : static_cast<double>(value.as_int());
    };
    return std::array{number(written[0]), number(written[1]), number(wide[0]), number(wide[1])};
  };
  const auto is_finite = [](double value) { return std::isfinite(value); };
  double noise = 0;
  double scale = 1;
  for (int64_t position = 0; position < written[0].size(); ++position) {
    const auto [a, b, wide_a, wide_b] = at(position);
    if (!std::ranges::all_of(at(position), is_finite)) continue;
    noise = std::max({noise, std::abs(a - wide_a), std::abs(b - wide_b)});
    scale = std::max({scale, std::abs(a), std::abs(b)});
  }
  const double least =
      std::max(kOverNoise * noise, is_float(written[0].dtype()) ? kOverOneRounding * rounding * scale : 0);
  for (int64_t position = 0; position < written[0].size(); ++position) {
    const auto [a, b, wide_a, wide_b] = at(position);
    const bool differs = std::ranges::all_of(at(position), is_finite)
                             ? std::abs(a - b) > least && std::abs(wide_a - wide_b) > least
                             : class_of(a) != class_of(b) && class_of(a) == class_of(wide_a) &&
                                   class_of(b) == class_of(wide_b);
    if (differs && counts(position)) return position;
  }
  return std::nullopt;
}

bool is_random(UOp tensor) {
  return std::ranges::any_of(find_all(tensor, Op::Param),
                             [](UOp param) { return param.arg_as<ParamArg>().name == kRandomKey; });
}

std::string error_of(const DataCheck& check, const Array& finding) {
  try {
    enforce(check, finding);
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

class Trials {
 public:
  Trials(const Claim& claim, std::span<const size_t> open, Licences licences)
      : claim_(claim), needs_values_(licences.has(Licence::NoNans)) {
    const bool has_random_premise =
        std::ranges::any_of(claim.premises, [](const DataCheck& check) { return is_random(check.finding); });
    // As one program, they compute what they share once.
    UOps results;
    for (const size_t part : open) {
      const bool is_check = part >= claim.result_count();
      const UOp second = is_check ? claim.checks[part - claim.result_count()].finding : claim.second[part];
      const UOp first = is_check ? second.graph().constant(DType::I64, kNothingWrong) : claim.first[part];
      // Two random values that differ may still have one distribution.
      if (is_random(second) && (has_random_premise || is_random(first))) continue;
      parts_.push_back({part, licensed_rounding(first, second, licences)});
      results.insert(results.end(), {first, second});
    }
    if (!results.empty()) both_ = claim.first.graph().make(Op::Sink, results, Names(results.size()));
  }

  uint64_t affordable() const {
    if (!both_) return 0;
    double work = 1;
    for (const UOp node : toposort(both_)) {
      if (!has_flag(node.op(), View)) work += static_cast<double>(element_count(node.shape()));
    }
    return static_cast<uint64_t>(std::clamp<double>(kMostWork / work, kLeastTrials, kMostTrials));
  }

  /// It leaves their inputs empty.
  std::vector<Mismatch> run(const Inputs& inputs) const {
    const bool judges_inexact = is_moderate(inputs);
    if (!judges_inexact && std::ranges::count(parts_, 0, &Part::rounding) == 0) return {};
    const std::vector<Array> written = evaluate(both_, inputs);
    std::vector<Array> wide;
    std::vector<Mismatch> mismatches;
    for (size_t number = 0; number < parts_.size(); ++number) {
      const auto [part, rounding] = parts_[number];
      const auto pair = [&](const std::vector<Array>& results) {
        return std::span(results).subspan(2 * number).first<2>();
      };
      const Array& a = pair(written)[0];
      const Array& b = pair(written)[1];
      if (type_of(a) != type_of(b)) {
        mismatches.push_back(
            {part,
             fmt::format("it is {} in the first program and {} in the second", type_of(a), type_of(b)),
             {.output = claim_.first.arg_as<Names>()[part]}});
        continue;
      }
      std::optional<int64_t> position = compare(a, b, 0).mismatch;
      if (!position || (rounding != 0 && !judges_inexact)) continue;
      if (rounding != 0 && wide.empty()) wide = evaluate(both_, inputs, {.in_f64 = true});
      if (part >= claim_.result_count()) {
        if (rounding != 0 && pair(wide)[0] == pair(wide)[1]) continue;
        const DataCheck& check = claim_.checks[part - claim_.result_count()];
        return {{part, {}, {.error = error_of(check, b)}}};
      }
      if (rounding != 0)
        position = first_unexplained(pair(written), pair(wide), rounding, counting(part, inputs, a));
      if (position) mismatches.push_back(mismatch_at(*position, part, pair(written)));
    }
    return mismatches;
  }

 private:
  struct Part {
    size_t number;
    double rounding;
  };

  /// Under `no_nans`, nothing is asked where the first program's result has no value.
  std::function<bool(int64_t)> counting(size_t part, const Inputs& inputs, const Array& values) const {
    if (!needs_values_) return [](int64_t /*position*/) { return true; };
    Irregularities known;
    const UOp result = claim_.first[part];
    return [&inputs, &values, result, may_be_special = irregularity_of(result, known).may_be_special,
            undefined = std::optional<Array>()](int64_t position) mutable {
      const double value = is_float(values.dtype()) ? values.at(position).as_double() : 0;
      if (std::isnan(value) || (std::isinf(value) && !may_be_special)) return false;
      if (!undefined) undefined = evaluate_tensor(where_undefined(result), inputs);
      return undefined->at(position).bits() == 0;
    };
  }

  Mismatch mismatch_at(int64_t position, size_t part, std::span<const Array, 2> values) const {
    const Difference::Element element{coordinates_of(position, values[0].shape()), values[0].at(position),
                                      values[1].at(position)};
    return {part,
            fmt::format("element {} is {} in the first program and {} in the second",
                        to_string(element.index), element.first, element.second),
            {.output = claim_.first.arg_as<Names>()[part], .element = element}};
  }

  const Claim& claim_;
  bool needs_values_;
  std::vector<Part> parts_;
  UOp both_;  ///< each part's value in the first program and in the second; null if there are none
};

}  // namespace

std::vector<Mismatch> find_difference(const Claim& claim, std::span<const size_t> open,
                                      std::span<const Lead> leads, Licences licences,
                                      const Deadline& deadline) {
  const Trials trials(claim, open, licences);
  const uint64_t affordable = trials.affordable();
  if (affordable == 0) return {};
  const TrialInputs source(claim);
  for (uint64_t trial = 0, seed = 0; trial < leads.size() + affordable && !deadline.has_passed(); ++trial) {
    // Ordinary values make the most convincing example, so they come before the leads.
    const bool follows_lead = trial >= 1 && trial <= leads.size();
    const std::optional<Inputs> inputs =
        follows_lead ? source.following(leads[trial - 1]) : source.random(seed++);
    if (!inputs) continue;
    std::vector<Mismatch> mismatches = trials.run(*inputs);
    for (Mismatch& mismatch : mismatches) mismatch.difference.inputs = source.without_shown_sizes(*inputs);
    if (!mismatches.empty()) return mismatches;
  }
  return {};
}

std::optional<Inputs> find_valid_inputs(const Claim& claim, const SizeValues& sizes,
                                        const Deadline& deadline) {
  const TrialInputs source(claim);
  for (uint64_t seed = 0; seed < kMostTrials && !deadline.has_passed(); ++seed) {
    if (std::optional<Inputs> inputs = source.random(seed, sizes)) return source.without_shown_sizes(*inputs);
  }
  return std::nullopt;
}

}  // namespace tenet::equiv
