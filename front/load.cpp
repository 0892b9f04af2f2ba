#include "front/load.h"

#include <algorithm>

#include "front/context.h"
#include "front/npy.h"
#include "front/onnx/import.h"
#include "ir/spec.h"
#include "ir/text.h"
#include "ir/traverse.h"

namespace tenet {
namespace {

/// An input that has a default, or that no output uses, may be left out.
std::vector<InputSpec> specs_of(std::span<const DeclaredInput> declared, UOp sink) {
  const UOps used = find_all(sink, Op::Param);
  std::vector<InputSpec> specs;
  for (const auto& [param, default_value] : declared) {
    specs.push_back({.name = param.arg_as<ParamArg>().name,
                     .dtype = param.dtype(),
                     .shape = std::vector<Dimension>(param.shape().begin(), param.shape().end()),
                     .optional = default_value || std::ranges::count(used, param) == 0});
  }
  return specs;
}

}  // namespace

Array load_tensor(const std::string& path) {
  const std::string bytes = read_file(path);
  const bool is_proto = path.ends_with(".pb") && !has_npy_magic(bytes);
  return in_context(path, [&] { return is_proto ? onnx::decode_tensor(bytes) : decode_npy(bytes); });
}

UOp load_program(Graph& graph, const std::string& path, Bindings& bindings) {
  if (path.ends_with(".onnx")) {
    const onnx::Model model = onnx::read_model(path);
    return in_context(path, [&] { return onnx::import_model(graph, model, bindings); });
  }
  if (!path.ends_with(".tenet")) fail("{}: a model's name must end in .onnx or .tenet", path);
  std::vector<DeclaredInput> declared;
  const UOp sink = parse_program(graph, {path, read_file(path)}, &declared);
  in_context(path, [&] {
    check_stage(sink, Stage::Tensor);
    bind_inputs(specs_of(declared, sink), bindings);
  });
  for (const auto& [param, default_value] : declared) {
    if (default_value) bindings.inputs.try_emplace(param.arg_as<ParamArg>().name, *default_value);
  }
  return sink;
}

}  // namespace tenet
