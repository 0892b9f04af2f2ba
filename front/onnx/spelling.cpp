#include "front/onnx/spelling.h"

#include <algorithm>
#include <cctype>

#include "front/onnx/proto.h"

namespace tenet::onnx {
namespace {

template <class T>
T* attribute_as(Operation& node, std::string_view name) {
  const auto found = node.attributes.find(name);
  return found == node.attributes.end() ? nullptr : std::get_if<T>(&found->second);
}

/// A tool's private note, or an empty value that stands for the default.
bool says_nothing(const Operation& node, const std::string& name, const Attribute& value) {
  if (name.starts_with("__")) return true;
  if (const auto* text = std::get_if<std::string>(&value)) return name == "auto_pad" && text->empty();
  if (const auto* names = std::get_if<Names>(&value)) return name == "activations" && names->empty();
  const auto* list = std::get_if<Ints>(&value);
  if (list == nullptr || !list->empty()) return false;
  return name == "strides" || name == "dilations" || name == "output_padding" || name == "output_shape" ||
         name == "split" || (name == "pads" && node.type != "Pad") ||
         (name == "axes" && node.type == "Squeeze");
}

void capitalize_activations(Names& names) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (std::string& name : names) {
    for (const Activation& usual : kActivations) {
      if (std::ranges::equal(name, usual.name, {}, lower, lower)) name = usual.name;
    }
  }
}

void respell_upsample(Operation& node) {
  if (auto* mode = attribute_as<std::string>(node, "mode"); mode != nullptr && *mode == "bilinear")
    *mode = "linear";
  const auto* height = attribute_as<float>(node, "height_scale");
  const auto* width = attribute_as<float>(node, "width_scale");
  if (height == nullptr || width == nullptr) return;
  if (!node.attributes.emplace("scales", std::vector<float>{1, 1, *height, *width}).second) return;
  node.attributes.erase("height_scale");
  node.attributes.erase("width_scale");
}

}  // namespace

Operation with_usual_spelling(Operation node) {
  // The attributes of a model's own function mean what that function says.
  if (node.type.find('.') != std::string::npos) return node;
  std::erase_if(node.attributes,
                [&](const auto& entry) { return says_nothing(node, entry.first, entry.second); });
  if (auto* names = attribute_as<Names>(node, "activations")) capitalize_activations(*names);
  if (const auto* name = attribute_as<std::string>(node, "to")) {
    if (::onnx::TensorProto::DataType type{}; ::onnx::TensorProto::DataType_Parse(*name, &type))
      node.attributes["to"] = int64_t{type};
  }
  if (const auto* widths = attribute_as<Ints>(node, "paddings"); widths != nullptr && node.type == "Pad") {
    if (node.attributes.emplace("pads", *widths).second) node.attributes.erase("paddings");
  }
  if (node.type == "Upsample") respell_upsample(node);
  if (node.type == "DynamicSlice") node.type = "Slice";
  return node;
}

}  // namespace tenet::onnx
