#include "passes/opt/heuristics/tuning.h"

#include <algorithm>
#include <cmath>

#include "passes/kernel.h"

namespace tenet {
namespace {

/// Several times the cost of waking the other cores and of moving their share of the data to them.
constexpr double kLeastSharedCycles = 20'000;

}  // namespace

int64_t Tuning::extent(int64_t id) const {
  const UOp range = editor.range(id);
  return range ? range.extent() : 1;
}

int64_t Tuning::try_split(int64_t id, int64_t amount) {
  const int64_t inner = range_id(FreshIds(editor.kernel()).range(amount));
  return amount == 1 || editor.try_apply({Action::Kind::Split, {id}, amount}) ? kNoLoop : inner;
}

void Tuning::split_off(int64_t id, int64_t amount, Action::Kind kind) {
  assign(try_split(id, std::min(amount, extent(id))), kind);
}

void Tuning::assign(int64_t id, Action::Kind kind) { editor.try_apply({kind, {id}}); }

int64_t Tuning::merge(const Ints& ids) {
  if (ids.empty()) return kNoLoop;
  for (const int64_t id : std::span(ids).subspan(1)) editor.try_apply({Action::Kind::Merge, {ids[0], id}});
  return ids[0];
}

void Tuning::move(Ints ids, bool outside) {
  std::erase_if(ids, [&](int64_t id) { return !editor.range(id); });
  if (ids.empty()) return;
  const Ints old = ids_of(editor.binder(ids[0]).bound_ranges());
  Ints order = old;
  std::erase_if(order, [&](int64_t id) { return std::ranges::count(ids, id) > 0; });
  order.insert(outside ? order.begin() : order.end(), ids.begin(), ids.end());
  if (order != old) editor.try_apply({Action::Kind::Reorder, order});
}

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
    editor.apply({Action::Kind::Unroll, {inner[0]}});
  }
  editor.apply({Action::Kind::Vectorize, {inner.back()}});
  return inner;
}

bool reads_constant(UOp access, const std::vector<bool>& constant) {
  return in_space(access[0], Space::Argument) && constant[access[0].arg_as<BufferArg>().id];
}

void pack_operand(KernelEditor& editor, UOp access, const Ints& loops) {
  const UOps values = stageable_values(editor.kernel());
  const auto value = std::ranges::find_if(values, [&](UOp node) { return node[0] == access; });
  Action stage{Action::Kind::Stage, loops, value - values.begin()};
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

}  // namespace tenet
