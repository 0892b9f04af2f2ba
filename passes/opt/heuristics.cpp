#include "passes/opt/heuristics.h"

#include <algorithm>

#include "ir/traverse.h"
#include "passes/accesses.h"
#include "passes/kernel.h"
#include "passes/opt/optimize.h"

namespace tenet {
namespace {

using Kind = Action::Kind;

/// Several times the cost of waking the other cores and of moving their share of the data to them.
constexpr double kLeastSharedCycles = 20'000;
/// With this many tasks each, cores finish at nearly the same time.
constexpr int64_t kTasksPerCore = 16;

double estimated_cycles(UOp kernel) {
  double cycles = 0;
  for (const UOp node : toposort(kernel)) {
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

}  // namespace

bool worth_sharing(double cycles, const Target& target) {
  return target.cores > 1 && cycles >= kLeastSharedCycles;
}

void spread_over_cores(KernelEditor& editor) {
  const Target& target = editor.context().target();
  if (!worth_sharing(estimated_cycles(editor.kernel()), target)) return;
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

int64_t split_noting_tail(KernelEditor& editor, int64_t id, int64_t amount, RaggedLoops& ragged) {
  const int64_t extent = editor.range(id).extent();
  if (extent > amount && extent % amount != 0) ragged.push_back(id);
  return editor.split(id, amount);
}

Ints split_into_vectors(KernelEditor& editor, int64_t id, int64_t lanes, int64_t count, RaggedLoops& ragged) {
  Ints inner{split_noting_tail(editor, id, lanes * count, ragged)};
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

void apply_heuristic(KernelEditor& editor, const std::vector<bool>& constant) {
  if (trip_count(find_all(editor.kernel(), Op::Range)) == 0) return;
  while (split_one_divided_loop(editor)) {
  }
  while (merge_one_pair(editor)) {
  }
  RaggedLoops ragged;
  if (!tile_contraction(editor, constant, ragged)) vectorize_loops(editor, constant, ragged);
  spread_over_cores(editor);
  // Where a loop cannot be peeled, its gates stay and the kernel is only slower.
  for (const int64_t id : ragged) editor.try_apply({Kind::Peel, {id}});
}

}  // namespace tenet
