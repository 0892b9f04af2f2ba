// Programs and models, and the results of describing, validating, checking, timing and comparing them.

#include "api/python/toolkit.h"

namespace tenet::python {
namespace {

using Names = std::vector<std::string>;

Names names_of(const std::vector<Port>& ports) {
  Names names;
  for (const Port& port : ports) names.push_back(port.name);
  return names;
}

void bind_program(nb::module_& module) {
  nb::class_<Program>(module, "Program",
                      "A tensor program, as a .tenet file holds one. `load` and `run` take it.")
      .def_static(
          "parse", [](const std::string& text) { return Program::parse(text); }, "text"_a)
      .def_static(
          "load", [](const std::filesystem::path& path) { return Program::load(path); }, "path"_a)
      .def_prop_ro("inputs", [](const Program& program) { return names_of(program.inputs()); })
      .def_prop_ro("outputs", [](const Program& program) { return names_of(program.outputs()); })
      .def("__str__", &Program::text)
      .def("to_onnx",
           [](const Program& program) {
             const std::string bytes = program.to_onnx();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def(
          "rewritten",
          [](const Program& program, const RulesLike& rules, const std::string& math) {
            return program.rewritten(rules_from(rules), math_named(math));
          },
          "rules"_a, "math"_a = "default", "Proves the rules, and applies them until none matches.",
          WithoutGil())
      .def("with_gradients", &Program::with_gradients, "of"_a = "", "by"_a = Names(), WithoutGil());
}

void bind_info(nb::module_& module) {
  nb::class_<DeclaredPort>(module, "DeclaredPort")
      .def_ro("name", &DeclaredPort::name)
      .def_ro("dtype", &DeclaredPort::dtype)
      .def_ro("shape", &DeclaredPort::shape)
      .def_ro("is_optional", &DeclaredPort::is_optional);
  nb::class_<Bounds>(module, "Bounds").def_ro("least", &Bounds::least).def_ro("greatest", &Bounds::greatest);
  nb::class_<ModelInfo>(module, "ModelInfo", "It prints as `tenet info` does.")
      .def_ro("opset", &ModelInfo::opset)
      .def_ro("inputs", &ModelInfo::inputs)
      .def_ro("outputs", &ModelInfo::outputs)
      .def_ro("dims", &ModelInfo::dims)
      .def_ro("sizes", &ModelInfo::sizes)
      .def_ro("operators", &ModelInfo::operators)
      .def_ro("weight_tensors", &ModelInfo::weight_tensors)
      .def_ro("weight_elements", &ModelInfo::weight_elements)
      .def_ro("weight_bytes", &ModelInfo::weight_bytes)
      .def_ro("unsupported", &ModelInfo::unsupported)
      .def_ro("import_error", &ModelInfo::import_error)
      .def("__repr__", [](const ModelInfo& info) { return info.text; });
  module.def(
      "info",
      [](const std::filesystem::path& path, const SizeValues& dims) { return model_info(path, dims); },
      "path"_a, "dims"_a = SizeValues(), "Describes a model's file, even one that Tenet cannot run.",
      WithoutGil());
}

void bind_compilation(nb::module_& module) {
  nb::class_<Validation::Tally>(module, "Tally")
      .def_ro("proved", &Validation::Tally::proved)
      .def_ro("unknown", &Validation::Tally::unknown)
      .def_ro("refuted", &Validation::Tally::refuted);
  nb::class_<Validation::Finding>(module, "Finding", "An obligation that was not proved.")
      .def_ro("kind", &Validation::Finding::kind)
      .def_ro("verdict", &Validation::Finding::verdict)
      .def_ro("subject", &Validation::Finding::subject)
      .def_ro("detail", &Validation::Finding::detail);
  nb::class_<Validation>(module, "Validation", "True if every step of the compilation was proved.")
      .def_prop_ro("verdict", &Validation::verdict)
      .def_ro("total", &Validation::total)
      .def_ro("kinds", &Validation::kinds)
      .def_ro("findings", &Validation::findings)
      .def_ro("seconds", &Validation::seconds)
      .def("__bool__", [](const Validation& validation) { return validation.verdict() == Verdict::Proved; });
  nb::class_<ModelNode>(module, "ModelNode").def_ro("name", &ModelNode::name).def_ro("op", &ModelNode::op);
  nb::class_<KernelNodes>(module, "KernelNodes")
      .def_ro("name", &KernelNodes::name)
      .def_ro("nodes", &KernelNodes::nodes);
  nb::class_<FusionDecision>(module, "FusionDecision")
      .def_ro("fusion_class", &FusionDecision::fusion_class)
      .def_ro("happened", &FusionDecision::happened)
      .def_ro("subject", &FusionDecision::subject)
      .def_ro("reason", &FusionDecision::reason)
      .def_ro("count", &FusionDecision::count)
      .def_ro("nodes", &FusionDecision::nodes);
  nb::class_<StandaloneC>(module, "StandaloneC")
      .def_ro("header", &StandaloneC::header)
      .def_ro("source", &StandaloneC::source)
      .def_ro("validation", &StandaloneC::validation);
}

void bind_runs(nb::module_& module) {
  nb::class_<Agreement>(module, "Agreement",
                        "True if every element was judged, and agrees with the evaluator.")
      .def_ro("has_evaluators_bits", &Agreement::has_evaluators_bits)
      .def_ro("error", &Agreement::error)
      .def_ro("mismatch", &Agreement::mismatch)
      .def_ro("unjudged", &Agreement::unjudged)
      .def("__bool__", &Agreement::agrees);
  nb::class_<Output>(module, "Output")
      .def_ro("name", &Output::name)
      .def_ro("value", &Output::value)
      .def_ro("check", &Output::check)
      .def_ro("drift", &Output::drift);
  nb::class_<ProductAudit>(module, "ProductAudit")
      .def_ro("type", &ProductAudit::type)
      .def_ro("share_of_bound", &ProductAudit::share_of_bound);
  nb::class_<RunReport>(module, "RunReport", "True if all that was asked for was shown to hold.")
      .def_ro("validation", &RunReport::validation)
      .def_ro("outputs", &RunReport::outputs)
      .def_ro("products", &RunReport::products)
      .def("__bool__", &RunReport::holds);
  nb::class_<KernelProfile::Counts>(module, "SimulatorCounts")
      .def_ro("warp_instructions", &KernelProfile::Counts::warp_instructions)
      .def_ro("global_bytes", &KernelProfile::Counts::global_bytes)
      .def_ro("global_transactions", &KernelProfile::Counts::global_transactions)
      .def_ro("shared_accesses", &KernelProfile::Counts::shared_accesses)
      .def_ro("bank_conflicts", &KernelProfile::Counts::bank_conflicts);
  nb::class_<KernelProfile>(module, "KernelProfile")
      .def_ro("name", &KernelProfile::name)
      .def_ro("calls", &KernelProfile::calls)
      .def_ro("seconds", &KernelProfile::seconds)
      .def_ro("operations", &KernelProfile::operations)
      .def_ro("bytes", &KernelProfile::bytes)
      .def_ro("counts", &KernelProfile::counts)
      .def_ro("least_seconds", &KernelProfile::least_seconds)
      .def_ro("nodes", &KernelProfile::nodes);
  nb::class_<Timing>(module, "Timing", "All times are in seconds.")
      .def_ro("load", &Timing::load)
      .def_ro("compile", &Timing::compile)
      .def_ro("first_run", &Timing::first_run)
      .def_ro("runs", &Timing::runs)
      .def_ro("median", &Timing::median)
      .def_ro("device_median", &Timing::device_median)
      .def_ro("kernels", &Timing::kernels);
}

void bind_bound_model(nb::module_& module) {
  nb::class_<Gradients>(module, "Gradients", "Further outputs, NAME.grad, as `--grad` or `--vjp` adds them.")
      .def(nb::init<std::string, Names, bool>(), "of"_a = "", "by"_a = Names(), "takes_cotangents"_a = false);
  nb::class_<BoundModel>(module, "BoundModel", "What `bind` gives: a model with its inputs and its options.")
      .def_prop_ro("outputs", &BoundModel::outputs)
      .def_prop_ro("quantized_products", &BoundModel::quantized_products)
      .def("program", &BoundModel::program, WithoutGil())
      .def("emit", &BoundModel::emit, "stage"_a, WithoutGil())
      .def("fusions", &BoundModel::fusions, WithoutGil())
      .def("kernels", &BoundModel::kernels, WithoutGil())
      .def("validate", &BoundModel::validate, WithoutGil())
      .def("to_c", &BoundModel::to_c, "name"_a, "validate"_a = false, WithoutGil())
      .def(
          "run",
          [](const BoundModel& model, bool validate, bool check) { return run(model, {validate, check}); },
          nb::kw_only(), "validate"_a = false, "check"_a = false, WithoutGil())
      .def(
          "bench",
          [](const BoundModel& model, double seconds, int runs, bool profile) {
            return bench(model, {seconds, runs, profile});
          },
          nb::kw_only(), "seconds"_a = 1.0, "runs"_a = 0, "profile"_a = false, WithoutGil());
  module.def(
      "bind",
      [](const SourceLike& source, const NamedTensors& inputs, const Options& options, const DimsLike& dims,
         bool quantize, std::optional<uint64_t> seed, const std::optional<Gradients>& gradients,
         const std::string& use) {
        const auto chosen = static_cast<Binding::Use>(choice_named(use, "use", {"run", "compile", "export"}));
        return BoundModel::load(source_from(source), {inputs, {}, seed, gradients, chosen}, options,
                                {dims_from(dims), quantize});
      },
      "source"_a, "inputs"_a, "options"_a, "dims"_a, "quantize"_a, "seed"_a.none(), "gradients"_a.none(),
      "use"_a, WithoutGil());
}

void bind_equiv(nb::module_& module) {
  nb::class_<Difference::Element>(module, "DifferingElement")
      .def_ro("index", &Difference::Element::index)
      .def_ro("first", &Difference::Element::first)
      .def_ro("second", &Difference::Element::second);
  nb::class_<Difference>(module, "Difference",
                         "Inputs on which the second program stops, or an output differs.")
      .def_ro("inputs", &Difference::inputs)
      .def_ro("only", &Difference::only)
      .def_ro("error", &Difference::error)
      .def_ro("output", &Difference::output)
      .def_ro("element", &Difference::element);
  nb::class_<Equivalence::Rounding>(module, "Rounding",
                                    "How far folded constants are from their exact values.")
      .def_ro("limit", &Equivalence::Rounding::limit)
      .def_ro("largest", &Equivalence::Rounding::largest);
  nb::class_<Equivalence::Parting>(module, "Parting", "The first node of each model that has no counterpart.")
      .def_ro("first", &Equivalence::Parting::first)
      .def_ro("second", &Equivalence::Parting::second);
  nb::class_<Equivalence::OutputVerdict>(module, "OutputVerdict")
      .def_ro("name", &Equivalence::OutputVerdict::name)
      .def_ro("verdict", &Equivalence::OutputVerdict::verdict)
      .def_ro("detail", &Equivalence::OutputVerdict::detail)
      .def_ro("rounding", &Equivalence::OutputVerdict::rounding)
      .def_ro("parting", &Equivalence::OutputVerdict::parting)
      .def_ro("largest_difference", &Equivalence::OutputVerdict::largest_difference);
  nb::class_<Equivalence>(module, "Equivalence", "True if every output was proved.")
      .def_ro("verdict", &Equivalence::verdict)
      .def_ro("outputs", &Equivalence::outputs)
      .def_ro("difference", &Equivalence::difference)
      .def_ro("scripts", &Equivalence::scripts)
      .def_ro("unknown_operators", &Equivalence::unknown_operators)
      .def("__bool__", [](const Equivalence& found) { return found.verdict == Verdict::Proved; });
  module.def(
      "equiv",
      [](const SourceLike& first, const SourceLike& second, const DimsLike& dims, const std::string& math,
         double timeout, bool smt_lib, const NamedTensors& inputs) {
        return equiv(source_from(first), source_from(second),
                     {dims_from(dims), math_named(math), timeout, smt_lib, inputs});
      },
      WithoutGil());
}

void bind_optimize(nb::module_& module) {
  nb::class_<Optimization>(module, "Optimization", "What `optimize` did.")
      .def_ro("nodes_before", &Optimization::nodes_before)
      .def_ro("nodes_after", &Optimization::nodes_after)
      .def_ro("operators_before", &Optimization::operators_before)
      .def_ro("operators_after", &Optimization::operators_after)
      .def_ro("folded", &Optimization::folded)
      .def_ro("repeated", &Optimization::repeated)
      .def_ro("rules", &Optimization::rules)
      .def_ro("fast_rules", &Optimization::fast_rules)
      .def_ro("fast_saving", &Optimization::fast_saving)
      .def_prop_ro("check", [](const Optimization& done) { return to_string(done.check); })
      .def_ro("check_error", &Optimization::check_error)
      .def_ro("check_detail", &Optimization::check_detail)
      .def_prop_ro("model",
                   [](const Optimization& done) { return nb::bytes(done.model.data(), done.model.size()); })
      .def("__str__", [](const Optimization& done) { return done.text; });
  module.def(
      "optimize",
      [](const SourceLike& source, const std::string& output, const std::string& math,
         const std::optional<RulesLike>& rules, const std::vector<std::string>& disable, const DimsLike& dims,
         bool check) {
        const std::optional<Rules> own = rules ? std::optional(rules_from(*rules)) : std::nullopt;
        return optimize(source_from(source), output,
                        {math_named(math), own, disable, dims_from(dims), check});
      },
      "source"_a, "output"_a, "math"_a, "rules"_a.none(), "disable"_a, "dims"_a, "check"_a, WithoutGil());
}

}  // namespace

Source source_from(const SourceLike& source) {
  if (const auto* program = std::get_if<Program>(&source)) return *program;
  if (const auto* bytes = std::get_if<nb::bytes>(&source)) return OnnxBytes{{bytes->c_str(), bytes->size()}};
  return std::get<std::filesystem::path>(source).string();
}

Dims dims_from(const DimsLike& dims) {
  Dims all;
  for (const auto& [name, dim] : dims) {
    if (const auto* bounds = std::get_if<1>(&dim)) {
      all.emplace(name, Bounds{bounds->first, bounds->second});
    } else {
      all.emplace(name, std::get<int64_t>(dim));
    }
  }
  return all;
}

void bind_models(nb::module_& module) {
  bind_program(module);
  nb::class_<Model>(module, "Model")
      .def_static(
          "load",
          [](const SourceLike& source, const Options& options, const DimsLike& dims, bool quantize) {
            return Model::load(source_from(source), options, {dims_from(dims), quantize});
          },
          WithoutGil())
      .def_prop_ro("inputs", &Model::inputs)
      .def_prop_ro("outputs", &Model::outputs)
      .def_prop_ro("compilations", &Model::compilations)
      .def("run", &Model::run, WithoutGil());
  bind_info(module);
  bind_compilation(module);
  bind_runs(module);
  bind_bound_model(module);
  bind_equiv(module);
  bind_optimize(module);
}

}  // namespace tenet::python
