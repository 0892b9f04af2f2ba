#include "verify/equiv/scalar_prover.h"

#include <array>

#include "verify/equiv/samples.h"

namespace tenet::equiv {
namespace {

constexpr unsigned kStepLimit = 1'000'000;
constexpr unsigned kWholeLimit = 8'000'000;
constexpr uint64_t kTrials = 128;
constexpr int kMostFailedMerges = 8;

Scalar sample_of(UOp var, uint64_t trial) {
  const auto& arg = var.arg_as<VarArg>();
  const uint64_t seed = scrambled(trial, std::hash<std::string>()(arg.name));
  if (!arg.min || !arg.max) return sample(var.dtype(), static_cast<Distribution>(trial % 4), seed);
  return Scalar::from_int(var.dtype(), *arg.min + seed % (Wide{*arg.max} - *arg.min + 1));
}

std::vector<NodeValues> simulate(const UOps& nodes) {
  std::vector<NodeValues> trials;
  for (uint64_t trial = 0; trial < kTrials; ++trial) {
    try {
      evaluate_terms(nodes, trials.emplace_back(), [&](UOp var) { return sample_of(var, trial); });
    } catch (const IndexOverflow&) {
      trials.pop_back();
    }
  }
  return trials;
}

}  // namespace

ScalarProver::ScalarProver(const Deadline& deadline, std::vector<std::string>* scripts)
    : deadline_(deadline), steps_(kStepLimit, scripts, &deadline), solver_(kWholeLimit, scripts, &deadline) {}

UOp ScalarProver::merged(UOp left, UOp right, std::span<const NodeValues> trials) {
  const auto signature = [&](UOp node) {
    auto hash = static_cast<size_t>(node.dtype());
    for (const NodeValues& values : trials) hash = hash_combine(hash, values.at(node).bits());
    return hash;
  };
  const UOps parts = toposort(left);
  const std::unordered_set<UOp> in_left(parts.begin(), parts.end());
  std::unordered_map<size_t, UOp> alike;
  for (const UOp node : parts) alike.emplace(signature(node), node);
  int failures = 0;
  return transform(right, [&](UOp original, std::span<const UOp> sources) {
    const UOp node = original.with_sources(sources);
    const auto twin = alike.find(signature(original));
    if (in_left.contains(node) || twin == alike.end() || twin->second.dtype() != node.dtype() ||
        failures >= kMostFailedMerges || deadline_.has_passed())
      return node;
    if (steps_.same(twin->second, node, {.ops = ~std::bitset<kOpCount>()}).is_proved()) return twin->second;
    ++failures;
    return node;
  });
}

smt::Answer<NodeValues> ScalarProver::find_difference(UOp left, UOp right) {
  if (left == right) return {smt::Status::Unsat};
  const std::vector<NodeValues> trials = simulate(toposort(std::array{left, right}));
  for (const NodeValues& values : trials) {
    if (values.at(left) != values.at(right)) return {smt::Status::Sat, values};
  }
  right = merged(left, right, trials);
  if (left == right) return {smt::Status::Unsat};
  return deadline_.has_passed() ? smt::Answer<NodeValues>() : solver_.find_difference(left, right);
}

}  // namespace tenet::equiv
