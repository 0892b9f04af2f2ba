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

std::vector<InputSpec> inputs_of(UOp sink) {
  UOps params = find_all(sink, Op::Param);
  std::sort(params.begin(), params.end());
  std::vector<InputSpec> specs;
  for (const UOp param : params) {
    const Shape& shape = param.shape();
    specs.push_back(
        {param.arg_as<ParamArg>().name, param.dtype(), std::vector<Dimension>(shape.begin(), shape.end())});
  }
  return specs;
}

}  // namespace

Array load_tensor(const std::string& path) {
  const std::string bytes = read_file(path);
  const bool is_proto = path.ends_with(".pb") && !has_npy_magic(bytes);
  return in_context(path, [&] { return is_proto ? onnx::decode_tensor(bytes) : decode_npy(bytes); });
}

UOp load_program(Graph& graph, const std::string& path, const Bindings& bindings) {
  if (path.ends_with(".onnx")) {
    const onnx::Model model = onnx::read_model(path);
    return in_context(path, [&] { return onnx::import_model(graph, model, bindings); });
  }
  if (!path.ends_with(".tenet")) fail("{}: a model's name must end in .onnx or .tenet", path);
  const UOp sink = parse_program(graph, {path, read_file(path)});
  in_context(path, [&] {
    check_stage(sink, Stage::Tensor);
    bind_inputs(inputs_of(sink), bindings);
  });
  return sink;
}

}  // namespace tenet
