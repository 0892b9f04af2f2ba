#include "fuzz/judge/judge.h"

#include <algorithm>
#include <cmath>

#include "ir/analysis/spec.h"
#include "ir/core/traverse.h"
#include "ir/core/typing.h"
#include "ir/eval/arithmetic.h"
#include "ir/eval/compare.h"
#include "ir/eval/evaluator.h"

namespace tenet::fuzz {
namespace {

/// The worst order of a very long sum excuses almost any result. One that needs more roundings than this to
/// excuse it is not known to be wrong, but neither does it pass.
constexpr int64_t kMostRoundings = 4096;
/// A tiny result of `exp(x) - 1` or the like keeps the error of its larger terms.
constexpr double kLeastScale = 0.01;

/// Whether the standard lets any float of a kernel graph differ from the evaluator's.
bool may_differ(UOp kernel_graph, Standard standard) {
  return std::ranges::any_of(toposort(kernel_graph), [&](UOp node) {
    if (!is_float(node.dtype())) return false;
    if (node.op() != Op::Fold) return standard >= Standard::Fast && has_flag(node.op(), Elementwise);
    return standard == Standard::RegroupedTerms ||
           !is_associative(combiner(node.arg_as<ReduceKind>()), node.dtype());
  });
}

}  // namespace

Standard standard_of(MathMode math, std::span<const Rule* const> extra_rules) {
  if (math != MathMode::Default) return math == MathMode::Exact ? Standard::Exact : Standard::Fast;
  const auto may_regroup = [](const Rule* rule) {
    return !rule->needs().empty() && Licences{Licence::Reorder, Licence::Contract}.covers(rule->needs());
  };
  return std::ranges::any_of(extra_rules, may_regroup) ? Standard::RegroupedTerms : Standard::Default;
}

Judge::Judge(UOp sink, Inputs inputs, Standard standard, Cancellation cancellation, double tolerance)
    : sink_(sink),
      inputs_(std::move(inputs)),
      standard_(standard),
      cancellation_(std::move(cancellation)),
      tolerance_(tolerance),
      has_bounds_(standard != Standard::Exact && !is_scheduled(sink)),
      must_be_equal_(standard == Standard::Exact || (!has_bounds_ && !may_differ(sink, standard))) {}

const std::vector<Array>& Judge::expected() {
  if (expected_.empty()) expected_ = evaluate(sink_, inputs_, {.cancellation = cancellation_});
  return expected_;
}

Judge::Place Judge::place_in(const ErrorBound& bound, int64_t position, Scalar actual) const {
  const DType type = actual.dtype();
  const Scalar low = bound.low.at(position);
  const Scalar high = bound.high.at(position);
  if (low == identity(ReduceKind::Maximum, type) && high == identity(ReduceKind::Minimum, type))
    return Place::Unknown;
  if (actual == low || actual == high) return Place::Within;
  // An order in which -0 is below +0, unless zeros may have either sign.
  const auto is_at_most = [&](Scalar a, Scalar b) {
    if (standard_ >= Standard::Fast || !is_float(type))
      return apply(Op::Le, DType::Bool, std::array{a, b}).bits() != 0;
    return !b.is_nan() && apply(Op::Max, type, std::array{a, b}) == b;
  };
  return is_at_most(low, actual) && is_at_most(actual, high) ? Place::Within : Place::Outside;
}

Judge::Place Judge::place_of(size_t result, int64_t position, Scalar actual, double slack) {
  const auto is_expected = [&] {
    const Scalar value = expected()[result].at(position);
    return actual == value || (standard_ >= Standard::Fast && is_float(actual.dtype()) &&
                               std::abs(actual.as_double() - value.as_double()) <= slack);
  };
  if ((!expected_.empty() || !has_bounds_) && is_expected()) return Place::Within;
  if (!has_bounds_) return must_be_equal_ ? Place::Outside : Place::Unknown;
  if (bounds_.empty()) bounds_ = error_bounds(sink_, inputs_, {standard_, kMostRoundings, cancellation_});
  const Place place = place_in(bounds_[result], position, actual);
  if (place == Place::Within || is_expected()) return Place::Within;
  if (place == Place::Unknown) return place;
  if (worst_bounds_.empty())
    worst_bounds_ = error_bounds(sink_, inputs_, {.standard = standard_, .cancellation = cancellation_});
  return place_in(worst_bounds_[result], position, actual) == Place::Outside ? Place::Outside
                                                                             : Place::Unknown;
}

std::optional<std::string> Judge::objection(size_t result, const Array& actual) {
  double slack = tolerance_ * kLeastScale;
  for (int64_t position = 0; tolerance_ != 0 && is_float(actual.dtype()) && position < actual.size();
       ++position) {
    const double size = std::abs(expected()[result].at(position).as_double());
    if (std::isfinite(size)) slack = std::max(slack, tolerance_ * size);
  }
  int64_t unjudged = 0;
  for (int64_t position = 0; position < actual.size(); ++position) {
    const Place place = place_of(result, position, actual.at(position), slack);
    unjudged += place == Place::Unknown ? 1 : 0;
    if (place != Place::Outside) continue;
    std::string message = fmt::format("{}{} is {}, and the evaluator gives {}", sink_.arg_as<Names>()[result],
                                      to_string(coordinates_of(position, actual.shape())),
                                      actual.at(position), expected()[result].at(position));
    if (!has_bounds_) return message;
    const Scalar low = worst_bounds_[result].low.at(position);
    const Scalar high = worst_bounds_[result].high.at(position);
    return low == high ? message : fmt::format("{}; it must be from {} to {}", message, low, high);
  }
  counts_.add(actual.size() - unjudged, unjudged);
  return std::nullopt;
}

std::optional<std::string> Judge::objection(std::span<const Array> results) {
  if (results.size() != expected().size())
    return fmt::format("there are {} results, not {}", results.size(), expected_.size());
  for (size_t result = 0; result < results.size(); ++result) {
    const Array& actual = results[result];
    if (type_of(actual) != type_of(expected_[result])) {
      return fmt::format("{} is {}, not {}", sink_.arg_as<Names>()[result], type_of(actual),
                         type_of(expected_[result]));
    }
    if (actual == expected_[result]) {
      counts_.add(actual.size(), 0);
    } else if (std::optional<std::string> found = objection(result, actual)) {
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace tenet::fuzz
