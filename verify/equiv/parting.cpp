#include "verify/equiv/parting.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/core/places.h"
#include "ir/eval/evaluator.h"

namespace tenet::equiv {
namespace {

/// Two tensors agree if they are this many times closer than the results that differ.
constexpr double kCloserThanResults = 16;
constexpr double kLoosestAgreement = 1e-4;

UOp beneath_movement(UOp tensor) {
  while (is_movement(tensor)) tensor = tensor[0];
  return tensor;
}

std::unordered_set<UOp> reached_from(std::span<const UOp> roots) {
  const UOps nodes = toposort(roots);
  return {nodes.begin(), nodes.end()};
}

/// The nodes that compute something from an input. A text file names none, so there each op counts as one.
Origins computing_nodes(UOp sink, const Origins& origins) {
  std::unordered_set<UOp> varying;
  Origins nodes;
  for (const UOp node : toposort(sink.sources())) {
    const auto varies = [&](UOp source) { return varying.contains(source); };
    if (node.op() != Op::Param && std::ranges::none_of(node.sources(), varies)) continue;
    varying.insert(node);
    if (origins.empty() && !node.sources().empty()) nodes.push_back({{"", std::string(op_name(node))}, node});
  }
  std::ranges::copy_if(origins, std::back_inserter(nodes),
                       [&](const NodeResult& node) { return varying.contains(node.tensor); });
  return nodes;
}

/// What no change of layout alters.
struct Moments {
  explicit Moments(const Array& array) {
    for (int64_t position = 0; position < array.size(); ++position) {
      const double value = number_at(array, position);
      not_finite += std::isfinite(value) ? 0 : 1;
      if (!std::isfinite(value)) continue;
      sum += value;
      size += std::abs(value);
      largest = std::max(largest, std::abs(value));
    }
  }

  int64_t not_finite = 0;
  double sum = 0;
  double size = 0;
  double largest = 0;
};

bool agree(const Array& a, const Moments& ours, const Array& b, const Moments& theirs, double tolerance) {
  const double slack = std::max(tolerance, 1e-12) * ours.size;
  if (a.size() != b.size() || ours.not_finite != theirs.not_finite ||
      std::abs(ours.sum - theirs.sum) > slack || std::abs(ours.size - theirs.size) > slack)
    return false;
  for (int64_t position = 0; position < a.size() && a.shape() == b.shape(); ++position) {
    if (std::abs(number_at(a, position) - number_at(b, position)) > tolerance * ours.largest) return false;
  }
  return true;
}

}  // namespace

UOps node_results(const Claim& claim) {
  UOps tensors;
  for (const NodeResult& node : computing_nodes(claim.first, claim.first_origins))
    tensors.push_back(node.tensor);
  for (const NodeResult& node : computing_nodes(claim.second, claim.second_origins))
    tensors.push_back(node.tensor);
  return tensors;
}

std::unordered_set<UOp> agreeing_results(const Claim& claim, const Sighting& sighting, double rounding,
                                         const Deadline& deadline) {
  const double tolerance =
      rounding == 0 ? 0 : std::min(sighting.share / kCloserThanResults, kLoosestAgreement);
  if (sighting.difference == 0 || tolerance < rounding) return {};
  // A text file's nodes include the products of a contraction, which are too many to hold.
  std::unordered_set<UOp> terms;
  for (const UOp sink : {claim.first, claim.second}) {
    for (const UOp reduce : find_all(sink, Op::Reduce)) {
      if (reduce[0].op() == Op::Mul) terms.insert(reduce[0]);
    }
  }
  UOps tensors;
  std::ranges::transform(node_results(claim), std::back_inserter(tensors), beneath_movement);
  std::erase_if(tensors, [&](UOp tensor) { return terms.contains(tensor); });
  if (tensors.empty()) return {};
  std::vector<Array> values;
  try {
    values = evaluate(claim.first.graph().make(Op::Sink, tensors, Names(tensors.size())), sighting.inputs,
                      {.cancellation = cancelled_at(deadline)});
  } catch (const OutOfTime&) {
    return {};
  }
  const std::vector<Moments> moments(values.begin(), values.end());
  const std::unordered_set<UOp> in_first = reached_from(claim.first.sources());
  const std::unordered_set<UOp> in_second = reached_from(claim.second.sources());
  std::unordered_set<UOp> agreeing;
  for (size_t a = 0; a < tensors.size(); ++a) {
    // A tensor of zeros, or of bools, agrees with too many others to mean anything.
    if (!in_first.contains(tensors[a]) || moments[a].size == 0 || !is_float(tensors[a].dtype())) continue;
    for (size_t b = 0; b < tensors.size(); ++b) {
      if (in_second.contains(tensors[b]) && agree(values[a], moments[a], values[b], moments[b], tolerance))
        agreeing.insert({tensors[a], tensors[b]});
    }
  }
  return agreeing;
}

Parting parting_of(const Claim& claim, size_t result, const std::unordered_set<UOp>& matched) {
  const std::array sinks{claim.first, claim.second};
  const std::array<std::unordered_set<UOp>, 2> wholes{reached_from(sinks[0].sources()),
                                                      reached_from(sinks[1].sources())};
  const auto first_unmatched = [&](size_t side, const Origins& origins) {
    const UOp end = sinks[side][result];
    const std::unordered_set<UOp> needed = reached_from({&end, 1});
    UOps known;
    std::ranges::copy_if(needed, std::back_inserter(known), [&](UOp tensor) {
      return matched.contains(tensor) || wholes[1 - side].contains(tensor);
    });
    const std::unordered_set<UOp> settled = reached_from(known);
    // If all that it computes is matched, the difference lies in how its last node lays the result out.
    Origin last;
    for (const auto& [origin, tensor] : computing_nodes(sinks[side], origins)) {
      if (!needed.contains(tensor)) continue;
      if (!settled.contains(beneath_movement(tensor)) && !is_buffer(beneath_movement(tensor))) return origin;
      last = origin;
    }
    return last;
  };
  return {first_unmatched(0, claim.first_origins), first_unmatched(1, claim.second_origins)};
}

}  // namespace tenet::equiv
