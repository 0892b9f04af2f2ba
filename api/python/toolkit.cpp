// Proofs, models and campaigns. The package wraps their results in classes of its own.

#include <future>

#include "api/python/arguments.h"

namespace tenet::python {
namespace {

/// Runs `work` on another thread, without the GIL. Ctrl-C asks it to stop, and raises once it has.
auto interruptibly(const auto& work) {
  std::stop_source source;
  auto result = std::async(std::launch::async, work, source.get_token());
  const auto is_done = [&] {
    const nb::gil_scoped_release release;
    return result.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  };
  while (!is_done()) {
    if (PyErr_CheckSignals() == 0) continue;
    source.request_stop();
    while (!is_done()) {
    }
    throw nb::python_error();
  }
  return result.get();
}

void bind_rules(nb::module_& module) {
  nb::class_<Proof>(module, "Proof")
      .def_ro("rule", &Proof::rule)
      .def_prop_ro("verdict", [](const Proof& proof) { return static_cast<int>(proof.verdict); })
      .def_ro("counterexample", &Proof::counterexample)
      .def_ro("text", &Proof::text);
  nb::class_<Inference>(module, "Inference")
      .def_ro("proof", &Inference::proof)
      .def_ro("guard", &Inference::guard)
      .def_ro("licences", &Inference::licences);
  nb::class_<Rules>(module, "Rules")
      .def_static("parse", [](const std::string& text) { return Rules::parse(text); })
      .def_static("load", Rules::load)
      .def_static("shipped", Rules::shipped)
      .def("prove",
           [](const Rules& rules, double timeout, const std::string& cache) {
             return interruptibly(
                 [&](std::stop_token stop) { return rules.prove({timeout, cache, std::move(stop)}); });
           })
      .def("infer", [](const Rules& rules, double timeout, const std::string& cache) {
        return interruptibly(
            [&](std::stop_token stop) { return rules.infer({timeout, cache, std::move(stop)}); });
      });
  nb::class_<Rewrite>(module, "Rewrite")
      .def_ro("rule", &Rewrite::rule)
      .def_ro("before", &Rewrite::before)
      .def_ro("after", &Rewrite::after);
  module.def(
      "simplify",
      [](const std::string& expression, const std::vector<std::string>& variables,
         const std::optional<Rules>& rules, const Options& options, bool lower) {
        Simplified simplified = simplify(expression, {variables, rules, options.math, lower});
        return std::pair(std::move(simplified.result), std::move(simplified.steps));
      },
      "expression"_a, "variables"_a, "rules"_a.none(), "options"_a, "lower"_a, WithoutGil());
}

void bind_models(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("load", Model::load, WithoutGil())
      .def_static("decode",
                  [](const nb::bytes& bytes, const Options& options) {
                    const std::string_view view(bytes.c_str(), bytes.size());
                    const nb::gil_scoped_release release;
                    return Model::decode(view, options);
                  })
      .def_prop_ro("inputs", &Model::inputs)
      .def_prop_ro("outputs", &Model::outputs)
      .def("run", &Model::run, WithoutGil());
  nb::class_<Program>(module, "Program")
      .def_prop_ro("outputs",
                   [](const Program& program) {
                     std::vector<std::string> names;
                     for (const Port& port : program.outputs()) names.push_back(port.name);
                     return names;
                   })
      .def("to_onnx", [](const Program& program) {
        const std::string bytes = program.to_onnx();
        return nb::bytes(bytes.data(), bytes.size());
      });
}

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

void bind_fuzzing(nb::module_& module) {
  nb::class_<Failure>(module, "Failure")
      .def_ro("number", &Failure::number)
      .def_ro("message", &Failure::message)
      .def_ro("reproducer", &Failure::reproducer);
  nb::class_<FuzzReport>(module, "FuzzReport")
      .def_ro("cases", &FuzzReport::cases)
      .def_ro("declined", &FuzzReport::declined)
      .def_ro("unjudged", &FuzzReport::unjudged)
      .def_ro("unjudged_elements", &FuzzReport::unjudged_elements)
      .def_ro("seconds", &FuzzReport::seconds)
      .def_ro("failures", &FuzzReport::failures);
  module.def(
      "fuzz",
      [](const std::variant<Options, Attempt>& subject, uint64_t seed, int64_t cases,
         std::optional<double> seconds, size_t most_failures) {
        FuzzOptions options{.seed = seed, .cases = cases, .seconds = seconds, .most_failures = most_failures};
        if (const auto* attempt = std::get_if<Attempt>(&subject)) return fuzz_function(*attempt, options);
        options.subject = std::get<Options>(subject);
        return interruptibly([&](std::stop_token stop) {
          options.stop = std::move(stop);
          return api::fuzz(options);
        });
      },
      "subject"_a, "seed"_a, "cases"_a, "seconds"_a.none(), "most_failures"_a);
}

}  // namespace

void bind_toolkit(nb::module_& module) {
  bind_rules(module);
  bind_models(module);
  bind_fuzzing(module);
}

}  // namespace tenet::python
