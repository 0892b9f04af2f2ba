#include <filesystem>

#include "api/cli/arrays.h"
#include "api/cli/model.h"
#include "api/cli/reports/equiv.h"
#include "api/viewer/inspection.h"
#include "support/file_batch.h"
#include "support/source.h"
#include "support/suggest.h"

namespace tenet::cli {
namespace {

constexpr size_t kInputsShown = 8;

/// Prints the input, and adds its files to `written` if there is a folder for them.
Json show(const Difference& difference, const std::string& folder, FileBatch& written) {
  std::vector<std::string> names;
  for (const auto& [name, value] : difference.inputs) names.push_back(name);
  const std::vector<std::string> files = file_names(names);
  Json::array_t inputs;
  for (size_t position = 0; position < names.size(); ++position) {
    const std::string& name = names[position];
    const Tensor& value = difference.inputs.at(name);
    const std::string path = std::filesystem::path(folder) / files[position];
    const std::string only = difference.only.contains(name) ? difference.only.at(name) : "";
    if (!folder.empty()) add_npy(written, path, value);
    if (position < kInputsShown) {
      fmt::print("  with {}: {} = {}{}{}\n", shown_name(name), type_text(value), viewer::first_values(value),
                 folder.empty() ? "" : " in " + path,
                 only.empty() ? "" : fmt::format(", which only the {} program takes", only));
    }
    inputs.push_back({{"name", name},
                      {"type", type_text(value)},
                      {"file", folder.empty() ? Json() : Json(files[position])},
                      {"only", unless_empty(only)}});
  }
  if (names.size() > kInputsShown) fmt::print("  and {} more\n", names.size() - kInputsShown);
  if (const std::vector<std::string>& left_out = difference.left_out; !left_out.empty()) {
    fmt::print("  with no value given for {}{}\n", shown_name(left_out[0]),
               left_out.size() == 1 ? "" : fmt::format(" and {} more", left_out.size() - 1));
  }
  const std::optional<Difference::Element>& element = difference.element;
  return {{"output", difference.error.empty() ? Json(difference.output) : Json()},
          {"index", element ? Json(element->index) : Json()},
          {"first", element ? Json(element->first) : Json()},
          {"second", element ? Json(element->second) : Json()},
          {"error", unless_empty(difference.error)},
          {"inputs", inputs}};
}

}  // namespace

Status compare_programs(const EquivFlags& flags) {
  EquivOptions options = flags.equiv;
  options.dims = read_dims(flags.dimensions);
  options.smt_lib = !flags.smt_lib.empty();
  Binding given;
  read_inputs(flags.inputs, given);
  options.inputs = given.inputs;
  options.only_input = given.only_input;
  const Equivalence result = equiv(flags.first, flags.second, options);

  const ComparedFiles files{flags.first, flags.second};
  for (const Equivalence::OutputVerdict& output : result.outputs)
    fmt::print("{}", verdict_text(output, files));
  FileBatch written;
  const Json counterexample =
      result.difference ? show(*result.difference, flags.output_dir, written) : Json();
  for (size_t number = 0; number < result.scripts.size(); ++number)
    written.add(std::filesystem::path(flags.smt_lib) / fmt::format("{}.smt2", number + 1),
                {result.scripts[number]});
  commit_with_report(written, flags.report,
                     {{"verdict", to_string(result.verdict)},
                      {"outputs", list_of(result.outputs, verdict_entry)},
                      {"counterexample", counterexample},
                      {"unknown_operators", result.unknown_operators}});
  if (!flags.junit.empty()) write_file(flags.junit, junit_report(result, files));
  if (!flags.sarif.empty()) write_json(flags.sarif, sarif_report(result, files));
  return status_of(result.verdict, true);
}

}  // namespace tenet::cli
