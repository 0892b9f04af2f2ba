#include "verify/equiv/search.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/core/control.h"
#include "ir/eval/compare.h"
#include "ir/eval/evaluator.h"
#include "ir/program/random_key.h"
#include "ir/program/specialize.h"
#include "verify/equiv/real_numbers.h"

namespace tenet::equiv {
namespace {

/// Work is counted in the elements that a run computes.
constexpr double kWorkBeforeProof = 3e8;
constexpr double kWorkOnRandomInputs = 2e8;
constexpr uint64_t kMostTrials = 400;
/// One for each distribution.
constexpr uint64_t kLeastTrials = 4;

/// On larger inputs, overflow can make a licensed change as large as it likes.
constexpr double kLargestModerate = 4;
/// On larger ones still, so can cancellation, even in f64.
constexpr double kLargestExponent = 16;
constexpr double kLargestFactor = 4096;

/// NaN if there is one.
double largest_float(const Inputs& inputs) {
  double largest = 0;
  for (const auto& [name, array] : inputs) {
    for (int64_t position = 0; position < array.size() && is_float(array.dtype()); ++position) {
      const double size = std::abs(array.at(position).as_double());
      if (std::isnan(size)) return size;
      largest = std::max(largest, size);
    }
  }
  return largest;
}

bool reads(UOp tensor, const std::function<bool(const std::string&)>& is_named) {
  return std::ranges::any_of(find_all(tensor, Op::Param),
                             [&](UOp param) { return is_named(param.arg_as<ParamArg>().name); });
}

bool is_random(UOp tensor) {
  return reads(tensor, [](const std::string& name) { return name == kRandomKey; });
}

std::string error_of(const DataCheck& check, const Array& finding) {
  try {
    enforce(check, finding);
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

Sighting sighting_in(std::span<const Array, 2> pair) {
  Sighting seen;
  double scale = 0;
  for (int64_t position = 0; position < pair[0].size(); ++position) {
    const double a = number_at(pair[0], position);
    const double apart = std::abs(a - number_at(pair[1], position));
    if (std::isfinite(a)) scale = std::max(scale, std::abs(a));
    if (pair[0].at(position) != pair[1].at(position))
      seen.difference = std::isnan(apart) ? INFINITY : std::max(seen.difference, apart);
  }
  seen.share = seen.difference == 0 ? 0 : seen.difference / scale;
  return seen;
}

}  // namespace

class Search::Trials {
 public:
  /// Until the solver has had its turn, no check is judged whose outcome the licences may change.
  Trials(Search& search, std::span<const size_t> open, bool is_last, const Deadline& deadline)
      : search_(search), claim_(search.claim_), is_last_(is_last), cancellation_(cancelled_at(deadline)) {
    const auto is_unknown = [&](UOp tensor) {
      return reads(tensor, [&](const std::string& name) {
        return std::ranges::count(search.options_.unknown_calls.results, name) != 0;
      });
    };
    const auto any_premise = [&](const auto& test) {
      return std::ranges::any_of(claim_.premises, test, &DataCheck::finding);
    };
    // Premises are evaluated with no deadline.
    if (any_premise(is_unknown) ||
        any_premise([](UOp finding) { return !find_all(finding, Op::While).empty(); }))
      return;
    const bool has_random_premise = any_premise(is_random);
    // As one program, they compute what they share once.
    UOps results;
    for (const size_t part : open) {
      const bool is_check = part >= claim_.result_count();
      const UOp second = is_check ? claim_.checks[part - claim_.result_count()].finding : claim_.second[part];
      const UOp first = is_check ? second.graph().constant(DType::I64, kNothingWrong) : claim_.first[part];
      // Two random values that differ may still have one distribution.
      if (first == second || (is_random(second) && (has_random_premise || is_random(first)))) continue;
      if (is_unknown(first) || is_unknown(second)) continue;
      if (any_premise([&](UOp finding) { return is_check && finding == second; })) continue;
      const double rounding = licensed_rounding(first, second, search.options_.licences);
      // A rounding may change a number of steps or a size, and so a result by any amount.
      if (rounding != 0 && (tenet::has_control_flow(first) || tenet::has_control_flow(second))) continue;
      parts_.push_back({part, rounding});
      results.insert(results.end(), {first, second});
    }
    if (results.empty()) return;
    both_ = claim_.first.graph().make(Op::Sink, results, Names(results.size()));
    yardsticks_.emplace(both_, search.constants_);
    const bool grows_fast = !find_all(both_, Op::Exp).empty() || !find_all(both_, Op::Pow).empty();
    largest_judged_ = grows_fast ? kLargestExponent : kLargestFactor;
  }

  bool is_empty() const { return parts_.empty(); }
  bool has_exact_part() const { return std::ranges::count(parts_, 0, &Part::rounding) != 0; }

  double work_on(const Inputs& inputs) const {
    Graph graph;
    const SizeValues sizes = bind_sizes(both_, inputs);
    double work = 1;
    for (const UOp node : toposort(sizes.empty() ? both_ : specialize(graph, both_, sizes))) {
      if (!has_flag(node.op(), View) && node.op() != Op::Data)
        work += static_cast<double>(element_count(node.shape()));
    }
    return work;
  }

  /// The user's own inputs are judged however large they are. Throws OutOfTime.
  std::vector<Mismatch> run(const std::optional<Inputs>& inputs, bool is_given = false) {
    cancellation_.poll();
    if (!inputs) return {};
    const double largest = largest_float(*inputs);
    const bool judges_inexact = is_given ? std::isfinite(largest) : largest <= largest_judged_;
    if (!judges_inexact && !has_exact_part()) return {};
    yardsticks_->start(*inputs, cancellation_);
    std::vector<Mismatch> mismatches;
    for (size_t number = 0; number < parts_.size(); ++number) {
      if (parts_[number].rounding != 0 && !judges_inexact) continue;
      std::optional<Mismatch> found = judge(number, *inputs, largest <= kLargestModerate);
      if (!found) continue;
      found->difference.inputs = search_.source_.without_shown_sizes(*inputs);
      if (found->part >= claim_.result_count()) return {*found};
      mismatches.push_back(*std::move(found));
    }
    return mismatches;
  }

 private:
  struct Part {
    size_t number;
    double rounding;
  };

  std::optional<Mismatch> judge(size_t number, const Inputs& inputs, bool is_moderate) {
    const auto [part, rounding] = parts_[number];
    const std::span<const Array, 2> written = yardsticks_->written(number);
    const Array& a = written[0];
    const Array& b = written[1];
    if (type_of(a) != type_of(b)) {
      return Mismatch{
          part,
          fmt::format("it is {} in the first program and {} in the second", type_of(a), type_of(b)),
          {.output = claim_.first.arg_as<Names>()[part]}};
    }
    std::optional<int64_t> position = compare(a, b, 0).mismatch;
    if (part >= claim_.result_count()) {
      if (!position || (rounding != 0 && (!is_last_ || !is_moderate ||
                                          yardsticks_->wide(number)[0] == yardsticks_->wide(number)[1])))
        return std::nullopt;
      return Mismatch{part, {}, {.error = error_of(claim_.checks[part - claim_.result_count()], b)}};
    }
    if (position && rounding != 0) {
      const Scrutiny scrutiny =
          is_moderate && search_.suspects_.contains(part) ? Scrutiny::Close : Scrutiny::Plain;
      position =
          yardsticks_->unexplained(number, rounding, scrutiny, counting(part, inputs, written, is_moderate));
    }
    Sighting seen = sighting_in(written);
    const auto [known, is_first] = search_.sightings_.try_emplace(part);
    // What was not judged to be a fault may be no more than an overflow, or a value that the first lacks.
    const bool is_telling = position || std::isfinite(seen.difference);
    if (is_telling && (is_first || position || seen.difference > known->second.difference))
      known->second = {std::max(seen.difference, known->second.difference), seen.share, inputs};
    if (!position) return std::nullopt;
    const Difference::Element element{coordinates_of(*position, a.shape()), a.at(*position), b.at(*position)};
    return Mismatch{part,
                    fmt::format("element {} is {} in the first program and {} in the second",
                                to_string(element.index), element.first, element.second),
                    {.output = claim_.first.arg_as<Names>()[part], .element = element}};
  }

  /// Under `no_nans`, nothing is asked where the first program's result has no value.
  std::function<bool(int64_t)> counting(size_t part, const Inputs& inputs, std::span<const Array, 2> values,
                                        bool is_moderate) const {
    Irregularities known;
    const UOp result = claim_.first[part];
    return
        [&inputs, values, result, is_moderate, may_be_special = irregularity_of(result, known).may_be_special,
         needs_values = search_.options_.licences.has(Licence::NoNans),
         undefined = std::make_shared<std::optional<Array>>()](int64_t position) {
          const double value = number_at(values[0], position);
          if (!is_moderate && !std::isfinite(value - number_at(values[1], position))) return false;
          if (!needs_values) return true;
          if (std::isnan(value) || (std::isinf(value) && !may_be_special)) return false;
          if (!*undefined) *undefined = evaluate_tensor(where_undefined(result), inputs);
          return (*undefined)->at(position).bits() == 0;
        };
  }

  Search& search_;
  const Claim& claim_;
  bool is_last_;
  Cancellation cancellation_;
  std::vector<Part> parts_;
  UOp both_;  ///< each part's value in the first program and in the second; null if there are none
  std::optional<Yardsticks> yardsticks_;
  double largest_judged_ = 0;
};

Search::Search(const Claim& claim, const EquivOptions& options, ConstantFolder& constants)
    : claim_(claim), options_(options), constants_(constants), source_(claim) {}

std::vector<Mismatch> Search::before_proof(std::span<const size_t> open, const Deadline& deadline) {
  return first_trials(open, false, deadline);
}

std::vector<Mismatch> Search::before_solver(std::span<const size_t> open, const Deadline& deadline) {
  return first_trials(open, true, deadline);
}

std::vector<Mismatch> Search::first_trials(std::span<const size_t> open, bool forms_have_failed,
                                           const Deadline& deadline) {
  Trials trials(*this, open, false, deadline);
  if (trials.is_empty()) return {};
  std::vector<Mismatch> found;
  double work = 0;
  // Once the normal forms have failed, one run is worth its time however large the programs are.
  const auto attempt = [&](const std::optional<Inputs>& inputs, bool is_given) {
    const bool is_owed = forms_have_failed && work == 0;
    work += inputs ? trials.work_on(*inputs) : 0;
    if (work <= kWorkBeforeProof || is_owed) found = trials.run(inputs, is_given);
    return found.empty() && work <= kWorkBeforeProof;
  };
  try {
    if (!options_.inputs.empty() && !attempt(source_.completed(options_.inputs), true)) return found;
    // Any other input is likelier to meet a case that the licences excuse, which only a proof can tell.
    const size_t count = trials.has_exact_part() && forms_have_failed ? TrialInputs::kStructures : 1;
    for (size_t number = 0; number < count && attempt(source_.structured(number), false);) ++number;
  } catch (const OutOfTime&) {
    return {};
  }
  return found;
}

std::vector<Mismatch> Search::after_proof(std::span<const size_t> open, std::span<const Lead> leads,
                                          const Deadline& deadline) {
  Trials trials(*this, open, true, deadline);
  if (trials.is_empty()) return {};
  std::vector<Mismatch> found;
  const auto differs = [&](const std::optional<Inputs>& inputs, bool is_given = false) {
    return !(found = trials.run(inputs, is_given)).empty();
  };
  try {
    if (!options_.inputs.empty() && differs(source_.completed(options_.inputs), true)) return found;
    // Ordinary values make the most convincing example, so they come before the leads.
    const std::optional<Inputs> ordinary = source_.structured(0);
    if (differs(ordinary)) return found;
    for (const Lead& lead : leads) {
      if (differs(source_.following(lead))) return found;
    }
    const double work = ordinary ? trials.work_on(*ordinary) : 1;
    const auto count =
        static_cast<uint64_t>(std::clamp<double>(kWorkOnRandomInputs / work, kLeastTrials, kMostTrials));
    for (size_t number = 1; number < TrialInputs::kStructures; ++number) {
      if (differs(source_.structured(number))) return found;
    }
    for (uint64_t seed = 0; seed < count; ++seed) {
      if (differs(source_.random(seed))) return found;
      if (seed % 4 == 3 && differs(source_.structured(TrialInputs::kStructures + seed / 4))) return found;
    }
  } catch (const OutOfTime&) {
    return {};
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

Cancellation cancelled_at(const Deadline& deadline) {
  return {[&deadline] {
    if (deadline.has_passed()) throw OutOfTime();
  }};
}

}  // namespace tenet::equiv
