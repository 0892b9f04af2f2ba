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
constexpr size_t kMostRelatives = 48;
constexpr size_t kMostViews = 24;
constexpr size_t kMostViewedAxes = 6;
/// Two, since a reduction may have been split. After more unmatched reductions on one path, no match is
/// sought.
constexpr int kMostUnmatched = 2;

bool computes(UOp node) { return !node.sources().empty() && !is_movement(node) && node.op() != Op::Sink; }

UOp beneath_all_views(UOp tensor) {
  while (has_flag(tensor.op(), View)) tensor = tensor[0];
  return tensor;
}

/// A part of a computed tensor, such as one projection of three that were merged.
bool is_part(UOp node) { return node.op() == Op::Shrink && computes(beneath_all_views(node)); }

bool begins_kin(UOp node) {
  const Op op = node.op();
  return is_float(node.dtype()) && (op == Op::Reduce || op == Op::Sqrt || has_flag(op, Transcendental));
}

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
    if (computes(node) || is_part(node)) by_count_[{node.dtype(), product_of(node.sizes())}].push_back(node);
  }
  const std::unordered_set<UOp> anchors = anchors_of(second);
  second_ = transform(second, [&](UOp original, std::span<const UOp> sources) {
    const UOp node = original.with_sources(sources);
    Match match;
    if (!in_first_.contains(node) && !prover.is_out_of_time()) {
      const bool is_anchor = anchors.contains(original);
      if (is_anchor || (is_part(node) && !in_first_.contains(beneath_all_views(node))))
        match = matched_by_form(node);
      if (is_anchor && !match.tensor && prover.uses_solver()) match = matched_by_solver(node);
    }
    if (!match.tensor) match.tensor = node;
    for (const UOp source : original.sources())
      match.rounding = std::max(match.rounding, matches_.at(source).rounding);
    return (matches_[original] = match).tensor;
  });
  for (const UOp result : second.sources()) roundings_.push_back(matches_.at(result).rounding);
  for (const UOp node : toposort(second_)) {
    if (in_first_.contains(node)) in_both_.insert(node);
  }
}

bool Sweep::has_counterpart(UOp tensor) const {
  for (;; tensor = tensor[0]) {
    const auto found = matches_.find(tensor);
    if (in_both_.contains(found == matches_.end() ? tensor : beneath_all_views(found->second.tensor)))
      return true;
    if (!is_movement(tensor)) return false;
  }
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
      std::vector<size_t> kin;
      std::ranges::set_union(traits.kin, below.kin, std::back_inserter(kin));
      traits.kin = std::move(kin);
    }
    if (node.op() == Op::Param) traits.kin = {hash_combine(1, node.id())};
    if (begins_kin(node) && !traits.kin.empty()) {
      const size_t own = std::hash<std::string_view>()(op_name(node));
      traits.kin = {std::accumulate(traits.kin.begin(), traits.kin.end(), own, hash_combine)};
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

UOps Sweep::relatives_of(UOp tensor) {
  const Traits& wanted = traits_of(tensor);
  if (wanted.unmatched > kMostUnmatched + 1 || wanted.kin.empty()) return {};
  UOps relatives;
  std::ranges::copy_if(by_count_[{tensor.dtype(), product_of(tensor.sizes())}], std::back_inserter(relatives),
                       [&](UOp other) { return traits_of(other).kin == wanted.kin; });
  std::ranges::stable_partition(relatives,
                                [&](UOp other) { return traits_of(other).skeleton == wanted.skeleton; });
  relatives.resize(std::min(relatives.size(), kMostRelatives));
  return relatives;
}

Sweep::Match Sweep::matched_by_form(UOp tensor) {
  // A tensor's own layout is likeliest, so every relative is tried in that before any is tried in another.
  std::vector<std::pair<UOp, UOp>> queue;
  for (const UOp relative : relatives_of(tensor))
    queue.emplace_back(relative, views_of(relative, tensor.sizes())[0]);
  const size_t likeliest = queue.size();
  for (size_t turn = 0; turn < queue.size(); ++turn) {
    const auto [relative, view] = queue[turn];
    const Likeness found = prover_.same_form(view, tensor);
    if (found.ruling.is_proved()) return {view, found.rounding};
    if (found.differs_in_a_constant) with_other_constants_.insert(tensor);
    if (found.differs_in_a_constant && turn < likeliest) {
      obstacles_[tensor] = fmt::format("the nearest in the first program is {}, but {}", describe(relative),
                                       found.ruling.detail);
    }
    if (turn >= likeliest || !found.has_same_outline) continue;
    const UOps views = views_of(relative, tensor.sizes());
    for (const UOp other : std::span(views).subspan(1)) queue.emplace_back(relative, other);
  }
  return {};
}

Sweep::Match Sweep::matched_by_solver(UOp tensor) {
  const UOps candidates = candidates_for(tensor);
  std::string obstacle = "the first program has nothing like it";
  for (const UOp candidate : candidates) {
    const bool is_likeliest = candidate == candidates[0];
    const bool is_alike = traits_of(candidate).landmarks == traits_of(tensor).landmarks;
    const UOps views = views_of(candidate, tensor.sizes());
    for (const UOp view : std::span(views).first(is_likeliest && is_alike ? views.size() : 1)) {
      const bool is_first = view == views[0];
      const Likeness found =
          prover_.same(view, tensor, is_first && is_alike ? Effort::Thorough : Effort::Quick);
      if (found.ruling.is_proved()) return {view, found.rounding};
      if (!is_likeliest || !is_first) continue;
      obstacle = fmt::format("the nearest in the first program is {}, but {}", describe(candidate),
                             found.ruling.detail);
    }
  }
  obstacles_.emplace(tensor, obstacle);
  return {};
}

std::string Sweep::describe(UOp tensor) {
  const auto* reduce = std::get_if<ReduceArg>(&tensor.arg());
  const int before = traits_of(tensor).depth - (is_long(tensor) ? 1 : 0);
  return fmt::format("the `{}` of {}{}", reduce != nullptr ? name_of(reduce->kind) : format_as(tensor.op()),
                     type_of(tensor),
                     before == 0 ? "" : fmt::format(" after {} reduction{}", before, before == 1 ? "" : "s"));
}

Likeness Sweep::compare_results(size_t position) {
  Likeness likeness = prover_.same(first_[position], second_[position], Effort::Final);
  if (likeness.ruling.is_proved()) return {{}, std::max(likeness.rounding, roundings_[position])};
  const UOps unmatched =
      toposort(second_[position], [&](UOp reached) { return !in_first_.contains(reached); });
  likeness.differs_in_a_constant |=
      std::ranges::any_of(unmatched, [&](UOp node) { return with_other_constants_.contains(node); });
  const auto stop = std::ranges::find_if(unmatched, [&](UOp node) { return obstacles_.contains(node); });
  const bool is_inside = stop != unmatched.end();
  likeness.ruling.detail =
      fmt::format("{}the proof stops at {}: {}", prover_.is_out_of_time() ? "the time ran out, and " : "",
                  is_inside ? describe(*stop) + " in the second program" : "the results themselves",
                  is_inside ? obstacles_.at(*stop) : likeness.ruling.detail);
  return likeness;
}

Likeness Sweep::derive_result(size_t position, std::span<const UOp> premises) {
  const UOp wanted = second_[position];
  Likeness follows{{}, roundings_[position]};
  if (std::ranges::count(premises, wanted) != 0) return follows;
  size_t tried = 0;
  for (const UOp premise : premises) {
    if (product_of(premise.sizes()) != product_of(wanted.sizes()) ||
        traits_of(premise).landmarks != traits_of(wanted).landmarks)
      continue;
    for (const UOp view : views_of(premise, wanted.sizes())) {
      if (++tried <= kMostViews && prover_.implies(view, wanted)) return follows;
    }
  }
  if (prover_.implies(broadcast_to_sizes(wanted.graph().boolean(true), wanted.sizes()), wanted))
    return follows;
  return {Ruling::unknown("it does not follow from a check of the first program")};
}

}  // namespace tenet::equiv
