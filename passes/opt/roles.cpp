#include "passes/opt/roles.h"

#include <algorithm>

#include "passes/codegen/threads.h"
#include "passes/kernel.h"
#include "passes/opt/actions.h"

namespace tenet {
namespace {

/// Half of what a launch allows. A stage is private until its loops are given threads, so this must be roomy.
constexpr double kMostBytesOfAThread = 256 << 10;

/// The Matrix loops of an End make one vector between them.
size_t count_vectors(std::span<const UOp> ranges) {
  const auto is_pair = [](UOp range) { return range.role() == Role::Matrix && range.extent() == 2; };
  return with_role(ranges, Role::Vector).size() + (std::ranges::any_of(ranges, is_pair) ? 1 : 0);
}

void check_loops(UOp node, UOp kernel, const Target& target) {
  const std::span<const UOp> bound = node.bound_ranges();
  const size_t vectors = count_vectors(node.free_ranges());
  require(vectors + count_vectors(bound) <= 1, "a value would need two vector loops");
  require(node.op() != Op::Stage || vectors == 0, "a stage would be filled inside a vector loop");
  require(trip_count(with_role(node.free_ranges(), Role::Unrolled)) *
                  trip_count(with_role(bound, Role::Unrolled)) <=
              (target.has_groups() ? kMostCopiesInAThread : kMostCopies),
          "unrolling would make too many copies");

  const UOps parallel = with_role(bound, Role::Parallel);
  const bool outermost = std::ranges::count(kernel.sources(), node) > 0 &&
                         std::ranges::equal(parallel, bound.first(parallel.size()));
  require(parallel.empty() || outermost, "parallel loops must be outermost");
  if (node.op() == Op::Fold) {
    const auto unrolled = std::ranges::find(bound, Role::Unrolled, &UOp::role);
    const auto runs = [](UOp range) { return is_plain(range) || range.role() == Role::Matrix; };
    require(std::none_of(unrolled, bound.end(), runs), "a fold's unrolled loops must be innermost");
  }
}

void check_threads(UOp node, const Target& target) {
  const std::span<const UOp> bound = node.bound_ranges();
  const std::span<const UOp> free = node.free_ranges();
  require(trip_count(with_role(bound, Role::Lane)) <= kWarpLanes, "a warp has only 32 lanes");
  require(trip_count(with_role(bound, Role::Warp)) <= target.most_warps, "a group has too few warps");
  for (const Role role : {Role::Lane, Role::Warp, Role::Matrix}) {
    const bool nests = has_role(bound, role) && has_role(free, role);
    require(!nests || (role == Role::Matrix && node.op() == Op::Fold),
            "two nested loops would need the same threads");
  }
  if (node.op() == Op::End) {
    const size_t pairs = with_role(bound, Role::Matrix).size();
    require(pairs == 0 || pairs == 2, "the loops of a tensor core must stay in one nest");
  }
  if (node.op() == Op::Stage)
    require(!has_role(free, Role::Lane) || !is_shared(node), "a shared stage would differ between lanes");
  if (node.op() == Op::Fold && has_role(bound, Role::Vector))
    require(!reads_result(node), "a load of the result could not take its store's gate");
  if (node.op() == Op::Fold && std::ranges::any_of(bound, is_thread, &UOp::role)) {
    require(!reads_result(node), "threads would read what another overwrites");
    require(!has_role(free, Role::Matrix), "threads would share a step of a tensor core");
  }
}

}  // namespace

void check_roles(UOp kernel, const Target& target) {
  for (const UOp node : toposort(kernel)) {
    check_loops(node, kernel, target);
    if (target.has_groups()) check_threads(node, target);
  }
  if (!target.has_groups()) return;
  const auto [shared_bytes, private_bytes] = footprint_of(kernel);
  require(shared_bytes <= static_cast<double>(target.shared_bytes), "there is not enough shared memory");
  require(private_bytes <= kMostBytesOfAThread, "the stages of one thread would be too large");
}

}  // namespace tenet
