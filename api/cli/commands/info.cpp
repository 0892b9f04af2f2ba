#include "api/cli/model.h"

namespace tenet::cli {
namespace {

Json port_entry(const DeclaredPort& port) {
  const auto size_entry = [](const std::variant<int64_t, std::string>& size) {
    const auto* name = std::get_if<std::string>(&size);
    return name == nullptr ? Json(std::get<int64_t>(size)) : unless_empty(*name);
  };
  return {{"name", port.name},
          {"dtype", port.dtype ? Json(to_string(*port.dtype)) : Json()},
          {"shape", port.shape ? list_of(*port.shape, size_entry) : Json()}};
}

Json input_entry(const DeclaredPort& port) {
  Json fields = port_entry(port);
  fields["optional"] = port.is_optional;
  return fields;
}

}  // namespace

Status describe_model(const InfoFlags& flags) {
  SizeValues sizes;
  for (const auto& [name, dim] : read_dims(flags.dimensions)) {
    if (std::holds_alternative<Bounds>(dim)) fail("`info` takes --dim NAME=SIZE, not a range");
    sizes[name] = std::get<int64_t>(dim);
  }
  const ModelInfo info = model_info(flags.path, sizes);
  fmt::print("{}", info.text);
  Json::array_t dims;
  for (const auto& [name, bounds] : info.dims)
    dims.push_back({{"name", name}, {"least", bounds.least}, {"greatest", bounds.greatest}});
  write_report(
      flags.report,
      {{"opset", or_null(info.opset)},
       {"inputs", list_of(info.inputs, input_entry)},
       {"outputs", list_of(info.outputs, port_entry)},
       {"dims", dims},
       {"sizes", info.sizes},
       {"operators", info.operators},
       {"weights",
        {{"tensors", info.weight_tensors}, {"elements", info.weight_elements}, {"bytes", info.weight_bytes}}},
       {"unsupported", info.unsupported},
       {"import_error", unless_empty(info.import_error)}});
  return Status::Ok;
}

}  // namespace tenet::cli
