#include <fmt/ranges.h>

#include <algorithm>

#include "api/library/access.h"
#include "front/models/names.h"
#include "front/models/summary.h"
#include "support/file_bytes.h"

namespace tenet::api {
namespace {

/// Old models list every weight as an input with a default, which would bury the real ones.
constexpr int kMostOptionalShown = 8;

std::string section(std::string_view title, const Names& lines) {
  return lines.empty() ? "" : fmt::format("{}:\n  {}\n", title, fmt::join(lines, "\n  "));
}

Names input_lines(const ModelSummary& summary) {
  const auto optional = std::ranges::count(summary.inputs, true, &InputSpec::optional);
  Names lines;
  for (const InputSpec& input : summary.inputs) {
    if (!input.optional || optional <= kMostOptionalShown)
      lines.push_back(fmt::format("{}{}", input, input.optional ? " (optional)" : ""));
  }
  if (optional > kMostOptionalShown)
    lines.push_back(fmt::format("{} optional inputs, which --json lists", optional));
  return lines.empty() ? Names{"none"} : lines;
}

/// The commonest first.
Names operator_lines(const ModelSummary& summary) {
  std::vector<std::pair<std::string, int64_t>> counts(summary.operators.begin(), summary.operators.end());
  std::ranges::stable_sort(counts, std::greater(), &std::pair<std::string, int64_t>::second);
  Names lines;
  for (const auto& [name, count] : counts)
    lines.push_back(
        fmt::format("{:>{}} {}", count, fmt::formatted_size("{}", counts[0].second), shown_name(name)));
  return lines;
}

std::string summary_text(const ModelSummary& summary) {
  std::string text = fmt::format(
      "format: {}\n", summary.opset ? fmt::format("ONNX, opset {}", *summary.opset) : "Tenet text");
  Names dims;
  for (const auto& [name, least, greatest] : summary.dims)
    dims.push_back(fmt::format("{}: {}..{}", shown_name(name), least, greatest));
  text += section("dims", dims);
  text += section("inputs", input_lines(summary));

  Names sizes;
  for (const auto& [name, value] : summary.sizes)
    sizes.push_back(fmt::format("{} = {}", shown_name(name), value));
  Names outputs;
  for (const InputSpec& output : summary.outputs)
    outputs.push_back(output.shape ? format_as(output) : shown_name(output.name));
  text +=
      section(sizes.empty() ? "outputs" : fmt::format("outputs, with {}", fmt::join(sizes, ", ")), outputs);

  text += section("operators", operator_lines(summary));
  text +=
      fmt::format("weights: {} in {} tensor{} ({} elements)\n", describe_bytes(summary.weight_bytes),
                  summary.weight_tensors, summary.weight_tensors == 1 ? "" : "s", summary.weight_elements);
  Names unsupported;
  for (const std::string& line : summary.unsupported) unsupported.push_back(shown_name(line));
  text += section("unsupported", unsupported);
  if (!summary.import_error.empty())
    text += fmt::format("the outputs' types are not known: {}\n", summary.import_error);
  return text;
}

std::vector<DeclaredPort> ports_of(std::span<const InputSpec> specs) {
  std::vector<DeclaredPort> ports;
  for (const InputSpec& spec : specs) {
    ports.push_back({spec.name, std::nullopt, spec.shape, spec.optional});
    if (spec.dtype != tenet::DType::Void) ports.back().dtype = outer(spec.dtype);
  }
  return ports;
}

}  // namespace

ModelInfo model_info(const std::string& path, const SizeValues& sizes) {
  return for_caller([&] {
    const ModelSummary summary = summarize_model(path, tenet::SizeValues(sizes.begin(), sizes.end()));
    ModelInfo found{.opset = summary.opset,
                    .inputs = ports_of(summary.inputs),
                    .outputs = ports_of(summary.outputs),
                    .sizes = SizeValues(summary.sizes.begin(), summary.sizes.end()),
                    .operators = summary.operators,
                    .weight_tensors = summary.weight_tensors,
                    .weight_elements = summary.weight_elements,
                    .weight_bytes = summary.weight_bytes,
                    .unsupported = summary.unsupported,
                    .import_error = summary.import_error,
                    .text = summary_text(summary)};
    for (const auto& [name, least, greatest] : summary.dims)
      found.dims.emplace_back(name, Bounds{least, greatest});
    return found;
  });
}

}  // namespace tenet::api
