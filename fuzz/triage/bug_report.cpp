#include "fuzz/triage/bug_report.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "front/formats/npy.h"
#include "front/onnx/export.h"
#include "front/onnx/specification.h"
#include "ir/eval/evaluator.h"
#include "support/source.h"

namespace tenet {
std::span<const EmbeddedFile> bug_report_scripts();
}

namespace tenet::fuzz {
namespace {

/// A script for an exact result still has to allow for another order of a sum.
constexpr double kLeastTolerance = 1e-5;

std::string script_part(std::string_view name) {
  const auto scripts = bug_report_scripts();
  return std::string(
      std::ranges::find(scripts, fmt::format("fuzz/triage/scripts/{}.in", name), &EmbeddedFile::path)->text);
}

}  // namespace

Files bug_report(const Case& sample, const Fault& fault, const Trials& trials) {
  const Subject& subject = trials.subject();
  Files files = {
      {"model.onnx", sample.model ? onnx::encode_model(*sample.model) : onnx::export_model(sample.sink)}};
  for (const auto& [name, array] : sample.inputs)
    files.emplace_back("inputs/" + name + ".npy", encode_npy(array));
  const std::vector<Array> right = evaluate(sample.sink, sample.inputs);
  for (size_t position = 0; position < right.size(); ++position)
    files.emplace_back("expected/" + sample.sink.arg_as<Names>()[position] + ".npy",
                       encode_npy(right[position]));

  const std::string adapter = trials.adapter();
  if (!adapter.empty()) files.emplace_back("adapter.py", adapter);
  const std::string_view role = subject.optimizes ? "optimize" : "run";
  const std::string body =
      script_part(fmt::format("{}_by_{}", role, adapter.empty() ? "command" : "adapter"));
  const std::string script = absl::StrReplaceAll(script_part("reproduce"), {{"@OUTPUTS@\n", body}});
  files.emplace_back(
      "reproduce.py",
      absl::StrReplaceAll(
          script,
          {{"@FAULT@", absl::CHexEscape(fault.message.substr(0, fault.message.find('\n')))},
           {"@COMMAND@", absl::Utf8SafeCEscape(subject.command)},
           {"@TOLERANCE@", fmt::to_string(std::max(subject.tolerance_for(sample), kLeastTolerance))}}));
  return files;
}

}  // namespace tenet::fuzz
