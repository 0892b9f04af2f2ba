#include "api/cli/check.h"

#include <algorithm>

#include "api/cli/backends.h"
#include "api/cli/fuzz.h"
#include "api/cli/prove.h"
#include "backends/backend.h"
#include "fuzz/conformance.h"
#include "fuzz/triage/reproducer.h"

namespace tenet {

/// examples/*.tenet
std::span<const EmbeddedFile> example_programs();

namespace cli {
namespace {

constexpr int64_t kCasesPerMode = 50;

/// Some named checks of one back end.
class Checks {
 public:
  Checks(const fuzz::Subject& subject, Json::List& entries)
      : backend_(subject.compile.backend), is_simulated_(is_simulated(subject.compile)), entries_(entries) {}

  void note(std::string_view name, const std::optional<fuzz::Fault>& fault) {
    if (fault) fmt::print("{}: {}\n", name, fault->message);
    ++count_;
    passed_ += fault ? 0 : 1;
    entries_.emplace_back(Json::Object{{"name", name},
                                       {"backend", backend_},
                                       {"simulated", is_simulated_},
                                       {"failure", fault ? Json(fault->message) : Json()}});
  }

  Status finish(std::string_view claim) const {
    fmt::print("{}{}: {} of {} {}\n", backend_, is_simulated_ ? " (simulated)" : "", passed_, count_, claim);
    return passed_ == count_ ? Status::Ok : Status::Wrong;
  }

 private:
  std::string backend_;
  bool is_simulated_;
  Json::List& entries_;
  int count_ = 0;
  int passed_ = 0;
};

Status run_examples(fuzz::Subject subject, Json::List& entries) {
  Checks checks(subject, entries);
  for (const EmbeddedFile& example : example_programs()) {
    Graph graph;
    const fuzz::Case sample =
        fuzz::read_reproducer(graph, {std::string(example.path), std::string(example.text)}, subject);
    checks.note(example.path, fuzz::Trials(subject).run_safely(sample, subject.timeout));
  }
  return checks.finish("examples agree with the evaluator");
}

Status run_conformance(const fuzz::Subject& subject, Json::List& entries) {
  Checks checks(subject, entries);
  for (const std::string& check : fuzz::conformance_checks())
    checks.note(check, fuzz::check_conformance(check, subject));
  return checks.finish("conformance checks pass");
}

}  // namespace

Status check_installation(const CheckOptions& options) {
  const ProofSummary proofs = prove_shipped_rules(options.no_cache);
  fmt::print("{}\n", proofs.text);
  std::fflush(stdout);

  Status status = proofs.status;
  Json::List campaigns;
  Json::List conformance;
  Json::List examples;
  const std::shared_ptr<const Registry> registry = registry_from_environment();
  const std::vector<std::string> real = registry->available();
  std::vector<std::string> backends = real;
  for (const std::string& backend : registry->available({.simulate = true})) {
    if (std::ranges::count(real, backend) == 0) backends.push_back(backend);
  }
  for (const std::string& backend : backends) {
    if (backend == kEvaluator) continue;  // it would be compared with itself
    const GpuChoice gpu{.simulate = std::ranges::count(real, backend) == 0};
    const auto subject_for = [&](MathMode math) {
      return fuzz::Subject{{.backend = backend, .math = math, .registry = registry, .gpu = gpu}};
    };
    for (const MathMode math : {MathMode::Exact, MathMode::Default}) {
      const FuzzResult result = run_and_print({.cases = kCasesPerMode, .subject = subject_for(math)});
      if (result.report.was_interrupted)
        throw Refusal(worst(status, status_of(result.report)), "the check was interrupted");
      status = worst(status, status_of(result.report));
      campaigns.emplace_back(json_of(result));
    }
    status = worst(status, run_conformance(subject_for(MathMode::Exact), conformance));
    status = worst(status, run_examples(subject_for(MathMode::Exact), examples));
  }
  fmt::print("{}\n", status == Status::Ok ? "all checks passed" : "some checks did not pass");
  write_report(options.report,
               {{"ok", status == Status::Ok},
                {"proofs", Json::Object{{"ok", proofs.status == Status::Ok}, {"summary", proofs.text}}},
                {"fuzz", std::move(campaigns)},
                {"conformance", std::move(conformance)},
                {"examples", std::move(examples)}});
  return status;
}

}  // namespace cli
}  // namespace tenet
