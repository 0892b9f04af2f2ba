#include "fuzz/models/proposal.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstring>

#include "front/onnx/operator.h"

namespace tenet::fuzz {
namespace {

constexpr int kAttempts = 12;
/// From here on, nearly every operator takes axes that count from the end.
constexpr int64_t kNegativeAxesOpset = 11;

/// Attributes that are free of the others, by what they may hold.
const std::set<std::string_view> kFlags = {
    "keepdims",      "select_last_index", "exclusive",          "reverse",
    "upper",         "largest",           "count_include_pad",  "detect_negative",
    "align_corners", "detect_positive",   "linear_before_reset"};
const std::set<std::string_view> kFactors = {"alpha", "beta", "gamma", "bias", "lambd"};
const std::set<std::string_view> kChoices = {"approximate", "mode", "padding_mode", "p"};

/// Gives values to some of the attributes that the importer honours and the recipe has left alone.
void add_free_attributes(NodeProposal& proposal, const onnx::Operator& known) {
  Random& random = proposal.random;
  const std::string entries = known.all_attributes();
  for (const std::string_view entry : absl::StrSplit(entries, ' ', absl::SkipEmpty())) {
    const std::vector<std::string> parts = absl::StrSplit(entry, absl::ByAnyChar("=|"));
    const std::string& name = parts[0];
    if (!proposal.has(name) || proposal.node.attributes.contains(name) || random.percent(35)) continue;
    const onnx::Attribute& kind = proposal.signature.attributes.find(name)->second;
    if (kFlags.contains(name)) proposal.set(name, random.below(2));
    if (name == "epsilon") proposal.set(name, random.pick<float>({1e-5F, 1e-3F, 1e-6F, 0.1F}));
    if (kFactors.contains(name) && std::holds_alternative<float>(kind))
      proposal.set(name, random.pick<float>({0.1F, 0.25F, 0.5F, 0.75F, 1, 1, 1.5F, 2}));
    if (kChoices.contains(name) && parts.size() > 1) {
      const std::string choice = random.pick(std::span(parts).subspan(1));
      proposal.set(
          name, std::holds_alternative<int64_t>(kind) ? onnx::Attribute(int64_t{std::stoi(choice)}) : choice);
    }
  }
}

bool suits(const Recipe& recipe, const onnx::Signature& signature, DType type) {
  const bool is_number = type == DType::I32 || type == DType::I64;
  const bool is_tried = type != DType::BF16 && (is_float(type) || recipe.takes == Takes::Any ||
                                                (recipe.takes == Takes::Numbers && is_number));
  return is_tried && std::ranges::count(signature.inputs[0].types, type) != 0;
}

/// Mostly the latest tensor, so that nodes form chains. Later attempts are likelier to make a new one.
std::string first_operand(ModelDraft& draft, const Recipe& recipe, const onnx::Signature& signature,
                          int attempt) {
  Random& random = draft.random();
  Names fitting = draft.tensors();
  std::erase_if(fitting, [&](const std::string& name) {
    const int64_t rank = std::ssize(draft.value(name).shape());
    return !suits(recipe, signature, draft.value(name).dtype()) || rank < recipe.least_rank ||
           rank > recipe.greatest_rank;
  });
  if (!fitting.empty() && attempt < kAttempts / 2)
    return attempt < 2 && random.percent(85) ? fitting.back() : random.pick(fitting);
  std::vector<DType> types = signature.inputs[0].types;
  std::erase_if(types,
                [&](DType type) { return !suits(recipe, signature, type) || !draft.filter().admits(type); });
  if (types.empty()) fail("no type suits it");
  const bool takes_usual = std::ranges::count(types, draft.usual_type()) != 0;
  const DType type = takes_usual && random.percent(85) ? draft.usual_type() : random.pick(types);
  const int64_t rank = std::clamp(random.pick<int64_t>({0, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 4, 4, 5}),
                                  recipe.least_rank, recipe.greatest_rank);
  using enum Spread;
  const Spread spread = attempt == 0 ? random.pick({Normal, Normal, Wide, Wide, Whole})
                                     : random.pick({Normal, Wide, Unit, Positive, AboveOne});
  const Array values = draft.random_values(type, draft.random_shape(rank), spread);
  return random.percent(95) ? draft.input(values) : draft.constant(values);
}

}  // namespace

Array integers(const Ints& values, DType type) {
  Array array(type, {std::ssize(values)});
  for (int64_t position = 0; position < array.size(); ++position)
    array.set(position, Scalar::from_int(type, values[position]));
  return array;
}

int64_t NodeProposal::any_axis() {
  if (shape.empty()) fail("it has no axis");
  return random.percent(30) ? rank() - 1 : random.below(rank());
}

Ints NodeProposal::some_axes() {
  std::set<int64_t> axes = {any_axis()};
  while (random.percent(35)) axes.insert(any_axis());
  return {axes.begin(), axes.end()};
}

int64_t NodeProposal::spelled(int64_t position, int64_t size) {
  return draft.opset() >= kNegativeAxesOpset && random.percent(35) ? position - size : position;
}

Ints NodeProposal::spelled(Ints axes, int64_t count) {
  for (int64_t& axis : axes) axis = spelled(axis, count);
  return axes;
}

Ints NodeProposal::numbers(int64_t count, int64_t least, int64_t greatest) {
  Ints values(count);
  for (int64_t& value : values) value = random.between(least, std::max(least, greatest));
  return values;
}

void NodeProposal::set(const std::string& attribute, onnx::Attribute value) {
  if (has(attribute)) node.attributes[attribute] = std::move(value);
}

bool NodeProposal::flag(const std::string& attribute) {
  const int64_t choice = has(attribute) ? random.below(5) : 4;
  if (choice < 3) set(attribute, int64_t{choice < 2 ? 1 : 0});
  return choice < 2;
}

void NodeProposal::operand(size_t position, const std::string& name) {
  if (node.inputs.size() <= position) node.inputs.resize(position + 1);
  if (node.inputs[position].empty()) node.inputs[position] = name;
}

void NodeProposal::constant(size_t position, const Array& values) {
  operand(position, draft.constant(values));
}

void NodeProposal::constant(size_t position, Scalar value) {
  Array scalar(value.dtype(), {});
  scalar.set(0, value);
  constant(position, scalar);
}

void NodeProposal::weights(size_t position, const Shape& sizes, Spread spread, double scale) {
  if (position < node.inputs.size() && !node.inputs[position].empty()) return;
  if (type == DType::F32 && sizes.size() >= 2 && spread == Spread::Normal && random.percent(6)) {
    const std::string levels = draft.constant(draft.random_values(DType::I8, sizes, Spread::Wide));
    if (const std::string name = add_operator(draft, "DequantizeLinear", {levels}); !name.empty())
      return operand(position, name);
  }
  const Array values = draft.random_values(type, sizes, spread, scale);
  operand(position, random.percent(88) ? draft.constant(values) : draft.input(values));
}

void NodeProposal::partner(size_t position, DType of_type, const Shape& sizes) {
  Names alike = draft.tensors();
  std::erase_if(alike, [&](const std::string& name) {
    return draft.value(name).dtype() != of_type || draft.value(name).shape() != sizes;
  });
  if (!alike.empty() && random.percent(50)) return operand(position, random.pick(alike));
  using enum Spread;
  Array values = draft.random_values(of_type, sizes, random.pick({Normal, Normal, Positive, Whole}));
  if (values.size() == 1 || random.percent(8)) {
    const Scalar value = draft.random_scalar(of_type);
    for (int64_t place = 0; place < values.size(); ++place) values.set(place, value);
  }
  operand(position, random.percent(70) ? draft.constant(values) : draft.input(values));
}

void NodeProposal::list(const std::string& attribute, size_t position, const Ints& values) {
  has(attribute) ? set(attribute, values) : constant(position, integers(values));
}

const std::map<std::string, const Recipe*>& recipes() {
  static const auto table = [] {
    std::map<std::string, const Recipe*> by_name;
    for (const auto topic : {kElementwiseRecipes, kMovementRecipes, kLayerRecipes}) {
      for (const Recipe& recipe : topic) {
        for (const std::string_view name : absl::StrSplit(recipe.operators, ' ')) {
          if (!onnx::operators().contains(name)) fail<InternalError>("the importer lacks {}", name);
          by_name.emplace(name, &recipe);
        }
      }
    }
    return by_name;
  }();
  return table;
}

std::string add_operator(ModelDraft& draft, const std::string& type, const Names& operands) {
  const onnx::Signature* signature = onnx::signature_of(type, draft.opset());
  if (signature == nullptr || !draft.filter().admits(type)) return "";
  const Recipe& recipe = *recipes().at(type);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    try {
      NodeProposal proposal{draft, draft.random(), *signature, {type, operands, {""}}, draft.usual_type(),
                            {}};
      // A recipe with no ranks makes all its operands itself.
      if (recipe.least_rank <= recipe.greatest_rank) {
        if (operands.empty() || operands[0].empty())
          proposal.operand(0, first_operand(draft, recipe, *signature, attempt));
        const Array& first = draft.value(proposal.node.inputs[0]);
        proposal.type = first.dtype();
        proposal.shape = first.shape();
        if (!suits(recipe, *signature, proposal.type) || proposal.rank() < recipe.least_rank ||
            proposal.rank() > recipe.greatest_rank)
          return "";
      } else if (!operands.empty()) {
        return "";
      }
      if (recipe.propose != nullptr) recipe.propose(proposal);
      add_free_attributes(proposal, *onnx::operators().at(type));
      return draft.add(std::move(proposal.node));
    } catch (const InputError&) {
      continue;  // most recipes only make a valid node likely
    }
  }
  return "";
}

}  // namespace tenet::fuzz
