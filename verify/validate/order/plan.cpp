#include <algorithm>
#include <map>

#include "ir/core/build.h"
#include "ir/eval/evaluator.h"
#include "verify/validate/order/checks.h"

namespace tenet::order {
namespace {

bool uses_a_size(UOp kernel) {
  return std::ranges::any_of(toposort(kernel), [](UOp node) {
    return node.op() == Op::Var && node.arg_as<VarArg>().name != kCoreId;
  });
}

/// Follows which call last wrote each buffer.
class Rehearsal {
 public:
  Rehearsal(const States& graph, const Claims& claims) : graph_(graph), claims_(claims) {}

  void run(std::span<const UOp> calls, std::string_view when) {
    for (const UOp call : calls) {
      const State& written = graph_.of(call[1]);
      // The first writer of a Global buffer assumes nothing about it.
      const bool starts_afresh = !written.writer && written.buffer.op() == Op::Buffer;
      for (const UOp argument : call.sources().subspan(starts_afresh ? 2 : 1))
        expect(graph_.of(argument), when, [&] { return graph_.call_name(call); });
      last_write_[written.buffer] = {call, false};
    }
  }

  void finish(std::span<const UOp> every_run, std::string_view when) {
    const UOp root = graph_.root();
    for (size_t i = 0; i < root.sources().size(); ++i)
      expect(graph_.of(root[i]), when,
             [&] { return fmt::format("the result `{}`", root.arg_as<Names>()[i]); });
    // What this run left in a state is what the next starts with. In any other buffer it is out of date.
    for (const UOp call : every_run) {
      const UOp buffer = graph_.of(call[1]).buffer;
      last_write_[buffer] = buffer.op() == Op::Param ? Write{} : Write{last_write_[buffer].call, true};
    }
  }

 private:
  struct Write {
    UOp call;
    bool is_stale = false;
  };

  void expect(const State& wanted, std::string_view when, const auto& name_user) {
    const Write found = last_write_[wanted.buffer];
    claims_.require(found.call == wanted.writer && !found.is_stale, [&] {
      return fmt::format("{}, {} needs {}, but finds {}{}", when, name_user(), graph_.state_name(wanted),
                         graph_.state_name({wanted.buffer, found.call}),
                         found.is_stale ? " in the run before" : "");
    });
  }

  const States& graph_;
  const Claims& claims_;
  std::unordered_map<UOp, Write> last_write_;
};

/// The bytes of the arena that are live, as buffers come and go.
class LiveBytes {
 public:
  LiveBytes(const States& graph, const MemoryPlan& plan, const Claims& claims)
      : graph_(graph), plan_(plan), claims_(claims) {}

  void add(UOp buffer, UOp call) {
    const int64_t start = plan_.offsets.at(buffer);
    const int64_t bytes = element_count(buffer.shape()) * byte_size(buffer.dtype());
    const auto place = [](UOp placed, int64_t from, Wide to) {
      return fmt::format("{}, at bytes {} to {},", values::name_of_buffer(placed), from, to);
    };
    claims_.require(start % Array::kAlignment == 0, [&] {
      return fmt::format("{} is not aligned to {}", place(buffer, start, Wide{start} + bytes),
                         Array::kAlignment);
    });
    const bool inside = claims_.require(start >= 0 && Wide{start} + bytes <= plan_.arena_bytes, [&] {
      return fmt::format("{} leaves the arena of {} bytes", place(buffer, start, Wide{start} + bytes),
                         plan_.arena_bytes);
    });
    if (!inside || bytes == 0) return;
    // The live ranges are disjoint, so if any meets this one, the last that starts before its end does.
    auto other = live_.lower_bound(start + bytes);
    const bool has_earlier = other != live_.begin();
    if (has_earlier) --other;
    const bool clashes = has_earlier && other->second.end > start;
    claims_.require(!clashes, [&] {
      return fmt::format("memory is reused early: {} needs {} while {} is still live", graph_.call_name(call),
                         place(buffer, start, start + bytes),
                         place(other->second.buffer, other->first, other->second.end));
    });
    if (!clashes) live_.emplace(start, Range{start + bytes, buffer});
  }

  void remove(UOp buffer) {
    const auto found = live_.find(plan_.offsets.at(buffer));
    if (found != live_.end() && found->second.buffer == buffer) live_.erase(found);
  }

 private:
  struct Range {
    int64_t end;
    UOp buffer;
  };

  const States& graph_;
  const MemoryPlan& plan_;
  const Claims& claims_;
  std::map<int64_t, Range> live_;  ///< by start
};

}  // namespace

bool check_sequence(const States& graph, const MemoryPlan& plan, const Claims& claims) {
  UOps planned = concatenated(plan.once, plan.every_run);
  UOps wanted = graph.calls();
  std::sort(planned.begin(), planned.end());
  std::sort(wanted.begin(), wanted.end());
  const bool complete = claims.require(planned == wanted, [&] {
    return fmt::format("its {} call(s) are not the kernel graph's {}, each once", planned.size(),
                       wanted.size());
  });
  if (!complete) return false;

  std::unordered_map<UOp, bool> is_sized;
  for (const UOp call : plan.once) {
    const auto [sized, is_new] = is_sized.try_emplace(call[0]);
    if (is_new) sized->second = uses_a_size(call[0]);
    const auto is_given = [&](UOp argument) { return graph.of(argument).buffer.op() == Op::Param; };
    claims.require(!sized->second && std::ranges::none_of(call.sources().subspan(1), is_given), [&] {
      return graph.call_name(call) + " runs only once, but uses an input, a state or a size";
    });
  }
  Rehearsal rehearsal(graph, claims);
  rehearsal.run(plan.once, "before the first run");
  // The second run leaves what the first did, so it stands for all that follow.
  for (const std::string_view when : {"in the first run", "in a later run"}) {
    rehearsal.run(plan.every_run, when);
    rehearsal.finish(plan.every_run, when);
  }
  return true;
}

void check_arena(const States& graph, const MemoryPlan& plan, const Claims& claims) {
  NodeSet lasting;
  for (const UOp result : graph.root().sources()) lasting.insert(graph.of(result).buffer);
  for (const UOp call : plan.once) {
    for (const UOp argument : call.sources().subspan(1)) lasting.insert(graph.of(argument).buffer);
  }
  std::unordered_map<UOp, int64_t> uses_left;
  for (const UOp call : plan.every_run) {
    for (const UOp argument : call.sources().subspan(1)) ++uses_left[graph.of(argument).buffer];
  }
  for (const auto& [buffer, offset] : plan.offsets) {
    claims.require(in_space(buffer, Space::Global) && !lasting.contains(buffer), [&] {
      return values::name_of_buffer(buffer) + " is in the arena, but must outlast a run";
    });
  }

  LiveBytes live(graph, plan, claims);
  NodeSet seen;
  for (const UOp call : plan.every_run) {
    UOps taken;
    for (const UOp argument : call.sources().subspan(1)) {
      if (const UOp buffer = graph.of(argument).buffer; plan.offsets.contains(buffer))
        taken.push_back(buffer);
    }
    for (const UOp buffer : taken) {
      if (seen.insert(buffer).second) live.add(buffer, call);
    }
    for (const UOp buffer : taken) {
      if (--uses_left[buffer] == 0) live.remove(buffer);
    }
  }
}

}  // namespace tenet::order
