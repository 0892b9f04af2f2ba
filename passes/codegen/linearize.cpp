#include "passes/codegen/linearize.h"

#include <algorithm>
#include <utility>

#include "ir/core/build.h"
#include "ir/eval/evaluator.h"
#include "passes/codegen/access_widths.h"
#include "passes/codegen/accumulator.h"
#include "passes/codegen/shared_memory.h"
#include "passes/codegen/tasks.h"

namespace tenet {
namespace {

bool has_empty_range(UOp binder) { return trip_count(binder.bound_ranges()) == 0; }

bool does_nothing(UOp effect) {
  if (effect.op() == Op::Store) return effect[2].facts().is_false();
  return has_empty_range(effect) || std::ranges::all_of(effect.operands(), does_nothing);
}

bool is_pipelined(UOp node) { return node.op() == Op::Stage && slots_of(node) > 1 && is_shared(node); }

class Linearizer {
 public:
  explicit Linearizer(UOp kernel)
      : graph_(kernel.graph()),
        ids_(kernel),
        threads_(kernel),
        has_variables_(!find_all(kernel, Op::Var).empty()),
        has_pipelines_(std::ranges::any_of(toposort(kernel), is_pipelined)) {}

  UOp run(UOp kernel) {
    for (const UOp number : threads_.numbers()) out_.place(number);
    std::vector<std::pair<UOp, Tasks>> nests;
    UOps firsts{graph_.index(0)};
    int64_t most = 0;
    for (const UOp nest : kernel.sources()) {
      if (does_nothing(nest)) continue;
      const Tasks& tasks = nests.emplace_back(nest, Tasks(nest, guards(nest))).second;
      firsts.push_back(sum_of_counts(firsts.back(), tasks.count));
      most += tasks.most;
    }
    const UOp core_id = graph_.make(
        Op::Var, {}, VarArg{std::string(kCoreId), DType::Index, 0, std::max<int64_t>(most - 1, 0)});
    LinearScope* launched = out_.program();
    if (const UOp total = firsts.back(); !nests.empty() && total != graph_.index(most)) {
      launched = out_.open_branch(out_.program(), out_.place_all(binary(Op::Lt, core_id, total)));
      out_.confine(core_id, launched);
    }
    for (size_t i = 0; i < nests.size(); ++i) {
      const auto& [nest, tasks] = nests[i];
      outermost_ = launched;
      lower_tasks(nest, tasks,
                  nests.size() > 1 ? enter_nest(nest, core_id, firsts[i], firsts[i + 1]) : core_id);
      out_.close_branches(outermost_, launched, {});
    }
    out_.close_branches(launched, out_.program(), {});
    return graph_.make(Op::Linear, out_.program()->instructions);
  }

 private:
  /// Opens the branch for the tasks from `first` up to `end`, and gives their number within it.
  UOp enter_nest(UOp nest, UOp core_id, UOp first, UOp end) {
    outermost_ = out_.open_branch(
        outermost_, out_.place_all(binary(Op::Le, first, core_id) & binary(Op::Lt, core_id, end)));
    // What does not vary within the nest must still stay in its branch.
    for (const UOp buffer : find_all(nest, Op::Buffer)) {
      if (in_space(buffer, Space::Argument))
        out_.remember(buffer, out_.after(out_.place(buffer), outermost_->opener), outermost_);
    }
    return out_.append(core_id - first, outermost_);
  }

  void lower_tasks(UOp nest, const Tasks& tasks, UOp task) {
    outermost_->known = tasks.known;
    const UOps counters = tasks.counters(task);
    for (size_t i = 0; i < counters.size(); ++i)
      out_.bind(tasks.ranges[i], out_.place_all(counters[i]), outermost_);
    const bool loops = nest.op() == Op::End;
    lower_nest(loops ? nest[0] : nest, nest.bound_ranges().subspan(counters.size()), guards(nest),
               outermost_);
  }

  LoopGuards guards(UOp effect) const {
    return has_variables_ ? uniform(guards_of_effect(effect)) : LoopGuards();
  }

  /// What the guards imply in every thread of a group.
  LoopGuards uniform(const LoopGuards& guards) const {
    if (threads_.numbers().empty()) return guards;
    return relaxed(guards, [](UOp range) { return !is_thread(range.role()); });
  }

  /// Runs `body` with the thread loops among the ranges bound.
  UOp over_threads(std::span<const UOp> ranges, LinearScope* scope, const std::function<UOp()>& body) {
    const std::vector<std::pair<UOp, UOp>> counters = threads_.counters(ranges);
    for (const auto& [range, counter] : counters) out_.bind(range, out_.place_all(counter), scope);
    const UOp done = body();
    // They have no scope that would close, and another nest may deal them out differently.
    for (const auto& [range, counter] : counters) out_.unbind(range);
    return done;
  }

  /// The gate of an access, closed in the threads that have no trip of the nest.
  UOp in_busy_threads(UOp gate) {
    const UOp busy = threads_.is_among(busy_);
    return !busy ? gate : out_.place_all(gate.facts().is_true() ? busy : gate & busy);
  }

  /// Repeats the effect over the ranges. It is skipped whole where the guards show that it stores nothing.
  UOp lower_nest(UOp effect, std::span<const UOp> ranges, const LoopGuards& guards, LinearScope* scope) {
    LoopGuards untested = relaxed(guards, [&](UOp range) { return std::ranges::count(ranges, range) == 0; });
    std::erase_if(untested, [&](const LoopGuard& guard) { return implies(scope->known, guard); });
    LinearScope* inner = scope;
    LinearScope* const outermost = outermost_;
    if (!untested.empty()) outermost_ = inner = open_under(untested, condition_of(graph_, untested), scope);
    const GroupShape busy = std::exchange(busy_, busy_.within(ranges));
    const UOp done = over_threads(ranges, inner, [&] {
      return lower_loops(ranges, guards, inner,
                         [&](LinearScope* body) { return lower_effect(effect, body); });
    });
    busy_ = busy;
    outermost_ = outermost;
    return out_.close_branches(inner, scope, done);
  }

  /// Gives an instruction that comes after all that the effect does.
  UOp lower_effect(UOp effect, LinearScope* scope) {
    if (effect.op() == Op::End) return lower_nest(effect[0], effect.bound_ranges(), guards(effect), scope);
    if (effect.op() == Op::Store) {
      const UOp gate = gate_given(effect[2], scope->known);
      lower_values(std::array{effect[0], effect[1], gate});
      const UOps parts{out_.lowered(effect[0]), out_.lowered(effect[1]), in_busy_threads(out_.lowered(gate))};
      const bool is_async =
          shared_.is_pipelined(parts[0][0]) && copy_width(graph_.make(Op::Store, parts)) > 0;
      return out_.append_store(parts[0], parts[1], parts[2], scope, is_async ? Op::AsyncStore : Op::Store);
    }
    UOps parts = nodes_where(effect.sources(), std::not_fn(does_nothing));
    UOps values;
    for (const UOp part : parts) {
      if (part.op() == Op::Store) values.push_back(part[1]);
    }
    lower_binders(values);
    for (UOp& part : parts) part = lower_effect(part, scope);
    return out_.group(parts);
  }

  /// The body runs only on the trips that the guards leave.
  UOp lower_loops(std::span<const UOp> ranges, const LoopGuards& guards, LinearScope* scope,
                  const std::function<UOp(LinearScope*)>& body) {
    if (ranges.empty()) return body(scope);
    const UOp range = ranges[0];
    if (range.role() == Role::Unrolled || is_thread(range.role()))
      return lower_loops(ranges.subspan(1), guards, scope, body);
    LoopGuards ending;
    LoopGuards skipping;
    for (const LoopGuard& guard :
         relaxed(guards, [&](UOp other) { return std::ranges::count(ranges.subspan(1), other) == 0; })) {
      const auto moves = [&](const auto& summand) { return summand.atom.depends_on(range); };
      if (std::ranges::any_of(guard.summands, moves))
        (ends(guard, range) ? ending : skipping).push_back(guard);
    }

    const UOp trips = ending.empty() ? UOp() : live_trips(range, ending);
    if (trips) lower_values({&trips, 1});
    const UOp counter =
        ids_.range(range.extent(), range.role() == Role::Ordered ? Role::Ordered : Role::Serial);
    LinearScope* const looping = out_.open(scope, counter);
    LinearScope* inner = looping;
    const auto enter = [&](LinearScope* branch) {
      inner = branch;
      out_.confine(counter, branch);
      out_.bind(range, counter, branch);
    };
    enter(looping);
    if (trips) enter(open_under(ending, binary(Op::Lt, range, trips), inner));
    inner->range = range;
    inner->loop = looping;
    if (!skipping.empty()) enter(open_under(skipping, condition_of(graph_, skipping), inner));

    const UOp done = out_.close_branches(inner, looping, lower_loops(ranges.subspan(1), guards, inner, body));
    const bool is_closed = done.op() == Op::Group || done.op() == Op::EndIf;
    return out_.close(looping, loop(is_closed ? done : out_.group({done}), UOps{counter}));
  }

  /// Opens a branch on a kernel's bool, which implies the guards.
  LinearScope* open_under(const LoopGuards& guards, UOp condition, LinearScope* scope) {
    lower_values({&condition, 1});
    LinearScope* branch = out_.open_branch(scope, out_.lowered(condition));
    branch->known.insert(branch->known.end(), guards.begin(), guards.end());
    return branch;
  }

  void lower_values(std::span<const UOp> roots) {
    lower_binders(roots);
    UOps sources;
    for (const UOp node : toposort(roots, [&](UOp reached) { return !out_.is_lowered(reached); })) {
      sources.clear();
      for (const UOp source : node.sources()) sources.push_back(out_.lowered(source));
      out_.remember(node, lower_value(node, sources), scope_of(node));
    }
  }

  UOp lower_value(UOp node, UOps& sources) {
    if (node.op() == Op::Prefetch) return prefetched(sources);
    // An idle thread would read what a busy one overwrites.
    if (node.op() == Op::Load && is_result(node[0][0])) sources[1] = in_busy_threads(sources[1]);
    if (node.op() == Op::Fragment) sources.resize(1);
    // Rules may have taken a step of a tensor core out of its fold.
    if (node.op() == Op::Mma) {
      const UOp nothing = broadcast_to(graph_.constant(Scalar::from_double(DType::F32, -0.0)), node.shape());
      sources = {sources[0], sources[1], out_.place_all(nothing)};
    }
    if (node.op() == Op::Address) sources[1] = shared_.offset_in(sources[0], sources[1]);
    return out_.place(node.with_sources(sources));
  }

  /// Lists the hint by itself, once for all the copies that unrolling made, and gives its value.
  UOp prefetched(const UOps& sources) {
    if (sources[0].shape().empty()) out_.place(graph_.make(Op::Prefetch, {sources[0]}));
    return sources[1];
  }

  /// Lowers the outermost Folds and Stages that the roots need.
  void lower_binders(std::span<const UOp> roots) {
    if (has_pipelines_) lower_pipelined_stages(roots);
    UOps binders;
    toposort(roots, [&](UOp node) {
      if (out_.is_lowered(node)) return false;
      const bool binds = node.op() == Op::Fold || node.op() == Op::Stage;
      if (binds) binders.push_back(node);
      return !binds;
    });
    for (const UOp binder : binders) {
      if (out_.is_lowered(binder)) continue;
      if (binder.op() == Op::Stage) {
        is_shared(binder) ? shared_.lower(filled_with(binder, binders), scope_of(binder))
                          : lower_private_stage(binder);
        continue;
      }
      lower_folds(nodes_where(binders, [&](UOp other) {
        return other.op() == Op::Fold && std::ranges::equal(other.bound_ranges(), binder.bound_ranges()) &&
               scope_of(other) == scope_of(binder);
      }));
    }
  }

  /// Those of one loop must share their waits, however deep in other stages they are used. Otherwise each
  /// would wait for the copies that another has just started.
  void lower_pipelined_stages(std::span<const UOp> roots) {
    const auto is_lowered = [&](UOp node) { return out_.is_lowered(node); };
    const UOps ready = nodes_where(toposort(roots, std::not_fn(is_lowered)), [&](UOp node) {
      return is_pipelined(node) && std::ranges::all_of(node.free_ranges(), is_lowered);
    });
    for (const UOp stage : ready) {
      if (!is_lowered(stage)) shared_.lower(filled_with(stage, ready), scope_of(stage));
    }
  }

  /// Peeling and unrolling copy a Stage, and the copies may be live together, so each gets its own buffer.
  void lower_private_stage(UOp stage) {
    const UOp buffer = out_.place(ids_.buffer(Space::Local, type_of(stage)));
    const UOp filled = fill(substitute(stage[1], {{stage[0], buffer}}), scope_of(stage), threads_.shape());
    out_.remember(stage, filled ? out_.after(buffer, filled) : buffer, scope_of(stage));
  }

  /// Gives null if there is nothing to do. `busy` are the threads that store where no loop says otherwise.
  UOp fill(UOp effect, LinearScope* scope, GroupShape busy) {
    std::swap(busy_, busy);
    const UOp done = does_nothing(effect) ? UOp() : lower_effect(effect, scope);
    busy_ = busy;
    return done;
  }

  /// A shared stage, and those of the binders that can be filled between the same barriers.
  UOps filled_with(UOp stage, const UOps& binders) const {
    const auto can_join = [&](UOp other) {
      const auto is_pending = [&](UOp inner) { return !out_.is_lowered(inner); };
      return other.op() == Op::Stage && is_pending(other) && is_shared(other) &&
             scope_of(other) == scope_of(stage) && slots_of(other) == slots_of(stage) &&
             std::ranges::none_of(find_all(other[1], Op::Stage), is_pending);
    };
    return can_join(stage) ? nodes_where(binders, can_join) : UOps{stage};
  }

  /// The folds have the same ranges and scope.
  void lower_folds(UOps folds) {
    UOps initials;
    for (const UOp fold : folds) initials.push_back(fold[0]);
    lower_values(initials);
    std::erase_if(folds, [&](UOp fold) { return out_.is_lowered(fold); });
    if (folds.empty()) return;
    LinearScope* scope = scope_of(folds[0]);

    const std::span<const UOp> ranges = folds[0].bound_ranges();
    const int64_t lanes = GroupShape().within(ranges).lanes;
    std::vector<Accumulator> accumulators;
    for (const UOp fold : folds) {
      const UOp registers =
          out_.place(ids_.buffer(Space::Register, {fold.dtype(), {element_count(fold.shape())}}));
      const UOp initial = lanes > 1 ? out_.place(neutral_of(fold)) : out_.lowered(fold[0]);
      accumulators.emplace_back(out_, fold, registers, initial, scope);
    }
    UOp done;
    if (!has_empty_range(folds[0])) {
      LoopGuards guards = has_variables_ ? guards_of_steps(folds[0]) : LoopGuards();
      for (size_t i = 1; i < folds.size() && !guards.empty(); ++i)
        guards = shared(guards, guards_of_steps(folds[i]));
      done = over_threads(ranges, scope, [&] {
        return lower_loops(ranges, uniform(guards), scope,
                           [&](LinearScope* inner) { return lower_steps(folds[0], accumulators, inner); });
      });
    }
    for (size_t i = 0; i < folds.size(); ++i) {
      if (done) accumulators[i].wait_for(done);
      const UOp total = accumulators[i].read();
      out_.remember(folds[i],
                    lanes > 1
                        ? out_.place_all(threads_.combine_lanes(folds[i], out_.lowered(folds[i][0]), total))
                        : total,
                    scope);
    }
  }

  /// The body of the folds' innermost loop.
  UOp lower_steps(UOp first_fold, std::vector<Accumulator> accumulators, LinearScope* scope) {
    for (Accumulator& accumulator : accumulators) {
      if (scope->opener) accumulator.wait_for(scope->opener);
    }
    UOps writes(accumulators.size());
    for (const NodeMap& trip : unrolled_trips(first_fold)) {
      for (size_t i = 0; i < writes.size(); ++i)
        writes[i] =
            accumulators[i].step(trip, scope, [&](std::span<const UOp> nodes) { lower_values(nodes); });
    }
    return out_.group(writes);
  }

  LinearScope* scope_of(UOp node) const { return out_.scope_of(node, outermost_); }

  Graph& graph_;
  FreshIds ids_;
  Threads threads_;
  GroupShape busy_;  ///< the threads that have a trip of the nest that is being lowered
  bool has_variables_;
  bool has_pipelines_;
  LinearBuilder out_{graph_};
  SharedMemory shared_{out_, ids_, threads_, std::bind_front(&Linearizer::fill, this)};
  LinearScope* outermost_ = nullptr;  ///< no fold or stage is hoisted out of it
};

}  // namespace

UOp linearize(UOp kernel) { return Linearizer(kernel).run(kernel); }

std::vector<NodeMap> unrolled_trips(UOp binder) {
  std::vector<NodeMap> trips(1);
  for (const UOp range : binder.bound_ranges()) {
    if (range.role() != Role::Unrolled) continue;
    std::vector<NodeMap> longer;
    for (const NodeMap& trip : trips) {
      for (int64_t i = 0; i < range.extent(); ++i) longer.emplace_back(trip)[range] = binder.graph().index(i);
    }
    trips = std::move(longer);
  }
  return trips;
}

}  // namespace tenet
