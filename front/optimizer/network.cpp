#include "front/optimizer/network.h"

#include <unordered_set>

namespace tenet::optimizer {
namespace {

constexpr int64_t kNodeCost = 1024;
constexpr int64_t kNodesPerProduct = 8;

/// Adds `change`, 1 or -1, to the uses of what the definition reads. Gives the cost of the steps that thereby
/// came into use or went out of it, and adds such values to `turned`.
int64_t count_uses(const Definition& definition, int change, std::vector<Value*>* turned = nullptr) {
  const auto turns = [&](int64_t& uses) { return (uses += change) == (change > 0 ? 1 : 0); };
  int64_t cost = 0;
  std::vector<Definition> pending = {definition};
  const auto count = [&](Value* value) {
    if (value == nullptr || !turns(value->uses)) return;
    pending.push_back(value->definition);
    if (turned != nullptr) turned->push_back(value);
  };
  while (!pending.empty()) {
    const Definition next = pending.back();
    pending.pop_back();
    if (Value* const* other = std::get_if<Value*>(&next)) count(*other);
    Step* const* step = std::get_if<Step*>(&next);
    if (step == nullptr || !turns((*step)->uses)) continue;
    cost += (*step)->cost;
    std::ranges::for_each((*step)->inputs, count);
    std::ranges::for_each((*step)->captured, count);
  }
  return cost;
}

}  // namespace

void Network::pin(Value& value) {
  value.is_pinned = true;
  count_uses(&value, 1);
}

int64_t Network::gain(const Value& value, const Definition& definition) {
  // The new uses come first, so that the walk stops at what both definitions need.
  const int64_t added = count_uses(definition, 1);
  const int64_t removed = count_uses(value.definition, -1);
  count_uses(value.definition, 1);
  count_uses(definition, -1);
  return removed - added;
}

std::vector<Value*> Network::redefine(Value& value, const Definition& definition) {
  std::vector<Value*> unused;
  count_uses(definition, 1);
  count_uses(std::exchange(value.definition, definition), -1, &unused);
  return unused;
}

std::vector<Step*> Network::steps() const {
  std::vector<Step*> order;
  std::unordered_set<Step*> seen;
  for (const Value* value : values) {
    if (value->uses > 0 && value->step() != nullptr && seen.insert(value->step()).second)
      order.push_back(value->step());
  }
  return order;
}

const Value& source_of(const Value& value) {
  const Value* source = &value;
  while (Value* const* other = std::get_if<Value*>(&source->definition)) source = *other;
  return *source;
}

int64_t cost_of(std::string_view type, int64_t computed_operands) {
  const bool multiplies = type == "Conv" || type == "ConvTranspose" || type == "MatMul" || type == "Gemm" ||
                          type == "Einsum" || type == "Attention";
  return kNodeCost * (multiplies ? kNodesPerProduct : 1) + computed_operands;
}

}  // namespace tenet::optimizer
