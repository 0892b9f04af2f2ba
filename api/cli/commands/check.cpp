#include <algorithm>

#include "api/cli/commands/fuzz.h"

namespace tenet::cli {
namespace {

constexpr int64_t kCasesPerMode = 50;

/// Prints the failures and the count, and adds each result to `entries`.
Status print_results(const std::vector<CheckResult>& results, const Options& options, std::string_view claim,
                     Json::array_t& entries) {
  size_t passed = 0;
  for (const auto& [name, failure] : results) {
    if (failure) fmt::print("{}: {}\n", name, *failure);
    passed += failure ? 0 : 1;
    entries.push_back({{"name", name},
                       {"backend", options.backend},
                       {"simulated", options.simulate},
                       {"failure", or_null(failure)}});
  }
  fmt::print("{}{}: {} of {} {}\n", options.backend, options.simulate ? " (simulated)" : "", passed,
             results.size(), claim);
  return passed == results.size() ? Status::Ok : Status::Wrong;
}

/// Each back end that can run here, on the simulator if it must. The evaluator would be compared with itself.
std::vector<Options> checked_backends() {
  std::vector<Options> all;
  for (const bool simulate : {false, true}) {
    for (const std::string& backend : available_backends(simulate)) {
      if (backend != "eval" && std::ranges::count(all, backend, &Options::backend) == 0)
        all.push_back({.backend = backend, .math = Math::Exact, .simulate = simulate});
    }
  }
  return all;
}

}  // namespace

Status check_installation(const CheckFlags& flags) {
  ProverOptions prover = flags.prover;
  prover.on_proof = [](const Proof& proof) {
    if (proof.verdict > Verdict::Bounded) fmt::print("{}", proof.text);
    std::fflush(stdout);
  };
  const std::vector<Proof> proofs = Rules::shipped().prove(prover);
  fmt::print("{}\n", summary_of(proofs));
  std::fflush(stdout);

  Status status = status_of(proofs);
  Json::array_t campaigns;
  Json::array_t conformance;
  Json::array_t examples;
  for (const Options& options : checked_backends()) {
    for (const Math math : {Math::Exact, Math::Default}) {
      FuzzFlags brief;
      brief.campaign.subject = options;
      brief.campaign.subject.math = math;
      brief.campaign.cases = kCasesPerMode;
      const FuzzResult result = run_and_print(brief);
      status = worst(status, status_of(result.report));
      if (result.report.was_interrupted) {
        fmt::print(stderr, "error: the check was interrupted\n");
        return status;
      }
      campaigns.emplace_back(json_of(result));
    }
    status = worst(
        status, print_results(check_conformance(options), options, "conformance checks pass", conformance));
    status = worst(status, print_results(check_examples(options), options,
                                         "examples agree with the evaluator", examples));
  }
  fmt::print("{}\n", status == Status::Ok ? "all checks passed" : "some checks did not pass");
  write_report(flags.report,
               {{"ok", status == Status::Ok},
                {"proofs", {{"ok", status_of(proofs) == Status::Ok}, {"summary", summary_of(proofs)}}},
                {"fuzz", campaigns},
                {"conformance", conformance},
                {"examples", examples}});
  return status;
}

}  // namespace tenet::cli
