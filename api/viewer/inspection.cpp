#include "api/viewer/inspection.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "api/library/tensors/lazy.h"
#include "api/library/toolkit/bound_model.h"
#include "backends/driver/program.h"
#include "front/onnx/external_files.h"
#include "fuzz/campaign/worker.h"
#include "ir/text/text.h"
#include "rules/import/importer.h"

namespace tenet::viewer {
namespace {

using cli::Json;
using cli::list_of;

Json bounded(const SizeVar& variable) {
  return {{"name", variable.name}, {"least", variable.least}, {"greatest", variable.greatest}};
}

Json spec_json(const ProgramSpec& program) {
  const auto size = [&](const Formula& formula) {
    return formula.is_fixed() ? Json(formula.at({})) : Json(formula.text(program.variables));
  };
  Json core_id;
  if (program.core_id) {
    const auto& var = program.core_id.arg_as<VarArg>();
    core_id = bounded({var.name, var.min.value_or(0), var.max.value_or(0)});
  }
  return {{"name", program.name},
          {"device", program.device},
          {"launch", format_as(program.kind)},
          {"variables", list_of(program.variables, bounded)},
          {"core_id", core_id},
          {"global_size", list_of(program.global_size, size)},
          {"local_size", list_of(program.local_size, size)},
          {"reads", program.reads},
          {"writes", program.writes},
          {"scratch_bytes", program.scratch_bytes},
          {"shared_bytes", program.shared_bytes},
          {"operations", program.operations},
          {"bytes", program.bytes},
          {"actions", list_of(program.actions, [](const Action& action) { return format_as(action); })},
          {"binary_bytes", Json()},
          {"linear", print_program(program.linear)},
          {"source", program.source}};
}

}  // namespace

std::vector<std::string> stage_names(bool graphs_only) {
  return graphs_only ? graph_stages() : emit_stages();
}

std::string emit_specs(const api::BoundModel& model, Json& report) {
  return with_state(model, [&](api::BoundState& state) {
    const std::vector<ProgramSpec> programs = get_programs(state.whole(), state.compile);
    report["programs"] = list_of(programs, spec_json);
    std::string text;
    for (const ProgramSpec& program : programs) text += (text.empty() ? "" : "\n") + describe(program);
    return text;
  });
}

std::string explain_fusions(const std::vector<api::FusionDecision>& decisions) {
  std::string text;
  for (const FusionClass& known : fusion_classes()) {
    std::string notes;
    for (const auto& [fusion_class, happened, subject, reason, count, nodes] : decisions) {
      if (fusion_class != known.name) continue;
      notes += fmt::format("  {:<4}{}{}: {}{}\n", happened ? "yes" : "no", subject,
                           count > 1 ? fmt::format(" ({} times)", count) : "", reason,
                           describe_nodes("; for ", nodes));
    }
    if (notes.empty())
      notes = known.is_pending() ? "  it has no rule yet\n" : "  nothing here calls for it\n";
    text += fmt::format("{}: {}\n{}", known.name, known.summary, notes);
  }
  return text;
}

std::string explain_kernels(const std::vector<api::KernelNodes>& kernels) {
  if (std::ranges::all_of(kernels, [](const api::KernelNodes& kernel) { return kernel.nodes.empty(); }))
    return "";
  std::string text = "kernels: the model's nodes that each computes\n";
  for (const auto& [name, nodes] : kernels)
    text += fmt::format("  {}{}\n", name, describe_nodes(": ", nodes));
  return text;
}

std::string describe_nodes(std::string_view prefix, const std::vector<api::ModelNode>& nodes) {
  std::vector<Origin> origins;
  origins.reserve(nodes.size());
  for (const auto& [name, op] : nodes) origins.push_back({name, op});
  return nodes.empty() ? "" : std::string(prefix) + summary_of(origins);
}

std::string first_values(const api::Tensor& x) {
  constexpr int64_t kShown = 8;
  const Array array = elements_of(x);
  std::vector<Scalar> values;
  for (int64_t i = 0; i < std::min(array.size(), kShown); ++i) values.push_back(array.at(i));
  return fmt::format("[{}{}]", fmt::join(values, ", "), array.size() > kShown ? ", ..." : "");
}

std::vector<std::string> external_files(const std::string& path) { return onnx::external_files(path); }

std::vector<std::string> used_files(const std::string& path) {
  try {
    return tenet::used_files(path);
  } catch (const tenet::InputError&) {
    return {};
  }
}

std::vector<std::string> isle_files(const std::string& folder) { return isle_files_in(folder); }

bool serves_as_worker(std::string_view argument) { return fuzz::serves_as_worker(argument); }

}  // namespace tenet::viewer
