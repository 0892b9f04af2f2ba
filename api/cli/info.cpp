#include "api/cli/info.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "api/cli/model.h"
#include "api/cli/report.h"
#include "front/names.h"
#include "front/summary.h"
#include "ir/file_bytes.h"

namespace tenet::cli {
namespace {

/// Old models list every weight as an input with a default, which would bury the real ones.
constexpr int kMostOptionalShown = 8;

void print_section(std::string_view title, const Names& lines) {
  if (!lines.empty()) fmt::print("{}:\n  {}\n", title, fmt::join(lines, "\n  "));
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

void print_summary(const ModelSummary& summary) {
  fmt::print("format: {}\n", summary.opset ? fmt::format("ONNX, opset {}", *summary.opset) : "Tenet text");
  Names dims;
  for (const auto& [name, least, greatest] : summary.dims)
    dims.push_back(fmt::format("{}: {}..{}", shown_name(name), least, greatest));
  print_section("dims", dims);
  print_section("inputs", input_lines(summary));

  Names sizes;
  for (const auto& [name, value] : summary.sizes)
    sizes.push_back(fmt::format("{} = {}", shown_name(name), value));
  Names outputs;
  for (const InputSpec& output : summary.outputs)
    outputs.push_back(output.shape ? format_as(output) : shown_name(output.name));
  print_section(sizes.empty() ? "outputs" : fmt::format("outputs, with {}", fmt::join(sizes, ", ")), outputs);

  print_section("operators", operator_lines(summary));
  fmt::print("weights: {} in {} tensor{} ({} elements)\n", describe_bytes(summary.weight_bytes),
             summary.weight_tensors, summary.weight_tensors == 1 ? "" : "s", summary.weight_elements);
  Names unsupported;
  for (const std::string& line : summary.unsupported) unsupported.push_back(shown_name(line));
  print_section("unsupported", unsupported);
  if (!summary.import_error.empty())
    fmt::print("the outputs' types are not known: {}\n", summary.import_error);
}

Json json_of(const Dimension& dimension) {
  const auto* name = std::get_if<std::string>(&dimension);
  return name == nullptr ? Json(std::get<int64_t>(dimension)) : unless_empty(*name);
}

Json::Object json_of(const InputSpec& spec) {
  Json::List shape;
  for (const Dimension& dimension : spec.shape.value_or(std::vector<Dimension>()))
    shape.push_back(json_of(dimension));
  return {{"name", spec.name},
          {"dtype", spec.dtype == DType::Void ? Json() : Json(name_of(spec.dtype))},
          {"shape", spec.shape ? Json(std::move(shape)) : Json()}};
}

Json::Object report_of(const ModelSummary& summary) {
  Json::List inputs;
  for (const InputSpec& input : summary.inputs) {
    Json::Object fields = json_of(input);
    fields.emplace_back("optional", input.optional);
    inputs.emplace_back(std::move(fields));
  }
  Json::List outputs;
  for (const InputSpec& output : summary.outputs) outputs.emplace_back(json_of(output));
  Json::List dims;
  for (const auto& [name, least, greatest] : summary.dims)
    dims.emplace_back(Json::Object{{"name", name}, {"least", least}, {"greatest", greatest}});
  return {{"opset", summary.opset ? Json(*summary.opset) : Json()},
          {"inputs", std::move(inputs)},
          {"outputs", std::move(outputs)},
          {"dims", std::move(dims)},
          {"sizes", Json::Object(summary.sizes.begin(), summary.sizes.end())},
          {"operators", Json::Object(summary.operators.begin(), summary.operators.end())},
          {"weights", Json::Object{{"tensors", summary.weight_tensors},
                                   {"elements", summary.weight_elements},
                                   {"bytes", summary.weight_bytes}}},
          {"unsupported", Json::List(summary.unsupported.begin(), summary.unsupported.end())},
          {"import_error", unless_empty(summary.import_error)}};
}

}  // namespace

Status describe_model(const InfoOptions& options) {
  const Bindings bindings = read_bindings({.dimensions = options.dimensions});
  if (!bindings.ranges.empty()) fail("`info` takes --dim NAME=SIZE, not a range");
  const ModelSummary summary = summarize_model(options.path, bindings.dimensions);
  print_summary(summary);
  write_report(options.report, report_of(summary));
  return Status::Ok;
}

}  // namespace tenet::cli
