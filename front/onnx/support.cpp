// Finds everything in a model that Tenet cannot import, so that one message can list it all.

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "front/onnx/import.h"
#include "front/onnx/operator.h"

namespace tenet::onnx {
namespace {

constexpr size_t kMostPlacesShown = 3;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(text, separator)) words.emplace_back(word.begin(), word.end());
  return words;
}

/// What is unsupported about an attribute, if anything. See Operator::attributes.
std::optional<std::string> objection(const Operator& known, std::string_view name, const Attribute& value) {
  for (const std::string_view entry : split(known.attributes, ' ')) {
    const std::vector<std::string_view> parts = split(entry, '=');
    if (parts.front() != name) continue;
    if (parts.size() == 1) return std::nullopt;
    const auto* number = std::get_if<int64_t>(&value);
    const auto* word = std::get_if<std::string>(&value);
    if (number != nullptr && parts.back() == "TYPE") {
      return dtype_of(*number) ? std::nullopt : std::optional("the type " + data_type_name(*number));
    }
    const std::string text = number != nullptr ? std::to_string(*number) : word != nullptr ? *word : "?";
    if (std::ranges::count(split(parts.back(), '|'), text) != 0) return std::nullopt;
    return fmt::format("{} with {} = {}", known.name, name, text);
  }
  return fmt::format("the attribute `{}` of {}", name, known.name);
}

Names objections(const Operation& node) {
  const auto found = operators().find(node.type);
  if (found == operators().end()) return {"the operator " + node.type};
  const Operator& known = *found->second;
  Names all;
  for (const auto& [name, value] : node.attributes) {
    if (auto problem = objection(known, name, value)) all.push_back(*std::move(problem));
  }
  const bool wants_more = std::ranges::any_of(node.outputs | std::views::drop(1), &std::string::size);
  if (wants_more && std::holds_alternative<Operator::One>(known.build)) {
    all.push_back(fmt::format("{} with more than one output", known.name));
  }
  return all;
}

}  // namespace

std::vector<std::string> unsupported_features(const Model& model) {
  std::map<std::string, Names> places;
  for (const auto& [feature, where] : model.unsupported) places[feature].push_back(where);
  for (const Operation& node : model.nodes) {
    for (const std::string& feature : objections(node)) places[feature].push_back(node.label());
  }

  std::vector<std::string> lines;
  if (model.opset < kOldestOpset || model.opset > kNewestOpset) {
    const std::string opset = model.opset == 0 ? "no ONNX opset" : fmt::format("opset {}", model.opset);
    lines.push_back(fmt::format("{} (Tenet reads opsets {} to {})", opset, kOldestOpset, kNewestOpset));
  }
  for (const auto& [feature, all] : places) {
    const size_t shown = std::min(all.size(), kMostPlacesShown);
    lines.push_back(fmt::format("{}, in {}{}", feature, fmt::join(std::span(all).first(shown), ", "),
                                shown < all.size() ? fmt::format(" and {} more", all.size() - shown) : ""));
  }
  return lines;
}

}  // namespace tenet::onnx
