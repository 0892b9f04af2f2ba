#include "api/cli/equiv.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "api/cli/arrays.h"
#include "api/cli/model.h"
#include "api/cli/report.h"
#include "front/load.h"
#include "front/names.h"
#include "front/npy.h"
#include "front/onnx/model.h"
#include "ir/file_batch.h"
#include "ir/specialize.h"
#include "ir/text.h"
#include "ir/text_file.h"
#include "ir/traverse.h"
#include "verify/equiv/equiv.h"

namespace tenet::cli {
namespace {

constexpr size_t kInputsShown = 8;

/// What a file declares, whether or not its outputs use it.
struct Interface {
  std::string path;
  std::set<std::string> inputs;
  std::set<std::string> dimensions;
  Inputs defaults;
};

Interface interface_of(const std::string& path) {
  Interface declared{path};
  if (is_onnx_name(path)) {
    const onnx::Model model = onnx::read_model(path);
    for (const InputSpec& input : model.inputs) {
      if (!model.initializers.contains(input.name)) declared.inputs.insert(input.name);
      for (const Dimension& size : input.shape.value_or(std::vector<Dimension>())) {
        if (const auto* name = std::get_if<std::string>(&size)) declared.dimensions.insert(*name);
      }
    }
    return declared;
  }
  Graph graph;
  std::vector<DeclaredInput> inputs;
  parse_program(graph, read_program_file(path), &inputs);
  for (const DeclaredInput& input : inputs) {
    (input.is_dim() ? declared.dimensions : declared.inputs).insert(input.name());
    if (input.default_value && !input.is_dim()) declared.defaults.emplace(input.name(), *input.default_value);
  }
  return declared;
}

Names needed_only_by(const Interface& one, const Interface& other) {
  Names names;
  std::ranges::set_difference(one.inputs, other.inputs, std::back_inserter(names));
  std::erase_if(names, [&](const std::string& name) { return one.defaults.contains(name); });
  return names;
}

std::string name_in(const std::string& entry) { return entry.substr(0, entry.find('=')); }

void check_interfaces(const Interface& first, const Interface& second, const Names& dimensions) {
  const Names only_first = needed_only_by(first, second);
  const Names only_second = needed_only_by(second, first);
  if (!only_first.empty() && !only_second.empty()) {
    fail("inputs are matched by name, but only {} has `{}` and only {} has `{}`", first.path,
         fmt::join(only_first, "`, `"), second.path, fmt::join(only_second, "`, `"));
  }
  for (const auto& [name, value] : first.defaults) {
    const auto other = second.defaults.find(name);
    if (other != second.defaults.end() && other->second != value)
      fail("`{}` has one default in {} and another in {}", name, first.path, second.path);
  }
  for (const std::string& entry : dimensions) {
    if (!first.dimensions.contains(name_in(entry)) && !second.dimensions.contains(name_in(entry)))
      fail("neither program has a dimension {:?}", name_in(entry));
  }
}

UOp load(Graph& graph, const Interface& own, const Interface& other, Names dimensions) {
  std::erase_if(dimensions,
                [&](const std::string& entry) { return !own.dimensions.contains(name_in(entry)); });
  Bindings bindings = read_bindings({.dimensions = dimensions});
  bindings.shapes_suffice = true;
  const UOp sink = specialize(graph, load_program(graph, own.path, bindings).sink, bindings.dimensions);
  NodeMap constants;
  for (const UOp param : find_all(sink, Op::Param)) {
    const std::string& name = param.arg_as<ParamArg>().name;
    const auto value = own.defaults.find(name);
    if (value != own.defaults.end() && !other.inputs.contains(name) &&
        type_of(value->second) == type_of(param))
      constants.emplace(param, graph.make(Op::Data, {}, value->second));
  }
  return constants.empty() ? sink : substitute(sink, constants);
}

/// Prints the input, and adds its files to `written` if there is a folder for them.
Json show(const Difference& difference, const std::string& folder, FileBatch& written) {
  Names names;
  for (const auto& [name, array] : difference.inputs) names.push_back(name);
  const Names files = file_names(names);
  Json::List inputs;
  for (size_t position = 0; position < names.size(); ++position) {
    const Array& array = difference.inputs.at(names[position]);
    const std::string path = std::filesystem::path(folder) / files[position];
    if (!folder.empty()) written.add(path, {npy_header(array), bytes_of(array)});
    if (position < kInputsShown) {
      fmt::print("  with {}: {} = {}{}\n", shown_name(names[position]), type_of(array), first_values(array),
                 folder.empty() ? "" : " in " + path);
    }
    inputs.emplace_back(Json::Object{{"name", names[position]},
                                     {"type", format_as(type_of(array))},
                                     {"file", folder.empty() ? Json() : Json(files[position])}});
  }
  if (names.size() > kInputsShown) fmt::print("  and {} more\n", names.size() - kInputsShown);
  return Json::Object{{"output", difference.output},
                      {"index", Json::List(difference.index.begin(), difference.index.end())},
                      {"first", difference.first.to_string()},
                      {"second", difference.second.to_string()},
                      {"inputs", std::move(inputs)}};
}

}  // namespace

Status compare_programs(const CompareOptions& options) {
  if (!(options.timeout > 0)) fail("--timeout needs a positive number of seconds");
  const Interface first = interface_of(options.first);
  const Interface second = interface_of(options.second);
  check_interfaces(first, second, options.dimensions);
  Graph graph;
  const UOp first_sink = load(graph, first, second, options.dimensions);
  const UOp second_sink = load(graph, second, first, options.dimensions);
  const Equivalence result = decide_equivalence(first_sink, second_sink,
                                                {.licences = granted_by(options.math),
                                                 .timeout = options.timeout,
                                                 .wants_scripts = !options.smt_lib.empty()});

  Json::List outputs;
  for (const auto& [name, verdict, detail] : result.outputs) {
    fmt::print("{}: {}{}{}\n", verdict, shown_name(name), detail.empty() ? "" : ": ", detail);
    outputs.emplace_back(
        Json::Object{{"name", name}, {"verdict", name_of(verdict)}, {"detail", unless_empty(detail)}});
  }
  FileBatch written;
  const Json counterexample =
      result.difference ? show(*result.difference, options.output_dir, written) : Json();
  for (size_t number = 0; number < result.scripts.size(); ++number)
    written.add(std::filesystem::path(options.smt_lib) / fmt::format("{}.smt2", number + 1),
                {result.scripts[number]});
  const Verdict verdict = result.verdict();
  commit_with_report(
      written, options.report,
      {{"verdict", name_of(verdict)}, {"outputs", std::move(outputs)}, {"counterexample", counterexample}});
  return verdict == Verdict::Proved    ? Status::Ok
         : verdict == Verdict::Refuted ? Status::Wrong
                                       : Status::Undecided;
}

}  // namespace tenet::cli
