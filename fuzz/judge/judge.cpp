#include "fuzz/judge/judge.h"

#include <cmath>

#include "ir/compare.h"
#include "ir/evaluator.h"
#include "ir/spec.h"
#include "ir/typing.h"

namespace tenet::fuzz {

Standard standard_of(MathMode math) {
  return math == MathMode::Exact     ? Standard::Exact
         : math == MathMode::Default ? Standard::Default
                                     : Standard::Fast;
}

Judge::Judge(UOp sink, Inputs inputs, Standard standard)
    : sink_(sink), inputs_(std::move(inputs)), standard_(standard), expected_(evaluate(sink, inputs_)) {}

std::optional<std::string> Judge::excess(size_t result, int64_t position, Scalar actual) {
  const bool is_number = is_float(actual.dtype());
  if (standard_ >= Standard::Fast && is_number &&
      actual.as_double() == expected_[result].at(position).as_double())
    return std::nullopt;
  if (standard_ == Standard::Exact || is_scheduled(sink_)) return "";
  if (bounds_.empty()) bounds_ = error_bounds(sink_, inputs_, standard_);
  const double centre = bounds_[result].centre.at(position).as_double();
  const double radius = bounds_[result].radius.at(position).as_double();
  if (radius == 0) return "";
  if (!std::isfinite(radius) || !is_number || std::abs(actual.as_double() - centre) <= radius)
    return std::nullopt;
  return fmt::format("; it must be within {:.3g} of {}", radius, centre);
}

std::optional<std::string> Judge::objection(std::span<const Array> results) {
  if (results.size() != expected_.size())
    return fmt::format("there are {} results, not {}", results.size(), expected_.size());
  for (size_t result = 0; result < results.size(); ++result) {
    const std::string& name = sink_.arg_as<Names>()[result];
    const Array& actual = results[result];
    const Array& expected = expected_[result];
    if (type_of(actual) != type_of(expected))
      return fmt::format("{} is {}, not {}", name, type_of(actual), type_of(expected));
    if (actual == expected) continue;
    for (int64_t position = 0; position < actual.size(); ++position) {
      const Scalar value = actual.at(position);
      const auto reason = value == expected.at(position) ? std::nullopt : excess(result, position, value);
      if (!reason) continue;
      return fmt::format("{}{} is {}, and the evaluator gives {}{}", name,
                         to_string(coordinates_of(position, actual.shape())), value, expected.at(position),
                         *reason);
    }
  }
  return std::nullopt;
}

}  // namespace tenet::fuzz
