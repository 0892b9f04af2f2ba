// Finds everything in a model that Tenet cannot import, so that one message can list it all.

#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "front/onnx/import.h"
#include "front/onnx/operator.h"

namespace tenet::onnx {
namespace {

constexpr size_t kMostPlacesShown = 3;

/// What is unsupported about an attribute, if anything. See Operator::attributes.
std::optional<std::string> objection(const Operator& known, std::string_view name, const Attribute& value,
                                     int64_t opset) {
  if (name == "consumed_inputs" && opset < 6) return std::nullopt;  // a hint about memory
  const std::string entries = known.all_attributes();
  for (const std::string_view entry : absl::StrSplit(entries, ' ', absl::SkipEmpty())) {
    const std::vector<std::string_view> parts = absl::StrSplit(entry, '=');
    const std::vector<std::string_view> life = absl::StrSplit(parts.front(), '<');
    if (life.front() != name || (life.size() == 2 && opset >= std::stoi(std::string(life.back())))) continue;
    if (parts.size() == 1 || std::holds_alternative<Reference>(value)) return std::nullopt;
    const auto* number = std::get_if<int64_t>(&value);
    const auto* word = std::get_if<std::string>(&value);
    if (number != nullptr && parts.back() == "TYPE") {
      return *number == 0 || dtype_of(*number) ? std::nullopt
                                               : std::optional("the type " + data_type_name(*number));
    }
    const std::vector<std::string_view> allowed = absl::StrSplit(parts.back(), '|');
    const auto* list = std::get_if<Names>(&value);
    for (const std::string& text : list != nullptr     ? *list
                                   : number != nullptr ? Names{std::to_string(*number)}
                                                       : Names{word != nullptr ? *word : "?"}) {
      if (std::ranges::count(allowed, text) == 0)
        return fmt::format("{} with {} = {}", known.name, name, text);
    }
    return std::nullopt;
  }
  return fmt::format("the attribute `{}` of {}", name, known.name);
}

/// Where each feature that Tenet lacks is used.
class Survey {
 public:
  explicit Survey(const Model& model) : model_(model) {
    for (const auto& [feature, where] : model.unsupported) places[feature].push_back(where);
    visit(model.nodes, model.opset);
    while (!waiting_.empty()) {
      const Function& function = *waiting_.back();
      waiting_.pop_back();
      visit(function.body.nodes, function.opset == 0 ? model.opset : function.opset);
    }
  }

  std::map<std::string, Names> places;
  std::set<int64_t> opsets;  ///< under which an operator of the default domain is used

 private:
  void visit(std::span<const Operation> nodes, int64_t opset) {
    for (const Operation& node : nodes) {
      if (const auto found = model_.functions.find(node.type); found != model_.functions.end()) {
        if (called_.insert(node.type).second) waiting_.push_back(&found->second);
      } else {
        if (node.type.find('.') == std::string::npos) opsets.insert(opset);
        for (const std::string& feature : objections(node, opset)) places[feature].push_back(node.label());
      }
      for (const auto& [name, value] : node.attributes) {
        if (const auto* graph = std::get_if<Subgraph>(&value)) visit((*graph)->nodes, opset);
      }
    }
  }

  const Model& model_;
  std::set<std::string> called_;
  std::vector<const Function*> waiting_;
};

}  // namespace

Names objections(const Operation& node, int64_t opset) {
  const auto found = operators().find(node.type);
  if (found == operators().end()) return {"the operator " + node.type};
  const Operator& known = *found->second;
  Names all;
  for (const auto& [name, value] : node.attributes) {
    if (auto problem = objection(known, name, value, opset)) all.push_back(*std::move(problem));
  }
  const bool wants_more = std::ranges::any_of(node.outputs | std::views::drop(1), &std::string::size);
  if (wants_more && std::holds_alternative<Operator::One>(known.build)) {
    all.push_back(fmt::format("{} with more than one output", known.name));
  }
  return all;
}

std::vector<std::string> unsupported_features(const Model& model) {
  const Survey survey(model);
  std::vector<std::string> lines;
  for (const int64_t opset : survey.opsets) {
    if (opset >= kOldestOpset && opset <= kNewestOpset) continue;
    const std::string which = opset == 0 ? "no ONNX opset" : fmt::format("opset {}", opset);
    lines.push_back(fmt::format("{} (Tenet reads opsets {} to {})", which, kOldestOpset, kNewestOpset));
  }
  for (const auto& [feature, all] : survey.places) {
    const size_t shown = std::min(all.size(), kMostPlacesShown);
    lines.push_back(fmt::format("{}, in {}{}", feature, fmt::join(std::span(all).first(shown), ", "),
                                shown < all.size() ? fmt::format(" and {} more", all.size() - shown) : ""));
  }
  return lines;
}

}  // namespace tenet::onnx
