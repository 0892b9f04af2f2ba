#include "verify/equiv/sweep.h"

#include <algorithm>
#include <numeric>

#include "ir/core/build.h"
#include "ir/core/places.h"
#include "ir/core/symbolic.h"
#include "ir/core/typing.h"

namespace tenet::equiv {
namespace {

constexpr size_t kMostCandidates = 3;
constexpr size_t kMostViews = 24;
constexpr size_t kMostViewedAxes = 6;
/// Two, since a reduction may have been split. After more unmatched reductions on one path, no match is
/// sought.
constexpr int kMostUnmatched = 2;

bool computes(UOp node) { return !node.sources().empty() && !is_movement(node) && node.op() != Op::Sink; }

/// The tensors that are worth a proof of their own: reductions and scatters, and what is moved or used twice.
std::unordered_set<UOp> anchors_of(UOp sink) {
  std::unordered_set<UOp> anchors;
  NodeMap user_of;
  for (const UOp node : toposort(sink)) {
    if (is_long(node)) anchors.insert(node);
    for (const UOp source : node.sources()) {
      const bool has_another_user = user_of.try_emplace(source, node).first->second != node;
      if (computes(source) && (has_another_user || is_movement(node))) anchors.insert(source);
    }
  }
  return anchors;
}

Sizes squeezed(Sizes sizes) {
  std::erase(sizes, 1);
  return sizes;
}

UOp resized(UOp tensor, const Sizes& sizes) {
  return tensor.sizes() == sizes ? tensor : moved(Op::Reshape, tensor, {sizes});
}

/// Views of the tensor that have these sizes, likeliest first.
UOps views_of(UOp tensor, const Sizes& sizes) {
  const Sizes from = squeezed(tensor.sizes());
  const Sizes to = squeezed(sizes);
  UOps views;
  Ints order(from.size());
  std::iota(order.begin(), order.end(), 0);
  while (from.size() == to.size() && from.size() <= kMostViewedAxes && views.size() + 1 < kMostViews &&
         std::ranges::next_permutation(order).found) {
    if (std::ranges::equal(order, to, {}, [&](int64_t axis) { return from[axis]; }))
      views.push_back(resized(permute(resized(tensor, from), order), sizes));
  }
  views.insert(from == to ? views.begin() : views.end(), resized(tensor, sizes));
  return views;
}

}  // namespace

Sweep::Sweep(UOp first, UOp second, TensorProver& prover)
    : first_(first), prover_(prover), first_anchors_(anchors_of(first)) {
  for (const UOp node : toposort(first.sources())) {
    in_first_.insert(node);
    if (computes(node)) by_count_[{node.dtype(), product_of(node.sizes())}].push_back(node);
  }
  const std::unordered_set<UOp> anchors = anchors_of(second);
  second_ = transform(second, [&](UOp original, std::span<const UOp> sources) {
    const UOp node = original.with_sources(sources);
    return anchors.contains(original) && !in_first_.contains(node) ? matched(node) : node;
  });
}

const Sweep::Traits& Sweep::traits_of(UOp tensor) {
  for (const UOp node : toposort(tensor, [&](UOp reached) { return !traits_.contains(reached); })) {
    Traits traits{.skeleton = node.sources().empty() ? node.id() : static_cast<size_t>(node.op())};
    std::vector<size_t> skeletons;
    for (const UOp source : node.sources()) {
      const Traits& below = traits_.at(source);
      skeletons.push_back(below.skeleton);
      traits.depth = std::max(traits.depth, below.depth);
      traits.unmatched = std::max(traits.unmatched, below.unmatched);
      UOps all;
      std::ranges::set_union(traits.landmarks,
                             is_long(source) || is_buffer(source) ? UOps{source} : below.landmarks,
                             std::back_inserter(all), std::less());
      traits.landmarks = std::move(all);
    }
    if (has_flag(node.op(), Commutative)) std::ranges::sort(skeletons);
    traits.skeleton = is_movement(node) ? skeletons[0]
                                        : std::accumulate(skeletons.begin(), skeletons.end(), traits.skeleton,
                                                          hash_combine);
    traits.depth += is_long(node) ? 1 : 0;
    traits.unmatched += is_long(node) && !in_first_.contains(node) ? 1 : 0;
    traits_.emplace(node, std::move(traits));
  }
  return traits_.at(tensor);
}

UOps Sweep::candidates_for(UOp tensor) {
  const Traits& wanted = traits_of(tensor);
  if (wanted.unmatched > kMostUnmatched) return {};
  std::vector<std::tuple<bool, size_t, int, bool, UOp>> ranked;
  for (const UOp other : by_count_[{tensor.dtype(), product_of(tensor.sizes())}]) {
    const Traits& traits = traits_of(other);
    const int apart = std::abs(traits.depth - wanted.depth);
    if (apart > 1 || !(traits.skeleton == wanted.skeleton || first_anchors_.contains(other))) continue;
    UOps unshared;
    std::ranges::set_symmetric_difference(traits.landmarks, wanted.landmarks, std::back_inserter(unshared),
                                          std::less());
    if (is_long(tensor) ? other.op() != tensor.op() : !unshared.empty()) continue;
    ranked.emplace_back(traits.skeleton != wanted.skeleton, unshared.size(), apart, other.op() != tensor.op(),
                        other);
  }
  std::sort(ranked.begin(), ranked.end());
  UOps candidates;
  for (size_t rank = 0; rank < std::min(ranked.size(), kMostCandidates); ++rank)
    candidates.push_back(std::get<UOp>(ranked[rank]));
  return candidates;
}

UOp Sweep::matched(UOp tensor) {
  const UOps candidates = candidates_for(tensor);
  std::string obstacle = "the first program has nothing like it";
  for (const UOp candidate : candidates) {
    const bool is_likeliest = candidate == candidates[0];
    const bool is_alike = traits_of(candidate).landmarks == traits_of(tensor).landmarks;
    const UOps views = views_of(candidate, tensor.sizes());
    for (const UOp view : std::span(views).first(is_likeliest && is_alike ? views.size() : 1)) {
      const bool is_first = view == views[0];
      const Ruling ruling =
          prover_.same(view, tensor, is_first && is_alike ? Effort::Thorough : Effort::Quick);
      if (ruling.is_proved()) return view;
      if (!is_likeliest || !is_first) continue;
      obstacle =
          fmt::format("the nearest in the first program is {}, but {}", describe(candidate), ruling.detail);
    }
  }
  obstacles_.emplace(tensor, obstacle);
  return tensor;
}

std::string Sweep::describe(UOp tensor) {
  const auto* reduce = std::get_if<ReduceArg>(&tensor.arg());
  const int before = traits_of(tensor).depth - (is_long(tensor) ? 1 : 0);
  return fmt::format("the `{}` of {}{}", reduce != nullptr ? name_of(reduce->kind) : format_as(tensor.op()),
                     type_of(tensor),
                     before == 0 ? "" : fmt::format(" after {} reduction{}", before, before == 1 ? "" : "s"));
}

Ruling Sweep::compare_results(size_t position) {
  const Ruling ruling = prover_.same(first_[position], second_[position], Effort::Final);
  if (ruling.is_proved()) return {};
  for (const UOp node :
       toposort(second_[position], [&](UOp reached) { return !in_first_.contains(reached); })) {
    const auto found = obstacles_.find(node);
    if (found == obstacles_.end()) continue;
    return Ruling::unknown(
        fmt::format("the proof stops at {} in the second program: {}", describe(node), found->second));
  }
  return ruling.about("the proof stops at the results themselves");
}

Ruling Sweep::derive_result(size_t position, std::span<const UOp> premises) {
  const UOp wanted = second_[position];
  if (std::ranges::count(premises, wanted) != 0) return {};
  size_t tried = 0;
  for (const UOp premise : premises) {
    if (product_of(premise.sizes()) != product_of(wanted.sizes()) ||
        traits_of(premise).landmarks != traits_of(wanted).landmarks)
      continue;
    for (const UOp view : views_of(premise, wanted.sizes())) {
      if (++tried <= kMostViews && prover_.implies(view, wanted)) return {};
    }
  }
  if (prover_.implies(broadcast_to_sizes(wanted.graph().boolean(true), wanted.sizes()), wanted)) return {};
  return Ruling::unknown("it does not follow from a check of the first program");
}

}  // namespace tenet::equiv
