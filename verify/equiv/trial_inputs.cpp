#include "verify/equiv/trial_inputs.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/eval/evaluator.h"
#include "ir/eval/tensors.h"
#include "ir/program/specialize.h"

namespace tenet::equiv {
namespace {

constexpr std::array kDistributions = {Distribution::Moderate, Distribution::Whole, Distribution::Edges,
                                       Distribution::Bits};
/// Enough to halve any integer down to 0.
constexpr int kMostMendings = 66;

bool fits_default(const DeclaredInput& input, const Array& array) {
  return input.default_value && type_of(*input.default_value) == type_of(array);
}

/// Values that are likelier to pass a check. Halving integers soon makes them valid as indices, and keeps
/// them evenly spread.
Array tamed(const Array& array, bool drops_signs) {
  const DType type = array.dtype();
  Array result = array.clone();
  for (int64_t position = 0; position < array.size() && type != DType::Bool; ++position) {
    if (is_float(type)) {
      const double value = array.at(position).as_double();
      result.set(position, Scalar::from_double(type, drops_signs ? std::abs(value) : value));
    } else {
      const Wide half = array.at(position).as_int() / 2;
      result.set(position, Scalar::from_int(type, drops_signs && half < 0 ? -half : half));
    }
  }
  return result;
}

void place(const Lead::Element& element, Array& array) {
  int64_t position = 0;
  for (size_t axis = 0; axis < element.index.size(); ++axis) {
    const int64_t size = array.shape()[axis];
    if (element.index[axis] < 0 || element.index[axis] >= size) return;
    position = position * size + element.index[axis];
  }
  array = array.clone();
  array.set(position, element.value);
}

}  // namespace

TrialInputs::TrialInputs(const Claim& claim) : structures_(claim) {
  for (const DeclaredInput& input : claim.inputs) {
    if (input.is_dim()) variables_.push_back(size_variables(input.param).at(0));
    if (!input.is_dim()) params_.push_back(input);
  }
  UOps findings;
  for (const DataCheck& premise : claim.premises) {
    findings.push_back(premise.finding);
    std::vector<DeclaredInput>& read = read_.emplace_back();
    for (const UOp param : find_all(premise.finding, Op::Param))
      read.push_back(*std::ranges::find(params_, param, &DeclaredInput::param));
  }
  if (!findings.empty()) findings_ = claim.first.graph().make(Op::Sink, findings, Names(findings.size()));
}

std::optional<Inputs> TrialInputs::structured(size_t number) const {
  return mended(with_structure(number, {}), false);
}

std::optional<Inputs> TrialInputs::completed(const Inputs& given) const {
  SizeValues sizes;
  Inputs taken;
  for (const DeclaredInput& input : params_) {
    if (!given.contains(input.name())) continue;
    sizes.merge(bind_sizes(input.param, given));
    taken.emplace(input.name(), eval::input_of(input.param, given, sizes));
  }
  const Inputs ordinary = with_structure(0, sizes);
  taken.merge(mended(ordinary, false).value_or(ordinary));
  return blamed(taken) == nullptr ? std::optional(taken) : std::nullopt;
}

std::optional<Inputs> TrialInputs::random(uint64_t seed, const SizeValues& sizes) const {
  const uint64_t round = seed / kDistributions.size();
  return mended(drawn(kDistributions[seed % kDistributions.size()], seed, sizes), round % 2 == 1);
}

std::optional<Inputs> TrialInputs::following(const Lead& lead) const {
  const Inputs ordinary = drawn(Distribution::Whole, 0, lead.sizes);
  Inputs inputs = mended(ordinary, true).value_or(ordinary);
  for (const Lead::Element& element : lead.elements) place(element, inputs.at(element.input));
  if (blamed(inputs) == nullptr) return inputs;
  // The solver was free to choose elements that the premises forbid, so keep only those that they allow.
  std::optional<Inputs> valid = mended(ordinary, true);
  for (const Lead::Element& element : lead.elements) {
    if (!valid) break;
    inputs = *valid;
    place(element, inputs.at(element.input));
    if (blamed(inputs) == nullptr) valid = inputs;
  }
  return valid;
}

Inputs TrialInputs::without_shown_sizes(Inputs inputs) const {
  for (const DeclaredInput& input : params_) {
    for (const Size& size : input.param.sizes()) {
      if (size.variables().size() == 1 && size == Size(size.variables()[0]))
        inputs.erase(size.variables()[0].name);
    }
  }
  return inputs;
}

Inputs TrialInputs::drawn(Distribution distribution, uint64_t seed, SizeValues sizes) const {
  return filled(seed, std::move(sizes), [&](UOp param, const Shape& shape, uint64_t turn) {
    Array array(param.dtype(), shape);
    const uint64_t start = scrambled(seed, turn);
    for (int64_t position = 0; position < array.size(); ++position)
      array.set(position, sample(array.dtype(), distribution, start + position));
    return array;
  });
}

Inputs TrialInputs::with_structure(size_t number, SizeValues sizes) const {
  // The first round keeps to small sizes and to the defaults, which are often weights.
  return filled(number / kStructures, std::move(sizes), [&](UOp param, const Shape& shape, uint64_t turn) {
    return structures_.values(param, shape, number, turn);
  });
}

/// Sizes are mostly small, which is quick and easy to read.
Inputs TrialInputs::filled(uint64_t seed, SizeValues sizes, const Filler& fill) const {
  for (const auto& [name, least, greatest] : variables_) {
    const uint64_t choice = scrambled(seed, sizes.size());
    const int64_t above = seed == 0 ? 2 : static_cast<int64_t>(choice / 8 % (choice % 8 == 0 ? 1024 : 8));
    sizes.try_emplace(name, seed % 16 == 15 ? greatest : std::min(least + above, greatest));
  }
  Inputs inputs;
  for (const DeclaredInput& input : params_) {
    const TensorType type{input.param.dtype(), shape_at(input.param.sizes(), sizes)};
    const bool keeps_default = seed % 5 == 0 && input.default_value && type_of(*input.default_value) == type;
    inputs.emplace(input.name(),
                   keeps_default ? *input.default_value : fill(input.param, type.shape, inputs.size()));
  }
  for (const auto& [name, value] : sizes) inputs.emplace(name, size_entry(value));
  return inputs;
}

const std::vector<DeclaredInput>* TrialInputs::blamed(const Inputs& inputs) const {
  if (!findings_) return nullptr;
  const std::vector<Array> findings = evaluate(findings_, inputs);
  for (size_t premise = 0; premise < findings.size(); ++premise) {
    if (findings[premise].at(0).as_int() != kNothingWrong) return &read_[premise];
  }
  return nullptr;
}

std::optional<Inputs> TrialInputs::mended(Inputs inputs, bool drops_signs) const {
  for (int attempt = 0; attempt < kMostMendings; ++attempt) {
    const std::vector<DeclaredInput>* suspects = blamed(inputs);
    if (suspects == nullptr) return inputs;
    bool has_changed = false;
    for (const DeclaredInput& input : *suspects) {
      Array& array = inputs.at(input.name());
      const Array next = fits_default(input, array) ? *input.default_value : tamed(array, drops_signs);
      has_changed |= next != std::exchange(array, next);
    }
    if (!has_changed) break;
  }
  return std::nullopt;
}

}  // namespace tenet::equiv
