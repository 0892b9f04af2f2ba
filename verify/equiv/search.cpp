#include "verify/equiv/search.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/evaluator.h"
#include "ir/specialize.h"
#include "ir/symbolic.h"
#include "ir/traverse.h"
#include "verify/equiv/samples.h"

namespace tenet::equiv {
namespace {

/// Random inputs are tried until about this many elements have been computed.
constexpr double kMostWork = 2e8;
constexpr uint64_t kMostTrials = 400;
constexpr std::array kSpreads = {Spread::Moderate, Spread::Whole, Spread::Edges, Spread::Bits};

/// On larger inputs, cancellation can make a licensed change as large as it likes.
constexpr double kLargestModerate = 4;
/// How far a difference must stand out from the rounding errors that were seen, and from one rounding.
constexpr double kOverNoise = 16;
constexpr double kOverOneRounding = 64;
/// f64 is its own yardstick, so its rounding errors are not seen.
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

std::optional<int64_t> first_unequal(const Array& a, const Array& b) {
  for (int64_t position = 0; position < a.size(); ++position) {
    if (a.at(position) != b.at(position)) return position;
  }
  return std::nullopt;
}

/// An element that differs as written, and in f64 by far more than either program's rounding errors.
std::optional<int64_t> first_unexplained(std::span<const Array, 2> written, std::span<const Array, 2> wide,
                                         double rounding, bool trusts_nans) {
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
                             : trusts_nans && is_finite(a) != is_finite(b) &&
                                   is_finite(a) == is_finite(wide_a) && is_finite(b) == is_finite(wide_b);
    if (differs) return position;
  }
  return std::nullopt;
}

class Trials {
 public:
  Trials(UOp first, UOp second, std::span<const size_t> open, Licences licences)
      : first_(first), open_(open), trusts_nans_(!licences.has(Licence::NoNans)) {
    // As one program, they compute what they share once.
    UOps results;
    Names names;
    for (const size_t position : open) {
      roundings_.push_back(licensed_rounding(first[position], second[position], licences));
      for (const UOp sink : {first, second}) {
        names.push_back(std::to_string(results.size()));
        results.push_back(sink[position]);
      }
    }
    both_ = first.graph().make(Op::Sink, results, names);
    const UOp whole = first.graph().make(Op::Sink, {first, second}, Names{"first", "second"});
    params_ = find_all(whole, Op::Param);
    variables_ = size_variables(whole);
  }

  bool has_exact_results() const { return std::ranges::count(roundings_, 0) != 0; }

  uint64_t affordable() const {
    double work = 1;
    for (const UOp node : toposort(both_)) {
      if (!has_flag(node.op(), View)) work += static_cast<double>(element_count(node.shape()));
    }
    return static_cast<uint64_t>(std::clamp<double>(kMostWork / work, kSpreads.size(), kMostTrials));
  }

  /// Sizes are mostly small, which is quick and easy to read.
  Inputs random_inputs(Spread spread, uint64_t seed, SizeValues sizes = {}) const {
    Inputs inputs;
    for (const auto& [name, least, greatest] : variables_) {
      const uint64_t choice = scrambled(seed, sizes.size());
      const int64_t above = seed == 0 ? 2 : static_cast<int64_t>(choice / 8 % (choice % 8 == 0 ? 1024 : 8));
      sizes.try_emplace(name, seed % 16 == 15 ? greatest : std::min(least + above, greatest));
    }
    SizeValues unshown = sizes;
    for (const UOp param : params_) {
      Shape shape;
      for (const Size& size : param.sizes()) {
        shape.push_back(size.at(sizes));
        if (size.variables().size() == 1 && size == Size(size.variables()[0]))
          unshown.erase(size.variables()[0].name);
      }
      Array array(param.dtype(), shape);
      const uint64_t start = scrambled(seed, inputs.size());
      for (int64_t position = 0; position < array.size(); ++position)
        array.set(position, sample(param.dtype(), spread, start + position));
      inputs.emplace(param.arg_as<ParamArg>().name, array);
    }
    for (const auto& [name, value] : unshown) inputs.emplace(name, size_entry(value));
    return inputs;
  }

  Inputs inputs_from(const Lead& lead) const {
    Inputs inputs = random_inputs(Spread::Whole, 0, lead.sizes);
    for (const auto& [name, index, value] : lead.elements) {
      Array& array = inputs.at(name);
      int64_t position = 0;
      for (size_t axis = 0; axis < index.size() && position >= 0; ++axis) {
        const int64_t size = array.shape()[axis];
        position = index[axis] >= 0 && index[axis] < size ? position * size + index[axis] : -1;
      }
      if (position >= 0) array.set(position, value);
    }
    return inputs;
  }

  std::vector<Mismatch> run(const Inputs& inputs) const {
    const bool judges_inexact = is_moderate(inputs);
    if (!judges_inexact && !has_exact_results()) return {};
    const std::vector<Array> written = evaluate(both_, inputs);
    std::vector<Array> wide;
    std::vector<Mismatch> mismatches;
    for (size_t number = 0; number < open_.size(); ++number) {
      const auto pair = [&](const std::vector<Array>& results) {
        return std::span(results).subspan(2 * number).first<2>();
      };
      const Array& a = pair(written)[0];
      const Array& b = pair(written)[1];
      std::optional<int64_t> position = first_unequal(a, b);
      if (position && roundings_[number] != 0) {
        if (!judges_inexact) continue;
        if (wide.empty()) wide = evaluate(both_, inputs, {.in_f64 = true});
        position = first_unexplained(pair(written), pair(wide), roundings_[number], trusts_nans_);
      }
      if (!position) continue;
      Ints index = row_major_strides(a.shape());
      for (size_t axis = 0; axis < index.size(); ++axis)
        index[axis] = *position / index[axis] % a.shape()[axis];
      const std::string& name = first_.arg_as<Names>()[open_[number]];
      mismatches.push_back({open_[number], {inputs, name, index, a.at(*position), b.at(*position)}});
    }
    return mismatches;
  }

 private:
  UOp first_;
  std::span<const size_t> open_;
  bool trusts_nans_;
  std::vector<double> roundings_;  ///< for each open result
  UOp both_;
  UOps params_;
  std::vector<SizeVar> variables_;
};

}  // namespace

std::vector<Mismatch> find_difference(UOp first, UOp second, std::span<const size_t> open,
                                      std::span<const Lead> leads, Licences licences,
                                      const Deadline& deadline) {
  const Trials trials(first, second, open, licences);
  const uint64_t count = leads.size() + trials.affordable();
  for (uint64_t trial = 0, seed = 0; trial < count && !deadline.has_passed(); ++trial) {
    // Ordinary values make the most convincing example, so they come before the leads.
    const bool follows_lead = trial >= 1 && trial <= leads.size();
    std::vector<Mismatch> mismatches =
        trials.run(follows_lead ? trials.inputs_from(leads[trial - 1])
                                : trials.random_inputs(kSpreads[seed % kSpreads.size()], seed));
    if (!mismatches.empty()) return mismatches;
    seed += follows_lead ? 0 : 1;
  }
  return {};
}

}  // namespace tenet::equiv
