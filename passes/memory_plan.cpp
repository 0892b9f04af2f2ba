#include "passes/memory_plan.h"

#include <algorithm>
#include <bit>
#include <map>

#include "ir/eval/arithmetic.h"
#include "passes/kernel_graph.h"

namespace tenet {
namespace {

/// A buffer that has been turned away from this many gaps goes on top, which keeps planning near-linear.
constexpr int kMostGaps = 256;

struct Lifetime {
  UOp buffer;
  int64_t bytes;
  size_t first;  ///< positions among the calls, both included
  size_t last;
};

/// A set of bytes, as ranges that do not touch.
class ByteSet {
 public:
  void add(int64_t start, int64_t end) {
    auto next = ranges_.lower_bound(start);
    for (; next != ranges_.end() && next->second <= end; next = ranges_.erase(next)) {
      start = std::min(start, next->second);
      end = std::max(end, next->first);
    }
    ranges_.emplace_hint(next, end, start);
  }

  /// The end of the first range that meets these bytes, or `start` if none does.
  int64_t skip(int64_t start, int64_t bytes) const {
    const auto next = ranges_.upper_bound(start);
    return next != ranges_.end() && next->second < start + bytes ? next->first : start;
  }

  int64_t top() const { return ranges_.empty() ? 0 : ranges_.rbegin()->first; }

 private:
  std::map<int64_t, int64_t> ranges_;  ///< from each end to its start
};

/// Which bytes are taken during which calls: a segment tree over the calls.
class Occupancy {
 public:
  explicit Occupancy(size_t calls) : leaves_(std::bit_ceil(calls)), spans_(2 * leaves_) {}

  /// Takes the lowest bytes that are free for the whole lifetime, and gives their offset.
  int64_t take(const Lifetime& life) {
    std::vector<const ByteSet*> taken;
    visit(life,
          [&](Span& span, bool inside) { taken.push_back(inside ? &span.sometime : &span.throughout); });
    const int64_t offset = lowest_gap(taken, life.bytes);
    visit(life, [&](Span& span, bool inside) {
      span.sometime.add(offset, offset + life.bytes);
      if (inside) span.throughout.add(offset, offset + life.bytes);
    });
    return offset;
  }

 private:
  /// Neither set counts the buffers that live throughout a longer span around this one.
  struct Span {
    ByteSet throughout;
    ByteSet sometime;
  };

  /// Shows the longest spans inside the lifetime, and those that hold them.
  void visit(const Lifetime& life, const auto& show) { visit(life, show, 1, 0, leaves_); }

  void visit(const Lifetime& life, const auto& show, size_t span, size_t start, size_t length) {
    if (life.last < start || start + length <= life.first) return;
    const bool inside = life.first <= start && start + length - 1 <= life.last;
    show(spans_[span], inside);
    if (inside) return;
    visit(life, show, 2 * span, start, length / 2);
    visit(life, show, 2 * span + 1, start + length / 2, length / 2);
  }

  static int64_t lowest_gap(std::span<const ByteSet* const> taken, int64_t bytes) {
    int64_t offset = 0;
    for (int gap = 0; gap < kMostGaps; ++gap) {
      const int64_t tried = offset;
      for (const ByteSet* set : taken) offset = set->skip(offset, bytes);
      if (offset == tried) return offset;
    }
    for (const ByteSet* set : taken) offset = std::max(offset, set->top());
    return offset;
  }

  size_t leaves_;
  std::vector<Span> spans_;
};

/// Of the Global buffers that the calls write, other than results, in the order of their first writes.
std::vector<Lifetime> lifetimes_in(std::span<const UOp> calls, UOp kernel_graph) {
  constexpr int64_t kAlignment = Array::kAlignment;
  NodeSet results;
  for (const UOp result : kernel_graph.sources()) results.insert(storage_of(result));
  std::vector<Lifetime> lifetimes;
  std::unordered_map<UOp, size_t> position_of;
  for (size_t time = 0; time < calls.size(); ++time) {
    const UOp written = storage_of(calls[time][1]);
    if (written.op() == Op::Buffer && !results.contains(written) &&
        position_of.emplace(written, lifetimes.size()).second) {
      lifetimes.push_back({written, round_up(byte_count(written), kAlignment), time, time});
    }
    for (const UOp state : calls[time].sources().subspan(1)) {
      const auto found = position_of.find(storage_of(state));
      if (found != position_of.end()) lifetimes[found->second].last = time;
    }
  }
  return lifetimes;
}

}  // namespace

// The largest buffers are placed first, and the small ones fill the gaps that they leave.
MemoryPlan plan_memory(UOp kernel_graph) {
  MemoryPlan plan;
  const NodeSet constants = constant_buffers(kernel_graph);
  for (const UOp call : calls_of(kernel_graph))
    (constants.contains(storage_of(call[1])) ? plan.once : plan.every_run).push_back(call);

  std::vector<Lifetime> lifetimes = lifetimes_in(plan.every_run, kernel_graph);
  std::ranges::stable_sort(lifetimes, std::greater(), &Lifetime::bytes);
  Occupancy occupancy(plan.every_run.size());
  for (const Lifetime& life : lifetimes) {
    const int64_t offset = life.bytes == 0 ? 0 : occupancy.take(life);
    if (offset > INT64_MAX / 2) fail<MissingError>("the program needs more memory than any machine has");
    plan.offsets.emplace(life.buffer, offset);
    plan.arena_bytes = std::max(plan.arena_bytes, offset + life.bytes);
  }
  return plan;
}

}  // namespace tenet
