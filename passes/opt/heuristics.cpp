#include "passes/opt/heuristics.h"

#include <algorithm>
#include <cmath>

#include "ir/traverse.h"
#include "passes/accesses.h"
#include "passes/kernel.h"
#include "passes/opt/groups.h"
#include "passes/opt/optimize.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

/// Several times the cost of waking the other cores and of moving their share of the data to them.
constexpr double kLeastSharedCycles = 20'000;
/// With this many tasks each, cores finish at nearly the same time.
constexpr int64_t kTasksPerCore = 16;

/// Splits one loop that an address divides by a factor of its extent, which removes the division.
bool split_one_divided_loop(KernelEditor& editor) {
  for (const UOp access : find_all(editor.kernel(), Op::Index)) {
    for (const UOp node : toposort(editor.context().simplify(flat_offset(access)))) {
      const bool divides = node.op() == Op::FloorDiv || node.op() == Op::FloorMod;
      if (!divides || node[0].op() != Op::Range || !node[1].is_const()) continue;
      const auto divisor = static_cast<int64_t>(node[1].value().as_int());
      if (divisor > 1 && divisor < node[0].extent() && node[0].extent() % divisor == 0) {
        editor.split(range_id(node[0]), divisor);
        return true;
      }
    }
  }
  return false;
}

/// Whether the two loops only walk memory, and do so as one longer loop would.
bool are_contiguous(const UOps& nodes, UOp outer, UOp inner, PassContext& context) {
  return outer.role() == inner.role() && std::ranges::all_of(nodes, [&](UOp node) {
           const auto is_counter = [&](UOp source) {
             return source.dtype() == DType::Index && (source.depends_on(outer) || source.depends_on(inner));
           };
           if (node.op() == Op::Index) {
             const std::optional<int64_t> stride = stride_of(node, inner, context);
             return stride && stride_of(node, outer, context) == *stride * inner.extent();
           }
           if (node.op() == Op::Stage) return node.depends_on(outer) == node.depends_on(inner);
           return node.dtype() == DType::Index || std::ranges::none_of(node.operands(), is_counter);
         });
}

/// Merges one pair of contiguous loops, which leaves fewer and longer loops, with fewer tails.
bool merge_one_pair(KernelEditor& editor) {
  const UOps nodes = toposort(editor.kernel());
  for (const UOp node : nodes) {
    const std::span<const UOp> ranges = node.bound_ranges();
    for (size_t i = 1; i < ranges.size(); ++i) {
      if (!are_contiguous(nodes, ranges[i - 1], ranges[i], editor.context())) continue;
      editor.apply({Kind::Merge, ids_of(ranges.subspan(i - 1, 2))});
      return true;
    }
  }
  return false;
}

void finish(Tuning& tuning) {
  // What runs only once is not worth the time that more code takes to compile.
  if (std::count(tuning.constant.begin() + 1, tuning.constant.end(), false) > 0) unroll_transposes(tuning);
  spread_over_cores(tuning);
  for (const Action& prefetch : tuning.prefetches) {
    if (tuning.target().prefetches && tuning.decisions.whether(true)) tuning.editor.try_apply(prefetch);
  }
  // Where a loop cannot be peeled, its gates stay and the kernel is only slower.
  for (const int64_t id : tuning.ragged) tuning.editor.try_apply({Kind::Peel, {id}});
}

}  // namespace

double estimated_cycles(const UOps& nodes) {
  double cycles = 0;
  for (const UOp node : nodes) {
    if (node.dtype() == DType::Index || node.op() == Op::Index) continue;
    double trips = trip_count(node.free_ranges()) * trip_count(node.bound_ranges());
    for (const auto ranges : {node.free_ranges(), node.bound_ranges()}) {
      for (const UOp range : ranges)
        trips /= range.role() == Role::Vector ? static_cast<double>(range.extent()) : 1;
    }
    cycles += trips * (has_flag(node.op(), Transcendental) ? kTranscendentalCycles : 1);
  }
  return cycles;
}

double imbalance(double tasks, const Target& target) {
  const double rounds = std::floor(tasks / target.cores);
  return (rounds + std::min(tasks - rounds * target.cores, 1.0)) * target.cores / tasks;
}

bool worth_sharing(double cycles, const Target& target) {
  return target.cores > 1 && cycles >= kLeastSharedCycles;
}

void spread_over_cores(Tuning& tuning) {
  KernelEditor& editor = tuning.editor;
  const Target& target = tuning.target();
  if (!worth_sharing(estimated_cycles(toposort(editor.kernel())), target)) return;
  const UOp nest = editor.kernel()[0];
  // What a task shares with others, each computes again: so tasks stop where stages and folds stop varying.
  UOps shared = toposort(nest);
  std::erase_if(shared, [](UOp node) {
    return (node.op() != Op::Stage && node.op() != Op::Fold) ||
           (node.op() == Op::Stage && node.free_ranges().empty());
  });
  int64_t tasks = 1;
  for (const UOp range : nest.bound_ranges()) {
    const auto repeats = [&](UOp node) { return !node.depends_on(range); };
    if (range.role() != Role::Serial || tasks >= kTasksPerCore * target.cores) return;
    if (range.extent() > 1 && std::ranges::any_of(shared, repeats)) return;
    // The tails of a peeled loop run after all other tasks, and fetch again what they share with those.
    const bool has_tail = tasks > 1 && std::ranges::count(tuning.ragged, range_id(range)) > 0;
    if (has_tail &&
        !tuning.decisions.whether(imbalance(static_cast<double>(tasks), target) > kSlightImbalance))
      return;
    editor.apply({Kind::Parallelize, {range_id(range)}});
    tasks *= range.extent();
  }
}

int64_t lanes_for(const UOps& nodes, const Target& target) {
  int widest = byte_size(DType::F32);
  for (const UOp node : nodes) {
    const bool accessed = node.op() == Op::Load || node.op() == Op::Fold || node.op() == Op::Index;
    if (accessed) widest = std::max(widest, byte_size(node.dtype()));
  }
  return target.vector_bytes / widest;
}

int64_t split_noting_tail(Tuning& tuning, int64_t id, int64_t amount) {
  const int64_t extent = tuning.editor.range(id).extent();
  if (extent > amount && extent % amount != 0) tuning.ragged.push_back(id);
  return tuning.editor.split(id, amount);
}

Ints split_into_vectors(Tuning& tuning, int64_t id, int64_t lanes, int64_t count) {
  KernelEditor& editor = tuning.editor;
  Ints inner{split_noting_tail(tuning, id, lanes * count)};
  if (count > 1) {
    inner.push_back(editor.split(inner[0], lanes));
    editor.apply({Kind::Unroll, {inner[0]}});
  }
  editor.apply({Kind::Vectorize, {inner.back()}});
  return inner;
}

bool reads_constant(UOp access, const std::vector<bool>& constant) {
  return in_space(access[0], Space::Argument) && constant[access[0].arg_as<BufferArg>().id];
}

void pack_operand(KernelEditor& editor, UOp access, const Ints& loops) {
  const UOps values = stageable_values(editor.kernel());
  const auto value = std::ranges::find_if(values, [&](UOp node) { return node[0] == access; });
  Action stage{Kind::Stage, loops, value - values.begin()};
  std::erase_if(stage.loops, [&](int64_t id) { return !access.depends_on(editor.range(id)); });
  // Packing only saves time, so the kernel goes on without it where the stage would be too large.
  editor.try_apply(stage);
}

Ints ids_of(std::span<const UOp> ranges) {
  Ints ids;
  std::ranges::transform(ranges, std::back_inserter(ids), range_id);
  return ids;
}

Ints first_loops(UOp kernel, Op binder) {
  Ints ids;
  for (const UOp node : find_all(kernel, binder)) {
    if (!node.bound_ranges().empty()) ids.push_back(range_id(node.bound_ranges()[0]));
  }
  return ids;
}

void finish_copy(KernelEditor& editor, const std::vector<bool>& constant) {
  Decisions decisions;
  Tuning tuning{editor, constant, decisions};
  tuning.target().has_groups() ? spread_over_groups(tuning) : finish(tuning);
}

void apply_decisions(KernelEditor& editor, const std::vector<bool>& constant, Decisions& decisions) {
  if (trip_count(find_all(editor.kernel(), Op::Range)) == 0) return;
  while (split_one_divided_loop(editor)) {
  }
  while (merge_one_pair(editor)) {
  }
  Tuning tuning{editor, constant, decisions};
  block_rows(tuning);
  if (tuning.target().has_groups()) return spread_over_groups(tuning);
  const Ints folds = first_loops(editor.kernel(), Op::Fold);
  bool has_tiles = false;
  for (const int64_t id : first_loops(editor.kernel(), Op::End)) {
    const UOp nest = editor.binder(id);
    if (nest && tile_contraction(tuning, nest)) {
      has_tiles = true;
    } else {
      vectorize_nest(tuning, id);
    }
  }
  for (const int64_t id : folds) vectorize_fold(tuning, id);
  if (!has_tiles) prefetch_rows(tuning);
  finish(tuning);
}

void apply_heuristic(KernelEditor& editor, const std::vector<bool>& constant) {
  Decisions decisions;
  apply_decisions(editor, constant, decisions);
}

}  // namespace tenet
