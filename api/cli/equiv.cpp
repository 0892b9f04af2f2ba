#include "api/cli/equiv.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "api/cli/arrays.h"
#include "api/cli/model.h"
#include "api/cli/report.h"
#include "front/context.h"
#include "front/load.h"
#include "front/names.h"
#include "front/npy.h"
#include "front/onnx/model.h"
#include "ir/file_batch.h"
#include "verify/equiv/equiv.h"

namespace tenet::cli {
namespace {

constexpr size_t kInputsShown = 8;

/// Those of the `--dim` flags that name a dimension of the model.
Bindings bindings_for(const onnx::Model& model, Bindings flags) {
  const auto lacks = [&](const std::string& name) {
    return std::ranges::none_of(model.inputs, [&](const InputSpec& input) {
      return input.shape && std::ranges::count(*input.shape, Dimension(name)) != 0;
    });
  };
  std::erase_if(flags.dimensions, [&](const auto& entry) { return lacks(entry.first); });
  std::erase_if(flags.ranges, [&](const SizeVar& range) { return lacks(range.name); });
  flags.shapes_suffice = flags.keeps_defaults = true;
  return flags;
}

/// The names to which the bindings give a size or bounds.
std::set<std::string> dimensions_in(const Bindings& bindings) {
  std::set<std::string> names;
  for (const auto& [name, size] : bindings.dimensions) names.insert(name);
  for (const SizeVar& range : bindings.ranges) names.insert(range.name);
  return names;
}

/// Takes the dimensions that the model has out of `unused`.
ComparedProgram compared_model(Graph& graph, const std::string& path, const Bindings& flags,
                               std::set<std::string>& unused) {
  const auto model = std::make_shared<const onnx::Model>(onnx::read_model(path));
  const auto import_without = [&graph, path, flags, model](const Names& left_out) {
    onnx::Model rest = *model;
    std::erase_if(rest.inputs,
                  [&](const InputSpec& input) { return std::ranges::count(left_out, input.name) != 0; });
    Bindings bindings = bindings_for(rest, flags);
    return in_context(path, [&] { return load_program(graph, rest, bindings); });
  };
  ComparedProgram compared{import_without({}), import_without};
  const std::set<std::string> given = dimensions_in(bindings_for(*model, flags));
  for (const std::string& name : given) unused.erase(name);
  const auto is_open = [&](const Dimension& size) {
    return std::holds_alternative<std::string>(size) && !given.contains(std::get<std::string>(size));
  };
  for (const InputSpec& input : model->inputs) {
    if (!input.shape || std::ranges::any_of(*input.shape, is_open)) compared.open_shapes.insert(input.name);
  }
  return compared;
}

ComparedProgram compared_text(Graph& graph, const std::string& path, const Bindings& flags,
                              std::set<std::string>& unused) {
  Bindings none{.shapes_suffice = true};
  const TensorProgram program = load_program(graph, path, none);
  SizeValues sizes;
  for (const DeclaredInput& input : program.inputs) {
    const auto size = flags.dimensions.find(input.name());
    if (!input.is_dim() || size == flags.dimensions.end()) continue;
    sizes.insert(*size);
    unused.erase(size->first);
  }
  return {sizes.empty() ? program : in_context(path, [&] { return specialize(program, sizes); })};
}

bool declares(const ComparedProgram& compared, const std::string& name) {
  return std::ranges::count(compared.program.inputs, name, &DeclaredInput::name) != 0;
}

/// Prints the input, and adds its files to `written` if there is a folder for them.
Json show(const Difference& difference, std::span<const ComparedProgram, 2> programs,
          const std::string& folder, FileBatch& written) {
  Names names;
  for (const auto& [name, array] : difference.inputs) names.push_back(name);
  const Names files = file_names(names);
  Json::List inputs;
  for (size_t position = 0; position < names.size(); ++position) {
    const std::string& name = names[position];
    const Array& array = difference.inputs.at(name);
    const std::string path = std::filesystem::path(folder) / files[position];
    const std::string only = !declares(programs[1], name)   ? "first"
                             : !declares(programs[0], name) ? "second"
                                                            : "";
    if (!folder.empty()) written.add(path, {npy_header(array), bytes_of(array)});
    if (position < kInputsShown) {
      fmt::print("  with {}: {} = {}{}{}\n", shown_name(name), type_of(array), first_values(array),
                 folder.empty() ? "" : " in " + path,
                 only.empty() ? "" : fmt::format(", which only the {} program takes", only));
    }
    inputs.emplace_back(Json::Object{{"name", name},
                                     {"type", format_as(type_of(array))},
                                     {"file", folder.empty() ? Json() : Json(files[position])},
                                     {"only", unless_empty(only)}});
  }
  if (names.size() > kInputsShown) fmt::print("  and {} more\n", names.size() - kInputsShown);
  Names left_out;
  for (const DeclaredInput& input : programs[0].program.inputs) {
    if (!difference.inputs.contains(input.name()) && (input.default_value || is_state(input.param)))
      left_out.push_back(shown_name(input.name()));
  }
  if (!left_out.empty()) {
    fmt::print("  with no value given for {}{}\n", left_out[0],
               left_out.size() == 1 ? "" : fmt::format(" and {} more", left_out.size() - 1));
  }
  const std::optional<Difference::Element>& element = difference.element;
  return Json::Object{{"output", difference.error.empty() ? Json(difference.output) : Json()},
                      {"index", element ? Json::List(element->index.begin(), element->index.end()) : Json()},
                      {"first", element ? element->first.to_string() : Json()},
                      {"second", element ? element->second.to_string() : Json()},
                      {"error", unless_empty(difference.error)},
                      {"inputs", std::move(inputs)}};
}

}  // namespace

Status compare_programs(const CompareOptions& options) {
  if (!(options.timeout > 0)) fail("--timeout needs a positive number of seconds");
  const Bindings flags = read_bindings({.dimensions = options.dimensions});
  std::set<std::string> unused = dimensions_in(flags);
  Graph graph;
  const auto compared = [&](const std::string& path) {
    return (is_onnx_name(path) ? compared_model : compared_text)(graph, path, flags, unused);
  };
  const std::array programs{compared(options.first), compared(options.second)};
  for (const std::string& name : unused) {
    if (flags.dimensions.contains(name)) fail("neither program has a dimension {:?}", name);
    fail("--dim gives bounds only to a dimension of an ONNX model, and {:?} is none", name);
  }
  const Equivalence result = decide_equivalence(programs[0], programs[1],
                                                {.licences = granted_by(options.math),
                                                 .timeout = options.timeout,
                                                 .wants_scripts = !options.smt_lib.empty()});

  Json::List outputs;
  for (const auto& [name, verdict, detail] : result.outputs) {
    fmt::print("{}: {}{}\n", verdict, shown_name(name), detail.empty() ? "" : ": " + shown_name(detail));
    outputs.emplace_back(
        Json::Object{{"name", name}, {"verdict", name_of(verdict)}, {"detail", unless_empty(detail)}});
  }
  FileBatch written;
  const Json counterexample =
      result.difference ? show(*result.difference, programs, options.output_dir, written) : Json();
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
