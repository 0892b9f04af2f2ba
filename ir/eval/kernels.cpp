#include "ir/eval/kernels.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "ir/analysis/spec.h"
#include "ir/core/places.h"
#include "ir/core/traverse.h"
#include "ir/eval/arithmetic.h"
#include "ir/eval/evaluator.h"
#include "ir/eval/groups.h"

namespace tenet::eval {
namespace {

/// Runs a kernel on demand. A value is a function of its free ranges alone, so it is computed again only
/// once one of them has moved.
class KernelRun {
 public:
  KernelRun(Machine& machine, UOp sink)
      : machine_(machine), set_at_(sink.graph().size(), 0), stack_{{sink}} {}

  void run() {
    while (!stack_.empty()) {
      const UOp needed = advance(stack_.back());
      if (!needed) {
        set_at_[stack_.back().node.id()] = ++clock_;
        stack_.pop_back();
      } else if (!is_current(needed)) {
        stack_.push_back({needed});
      }
    }
  }

 private:
  struct Frame {
    UOp node;
    size_t next_source = 0;
    bool looping = false;
    int64_t own_lane = 0;  ///< of an Mma or Fragment
    std::vector<Share> shares;
  };

  bool is_current(UOp node) const {
    if (node.op() == Op::Range) return true;
    const uint64_t time = set_at_[node.id()];
    return time != 0 && node.dtype() != DType::Void &&
           std::ranges::all_of(node.free_ranges(), [&](UOp range) { return set_at_[range.id()] < time; });
  }

  /// Gives the next source that the frame's node needs, or finishes the node and gives null.
  UOp advance(Frame& frame) {
    const UOp node = frame.node;
    if (node.op() == Op::End || node.op() == Op::Fold) return advance_loop(frame);
    if (node.op() == Op::Stage) return advance_stage(frame);
    if (node.op() == Op::Mma || node.op() == Op::Fragment) return advance_warp(frame);
    if (frame.next_source < node.sources().size()) return node[frame.next_source++];
    machine_.execute(node);
    return {};
  }

  /// Each filling gets new memory, which the buffer names only while the effect runs.
  UOp advance_stage(Frame& frame) {
    const UOp node = frame.node;
    if (frame.next_source++ == 0) return node[0];
    const bool starting = frame.next_source == 2;
    const UOp buffer = buffer_beneath(node[0]);
    if (starting) machine_.memory(node) = Memory::unwritten(buffer);
    std::swap(machine_.memory(node), machine_.memory(buffer));
    set_at_[buffer.id()] = ++clock_;
    return starting ? node[1] : UOp();
  }

  /// Evaluates the share of every lane. Its own comes last, which leaves all other values as they were.
  UOp advance_warp(Frame& frame) {
    const UOp node = frame.node;
    const std::span<const UOp> loops = node.sources().last(2);
    const auto visit = static_cast<int64_t>(frame.next_source / share_size(node));
    const size_t part = frame.next_source++ % share_size(node);
    if (part != 0) return node[part];
    if (visit == 0) {
      frame.own_lane = machine_.integer(loops[0]) * 4 + machine_.integer(loops[1]);
      frame.shares.resize(kWarpLanes);
    } else {
      frame.shares[(frame.own_lane + visit) % kWarpLanes] = share_of(machine_, node);
    }
    if (visit == kWarpLanes) {
      const Lanes nothing{Scalar::from_double(DType::F32, -0.0)};
      machine_.lanes(node) = node.op() == Op::Mma ? multiply_shares(frame.shares, frame.own_lane, nothing)
                                                  : deal_rows(frame.shares, frame.own_lane, node);
      return {};
    }
    const int64_t next = (frame.own_lane + visit + 1) % kWarpLanes;
    set_counter(loops[0], next / 4);
    set_counter(loops[1], next % 4);
    return node[0];
  }

  UOp advance_loop(Frame& frame) {
    const UOp node = frame.node;
    const size_t body = node.op() == Op::Fold ? 1 : 0;
    if (!frame.looping) {
      if (frame.next_source < body) return node[frame.next_source++];
      if (node.op() == Op::Fold) start_fold(node);
      if (!start(node.bound_ranges())) return {};
      frame.looping = true;
    } else if (frame.next_source == node.operands().size()) {
      if (node.op() == Op::Fold) accumulate(node);
      if (!step(node.bound_ranges())) return {};
      frame.next_source = body;
    }
    return node[frame.next_source++];
  }

  void start_fold(UOp fold) {
    Lanes& totals = machine_.lanes(fold);
    totals.resize(element_count(fold.shape()));
    for (size_t i = 0; i < totals.size(); ++i) totals[i] = lane(machine_.lanes(fold[0]), i);
  }

  void accumulate(UOp fold) {
    const auto kind = fold.arg_as<ReduceKind>();
    Lanes& totals = machine_.lanes(fold);
    for (size_t i = 0; i < totals.size(); ++i) {
      const auto operand = [&](size_t k) { return lane(machine_.lanes(fold[k]), i); };
      totals[i] = kind == ReduceKind::Dot
                      ? apply(Op::Fma, fold.dtype(), std::array{operand(1), operand(2), totals[i]})
                      : apply(combiner(kind), fold.dtype(), std::array{totals[i], operand(1)});
    }
  }

  /// Each of these moves the counters, and says whether there is an iteration to run.
  bool start(std::span<const UOp> ranges) {
    for (const UOp range : ranges) set_counter(range, 0);
    return std::ranges::all_of(ranges, [](UOp range) { return range.extent() > 0; });
  }
  bool step(std::span<const UOp> ranges) {
    for (const UOp range : std::views::reverse(ranges)) {
      const int64_t next = machine_.integer(range) + 1;
      set_counter(range, next % range.extent());
      if (next < range.extent()) return true;
    }
    return false;
  }

  void set_counter(UOp range, int64_t value) {
    machine_.set_counter(range, value);
    set_at_[range.id()] = ++clock_;
  }

  Machine& machine_;
  uint64_t clock_ = 0;
  std::vector<uint64_t> set_at_;  ///< by node id; 0 is never
  std::vector<Frame> stack_;
};

}  // namespace

void run_kernel(UOp kernel, const Memories& arguments, const SizeValues& sizes) {
  const bool linear = kernel.op() == Op::Linear;
  check_stage(kernel, linear ? Stage::Linear : Stage::Kernel);
  Graph graph;
  const UOp program = copy_into(graph, kernel);
  Facts tasks = Facts::between(DType::Index, 0, 0);
  for (const UOp var : find_all(program, Op::Var)) {
    if (var.arg_as<VarArg>().name == kCoreId) tasks = var.facts();
  }
  if (!tasks.fits(DType::I32)) fail("`{}` needs bounds", kCoreId);
  for (Wide task = tasks.lo; task <= tasks.hi; ++task) {
    Machine machine(graph, arguments, sizes, static_cast<int64_t>(task));
    if (linear) {
      run_group(machine, program);
    } else {
      KernelRun(machine, program).run();
    }
  }
}

}  // namespace tenet::eval
