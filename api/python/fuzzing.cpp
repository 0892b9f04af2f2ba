// Campaigns and checks of back ends.

#include "api/python/toolkit.h"

namespace tenet::python {
namespace {

using Strings = std::vector<std::string>;

/// Gives the outputs, none to decline the program, or why it failed. Whatever it raises ends the campaign.
using Attempt = std::function<std::variant<Tensors, std::string>(const Program&, const NamedTensors&)>;

FuzzReport fuzz_function(const Attempt& attempt, FuzzOptions options) {
  std::stop_source source;
  std::exception_ptr raised;
  const Backend backend = [&](const Program& program) -> Runner {
    return [&, program](const NamedTensors& inputs) {
      std::variant<Tensors, std::string> outcome;
      try {
        outcome = attempt(program, inputs);
      } catch (const nb::python_error&) {
        raised = std::current_exception();
        source.request_stop();
      }
      if (const auto* complaint = std::get_if<std::string>(&outcome)) throw std::runtime_error(*complaint);
      return std::get<Tensors>(outcome);
    };
  };
  options.stop = source.get_token();
  try {
    const nb::gil_scoped_release release;
    return fuzz_onnx(backend, options);
  } catch (const Interrupted&) {
    std::rethrow_exception(raised);
  }
}

void bind_rule_fuzzing(nb::module_& module) {
  nb::class_<RuleFailure>(module, "RuleFailure")
      .def_ro("case", &RuleFailure::number)
      .def_ro("message", &RuleFailure::message)
      .def_ro("rules", &RuleFailure::rules)
      .def_ro("program", &RuleFailure::program);
  nb::class_<RuleFuzzReport>(module, "RuleFuzzReport", "True if some rule was judged, and none failed.")
      .def_ro("cases", &RuleFuzzReport::cases)
      .def_ro("verdicts", &RuleFuzzReport::verdicts)
      .def_ro("fired", &RuleFuzzReport::fired)
      .def_ro("judged", &RuleFuzzReport::judged)
      .def_ro("failures", &RuleFuzzReport::failures)
      .def("__bool__",
           [](const RuleFuzzReport& report) { return report.judged > 0 && report.failures.empty(); });
  module.def(
      "fuzz_rules",
      [](uint64_t seed, int64_t cases, std::optional<double> seconds, int jobs, bool named_ops) {
        return interruptibly([&](const std::stop_token& stop) {
          return fuzz_rules(
              {.seed = seed, .cases = cases, .seconds = seconds, .jobs = jobs, .named_ops = named_ops},
              nullptr, [&](const RuleFuzzReport& /*report*/) { return !stop.stop_requested(); });
        });
      },
      nb::kw_only(), "seed"_a = 0, "cases"_a = 1000, "seconds"_a = nb::none(), "jobs"_a = 0,
      "named_ops"_a = false, "Tests the prover and the rewriter on random rules, until either limit.");
  module.def(
      "replay_rules", [](const std::filesystem::path& path) { return replay_rules({path}); }, "path"_a,
      "Tests them on the rules in a file.", WithoutGil());
}

}  // namespace

void bind_fuzzing(nb::module_& module) {
  nb::class_<Failure>(module, "Failure")
      .def_ro("number", &Failure::number)
      .def_ro("message", &Failure::message)
      .def_prop_ro("kind", [](const Failure& failure) { return to_string(failure.kind); })
      .def_ro("blame", &Failure::blame)
      .def_ro("group", &Failure::group)
      .def_prop_ro("bug_report",
                   [](const Failure& failure) {
                     std::map<std::string, nb::bytes> files;
                     for (const auto& [name, bytes] : failure.bug_report)
                       files.emplace(name, nb::bytes(bytes.data(), bytes.size()));
                     return files;
                   })
      .def_ro("reproducer", &Failure::reproducer);
  nb::enum_<Programs>(module, "Programs")
      .value("primitives", Programs::Primitives)
      .value("models", Programs::Models)
      .value("control", Programs::Control);
  nb::class_<FuzzReport>(module, "FuzzReport")
      .def_ro("cases", &FuzzReport::cases)
      .def_ro("declined", &FuzzReport::declined)
      .def_ro("known", &FuzzReport::known)
      .def_ro("unjudged", &FuzzReport::unjudged)
      .def_ro("unjudged_elements", &FuzzReport::unjudged_elements)
      .def_ro("seconds", &FuzzReport::seconds)
      .def_ro("failures", &FuzzReport::failures);
  module.def(
      "fuzz",
      [](const std::variant<Options, Attempt>& subject, uint64_t seed, int64_t cases,
         std::optional<double> seconds, size_t most_failures, int devices, bool gradients,
         std::pair<int64_t, int64_t> shard, int jobs, double timeout, const std::string& command,
         std::optional<Programs> programs, bool optimizes, const Strings& operators,
         const Strings& skipped_operators, const Strings& types, std::optional<double> tolerance,
         const Strings& known_failures) {
        FuzzOptions options{.seed = seed,
                            .cases = cases,
                            .seconds = seconds,
                            .most_failures = most_failures,
                            .devices = devices,
                            .gradients = gradients,
                            .shard = {shard.first, shard.second},
                            .jobs = jobs,
                            .timeout = timeout,
                            .command = command,
                            .optimizes = optimizes,
                            .operators = operators,
                            .skipped_operators = skipped_operators,
                            .types = types,
                            .tolerance = tolerance,
                            .known_failures = known_failures};
        options.programs = programs;
        if (const auto* attempt = std::get_if<Attempt>(&subject)) return fuzz_function(*attempt, options);
        options.subject = std::get<Options>(subject);
        return interruptibly([&](std::stop_token stop) {
          options.stop = std::move(stop);
          return api::fuzz(options);
        });
      },
      "subject"_a, "seed"_a, "cases"_a, "seconds"_a.none(), "most_failures"_a, "devices"_a, "gradients"_a,
      "shard"_a, "jobs"_a, "timeout"_a, "command"_a, "programs"_a.none(), "optimizes"_a, "operators"_a,
      "skipped_operators"_a, "types"_a, "tolerance"_a.none(), "known_failures"_a);
  module.def(
      "replay",
      [](const std::filesystem::path& path, const Options& options) { return replay(path, {options}); },
      WithoutGil());
  nb::class_<CheckResult>(module, "CheckResult", "True if the check passed.")
      .def_ro("name", &CheckResult::name)
      .def_ro("failure", &CheckResult::failure)
      .def("__bool__", [](const CheckResult& result) { return !result.failure; });
  module.def("check_conformance", check_conformance, "options"_a, "Runs the conformance suite.",
             WithoutGil());
  module.def("check_examples", check_examples, "options"_a, "Holds the examples against the evaluator.",
             WithoutGil());
  bind_rule_fuzzing(module);
}

}  // namespace tenet::python
