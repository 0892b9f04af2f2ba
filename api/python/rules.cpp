// Proving and simplifying. The package wraps the results in classes of its own.

#include "api/python/toolkit.h"

namespace tenet::python {
namespace {

using Names = std::vector<std::string>;

ProverOptions prover_options(double timeout, bool cache, unsigned jobs, std::stop_token stop) {
  return {timeout, cache ? ProverOptions().cache_directory : "", std::move(stop), jobs};
}

}  // namespace

Rules rules_from(const RulesLike& rules) {
  const auto* text = std::get_if<std::string>(&rules);
  if (text == nullptr) return Rules::load(std::get<std::filesystem::path>(rules));
  return text->find("=>") != std::string::npos ? Rules::parse(*text) : Rules::load(*text);
}

void bind_rules(nb::module_& module) {
  nb::class_<Lint>(module, "Lint").def_ro("message", &Lint::message);
  nb::class_<Proof>(module, "Proof")
      .def_ro("rule", &Proof::rule)
      .def_ro("verdict", &Proof::verdict)
      .def_ro("counterexample", &Proof::counterexample)
      .def_ro("text", &Proof::text)
      .def_ro("scope", &Proof::scope)
      .def_ro("warnings", &Proof::warnings);
  nb::class_<Inference>(module, "Inference")
      .def_ro("proof", &Inference::proof)
      .def_ro("guard", &Inference::guard)
      .def_ro("licences", &Inference::licences);
  nb::class_<Rules>(module, "Rules")
      .def_static("read", rules_from)
      .def_static("load_all", nb::overload_cast<const Names&, const Names&>(Rules::load_all), WithoutGil())
      .def_static("load_isle", Rules::load_isle, WithoutGil())
      .def_static("shipped", Rules::shipped)
      .def("select",
           [](const Rules& rules, const std::vector<std::string>& globs, std::pair<int64_t, int64_t> shard) {
             return rules.select(globs, {shard.first, shard.second});
           })
      .def("prove",
           [](const Rules& rules, double timeout, bool cache, unsigned jobs, const std::string& smt_lib,
              bool recheck) {
             return interruptibly([&](std::stop_token stop) {
               ProverOptions options = prover_options(timeout, cache, jobs, std::move(stop));
               options.smt_lib = smt_lib;
               options.recheck = recheck;
               return rules.prove(options);
             });
           })
      .def("infer", [](const Rules& rules, double timeout, bool cache, unsigned jobs) {
        return interruptibly([&](std::stop_token stop) {
          return rules.infer(prover_options(timeout, cache, jobs, std::move(stop)));
        });
      });
  nb::class_<Rewrite>(module, "Rewrite")
      .def_ro("rule", &Rewrite::rule)
      .def_ro("before", &Rewrite::before)
      .def_ro("after", &Rewrite::after);
  nb::class_<RuleProfile>(module, "RuleProfile")
      .def_ro("rule", &RuleProfile::rule)
      .def_ro("attempts", &RuleProfile::attempts)
      .def_ro("firings", &RuleProfile::firings)
      .def_ro("seconds", &RuleProfile::seconds);
  nb::class_<Simplified>(module, "Simplified")
      .def_ro("result", &Simplified::result)
      .def_ro("steps", &Simplified::steps)
      .def_ro("profile", &Simplified::profile);
  module.def(
      "simplify",
      [](const std::string& expression, const std::vector<std::string>& variables,
         const std::optional<Rules>& rules, const std::string& math, bool lower,
         const std::vector<std::string>& disabled_rules, bool profile) {
        return simplify(expression,
                        {variables, rules, math_named(math), lower, disabled_rules, true, profile});
      },
      "expression"_a, "variables"_a, "rules"_a.none(), "math"_a, "lower"_a, "disabled_rules"_a, "profile"_a,
      WithoutGil());
}

}  // namespace tenet::python
