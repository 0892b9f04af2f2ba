#include "api/cli/agreement.h"

#include <algorithm>

#include "api/cli/progress.h"
#include "backends/stopwatch.h"
#include "front/names.h"
#include "ir/compare.h"
#include "ir/evaluator.h"
#include "ir/typing.h"

namespace tenet::cli {
namespace {

constexpr double kSecondsBetweenRedraws = 0.2;
constexpr double kSecondsBetweenLines = 10;

/// A terminal gets a bar, and a log a line now and then. A quick check shows nothing.
class CheckMeter {
 public:
  void tell(std::string_view step, int64_t done, int64_t total) {
    waited_ += watch_.lap();
    if (waited_ < (line_.is_shown() ? kSecondsBetweenRedraws : kSecondsBetweenLines)) return;
    waited_ = 0;
    line_.show(fmt::format("{} {}", progress_bar(done, total), step));
    if (!line_.is_shown()) fmt::print(stderr, "--check: {}, {} of {} done\n", step, done, total);
  }

 private:
  StatusLine line_;
  Stopwatch watch_;
  double waited_ = 0;
};

void print_check(const std::string& name, const fuzz::OutputCheck& check) {
  if (check.mismatch) {
    const bool is_own = check.mismatch->starts_with(name + "[");
    fmt::print("mismatch: {}{}\n", is_own ? "" : fmt::format("on the way to {}, ", name), *check.mismatch);
  } else if (check.unjudged > 0) {
    fmt::print(
        "undecided: {} element(s) of {}, or on the way to it, could not be judged, and the rest agree (error "
        "{:.3g})\n",
        check.unjudged, name, check.error);
  } else if (check.has_evaluators_bits) {
    fmt::print("{} agrees with the evaluator (compared bit for bit)\n", name);
  } else {
    fmt::print("{} agrees with the evaluator (each element is within its bound; error {:.3g})\n", name,
               check.error);
  }
}

}  // namespace

std::vector<fuzz::OutputCheck> check_results(UOp sink, const Inputs& inputs, std::span<const Array> results,
                                             const CompileOptions& options) {
  std::vector<fuzz::OutputCheck> checks;
  {
    CheckMeter meter;
    checks = fuzz::check_run(sink, inputs, results, options, std::bind_front(&CheckMeter::tell, &meter));
  }
  for (size_t i = 0; i < checks.size(); ++i) print_check(shown_name(sink.arg_as<Names>()[i]), checks[i]);
  if (std::ranges::any_of(checks, [](const auto& check) { return status_of(check) == Status::Undecided; }))
    fmt::print(stderr, "note: under `--math exact` every element is judged\n");
  return checks;
}

Status status_of(const fuzz::OutputCheck& check) {
  return check.mismatch ? Status::Wrong : check.agrees() ? Status::Ok : Status::Undecided;
}

Json json_of(const fuzz::OutputCheck& check) {
  return Json::Object{{"agrees", check.agrees()},
                      {"error", check.error},
                      {"mismatch", check.mismatch ? Json(*check.mismatch) : Json()},
                      {"unjudged", check.unjudged}};
}

bool keeps_bound(std::span<const double> shares, std::span<const QuantizedProduct> products,
                 Json::Object& report) {
  for (size_t i = 0; i < products.size(); ++i) {
    if (shares[i] <= 1) continue;
    fmt::print("mismatch: the error of quantised product {}, a {}, is {:.3g} times its bound\n", i + 1,
               type_of(products[i].original), shares[i]);
  }
  const double worst = std::ranges::max(shares);
  if (worst <= 1)
    fmt::print("each quantised product keeps its bound (the worst error is {:.3g} of it)\n", worst);
  report.emplace_back("check", Json::Object{{"agrees", worst <= 1}, {"share_of_bound", worst}});
  return worst <= 1;
}

void print_drift(UOp unquantized, const Inputs& inputs, std::span<const Array> results) {
  const std::vector<Array> expected = evaluate(unquantized, inputs);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!is_float(results[i].dtype())) continue;
    fmt::print("quantising changes {} by {:.3g} of its greatest value\n",
               shown_name(unquantized.arg_as<Names>()[i]), compare(results[i], expected[i], 1).error);
  }
}

}  // namespace tenet::cli
