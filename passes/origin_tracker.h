#pragma once

#include <set>

#include "ir/program/origins.h"
#include "passes/observer.h"

namespace tenet {

/// Follows the nodes of a model through one compilation, to tell which of them each call computes.
///
/// Each list that it gives starts with the nodes that reduce, and ends with those that only move elements.
/// Within those groups it has the model's order. What no node made, such as a gradient, has no origin.
class OriginTracker : public Observer {
 public:
  using ByCall = std::unordered_map<UOp, std::vector<Origin>>;

  /// `origins` must outlive it.
  explicit OriginTracker(const Origins& origins) : origins_(origins) {}

  /// Of a tensor after the early rewrites, or of a loop nest, as the schedule now has them.
  std::vector<Origin> origins_of(UOp node) const;
  /// For each call of the kernel graph, before or after it is optimised. A call that only prepares an operand
  /// has the origins of those that read it.
  ByCall origins_of_calls(UOp kernel_graph) const;

  void tensors_rewritten(UOp sink, const Relocations& successors) override;
  void ranges_applied(UOp sink, const NodeMap& buffer_of, const Nests& program) override;
  void nests_changed(std::string_view pass, const Nests& before, const Nests& after,
                     const Relocations& relocations) override;
  void calls_made(const Nests& program, const NodeMap& state_of, UOp kernel_graph) override;

 private:
  enum class Work : uint8_t { Reduces, Computes, Moves };
  /// What is done for a node, and the position of its result among the Origins.
  using Shares = std::set<std::pair<Work, size_t>>;
  using ByNode = std::unordered_map<UOp, Shares>;

  static Work work_of(UOp tensor);
  ByNode results_in(std::span<const UOp> tensors) const;
  ByNode surviving_results(UOp sink, const Relocations& successors) const;
  void add_shares(Shares& shares, UOp tensor) const;
  std::vector<Origin> listed(const Shares& shares) const;

  const Origins& origins_;
  ByNode of_tensor_;
  ByNode of_buffer_;
  /// Later passes rebuild the calls, but keep the memory that each writes, and the order of those writes.
  std::unordered_map<UOp, std::vector<Shares>> of_writes_;
};

}  // namespace tenet
