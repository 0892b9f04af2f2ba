#include "passes/codegen/linearize.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "ir/build.h"
#include "ir/evaluator.h"
#include "passes/codegen/tasks.h"
#include "passes/codegen/threads.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

/// The body of the program, of a branch or of a loop. It joins its parent's list when it closes, so what
/// is added to the parent meanwhile runs before it.
struct Scope {
  Scope* parent = nullptr;
  int depth = 0;
  UOp opener;
  UOps instructions;
  UOps lowered_here;  ///< kernel nodes whose instructions are out of reach once it closes
  Limits known;       ///< what holds wherever it runs
};

bool has_empty_range(UOp binder) { return trip_count(binder.bound_ranges()) == 0; }

bool does_nothing(UOp effect) {
  if (effect.op() == Op::Store) return effect[2].facts().is_false();
  return has_empty_range(effect) || std::ranges::all_of(effect.operands(), does_nothing);
}

class Linearizer {
 public:
  explicit Linearizer(UOp kernel)
      : graph_(kernel.graph()),
        ids_(kernel),
        threads_(kernel),
        has_variables_(!find_all(kernel, Op::Var).empty()),
        program_(&scopes_.emplace_back()) {}

  UOp run(UOp kernel) {
    for (const UOp number : threads_.numbers()) place(number);
    std::vector<std::pair<UOp, Tasks>> nests;
    UOps firsts{graph_.index(0)};
    int64_t most = 0;
    for (const UOp nest : kernel.sources()) {
      if (does_nothing(nest)) continue;
      const Tasks& tasks = nests.emplace_back(nest, Tasks(nest, limits(nest))).second;
      firsts.push_back(sum_of_counts(firsts.back(), tasks.count));
      most += tasks.most;
    }
    const UOp core_id = graph_.make(
        Op::Var, {}, VarArg{std::string(kCoreId), DType::Index, 0, std::max<int64_t>(most - 1, 0)});
    Scope* launched = program_;
    if (const UOp total = firsts.back(); !nests.empty() && total != graph_.index(most)) {
      launched = open_branch(program_, place_all(binary(Op::Lt, core_id, total)));
      homes_[core_id] = launched;
    }
    for (size_t i = 0; i < nests.size(); ++i) {
      const auto& [nest, tasks] = nests[i];
      outermost_ = launched;
      lower_tasks(nest, tasks,
                  nests.size() > 1 ? enter_nest(nest, core_id, firsts[i], firsts[i + 1]) : core_id);
      close_branches(outermost_, launched, {});
    }
    close_branches(launched, program_, {});
    return graph_.make(Op::Linear, program_->instructions);
  }

 private:
  /// Opens the branch for the tasks from `first` up to `end`, and gives their number within it.
  UOp enter_nest(UOp nest, UOp core_id, UOp first, UOp end) {
    outermost_ =
        open_branch(outermost_, place_all(binary(Op::Le, first, core_id) & binary(Op::Lt, core_id, end)));
    // What does not vary within the nest must still stay in its branch.
    for (const UOp buffer : find_all(nest, Op::Buffer)) {
      if (in_space(buffer, Space::Argument))
        remember(buffer, after(place(buffer), outermost_->opener), outermost_);
    }
    return append(core_id - first, outermost_);
  }

  void lower_tasks(UOp nest, const Tasks& tasks, UOp task) {
    outermost_->known = tasks.known;
    const UOps counters = tasks.counters(task);
    for (size_t i = 0; i < counters.size(); ++i) bind(tasks.ranges[i], place_all(counters[i]), outermost_);
    const bool loops = nest.op() == Op::End;
    lower_nest(loops ? nest[0] : nest, nest.bound_ranges().subspan(counters.size()), limits(nest),
               outermost_);
  }

  Limits limits(UOp effect) const { return has_variables_ ? uniform(limits_of_effect(effect)) : Limits(); }

  /// What the limits imply in every thread of a group.
  Limits uniform(const Limits& limits) const {
    if (threads_.numbers().empty()) return limits;
    return relaxed(limits, [](UOp range) { return !is_thread(range.role()); });
  }

  /// Runs `body` with the thread loops among the ranges bound.
  UOp over_threads(std::span<const UOp> ranges, Scope* scope, const std::function<UOp()>& body) {
    const std::vector<std::pair<UOp, UOp>> counters = threads_.counters(ranges);
    for (const auto& [range, counter] : counters) bind(range, place_all(counter), scope);
    const UOp done = body();
    // They have no scope that would close, and another nest may deal them out differently.
    for (const auto& [range, counter] : counters)
      std::erase_if(lowered_, [&](const auto& entry) { return entry.first.depends_on(range); });
    return done;
  }

  /// The gate of an access, closed in the threads that have no trip of the nest.
  UOp in_busy_threads(UOp gate) {
    const UOp busy = threads_.is_among(busy_);
    return !busy ? gate : place_all(gate.facts().is_true() ? busy : gate & busy);
  }

  /// Repeats the effect over the ranges. It is skipped whole where the limits show that it stores nothing.
  UOp lower_nest(UOp effect, std::span<const UOp> ranges, const Limits& limits, Scope* scope) {
    Limits untested = relaxed(limits, [&](UOp range) { return std::ranges::count(ranges, range) == 0; });
    std::erase_if(untested, [&](const Limit& limit) { return implies(scope->known, limit); });
    Scope* inner = scope;
    Scope* const outermost = outermost_;
    if (!untested.empty()) outermost_ = inner = open_under(untested, condition_of(graph_, untested), scope);
    const GroupShape busy = std::exchange(busy_, busy_.within(ranges));
    const UOp done = over_threads(ranges, inner, [&] {
      return lower_loops(ranges, limits, inner, [&](Scope* body) { return lower_effect(effect, body); });
    });
    busy_ = busy;
    outermost_ = outermost;
    return close_branches(inner, scope, done);
  }

  /// Gives an instruction that comes after all that the effect does.
  UOp lower_effect(UOp effect, Scope* scope) {
    if (effect.op() == Op::End) return lower_nest(effect[0], effect.bound_ranges(), limits(effect), scope);
    if (effect.op() == Op::Store) {
      const UOp gate = gate_given(effect[2], scope->known);
      lower_values(std::array{effect[0], effect[1], gate});
      return append_store(lowered_.at(effect[0]), lowered_.at(effect[1]), in_busy_threads(lowered_.at(gate)),
                          scope);
    }
    UOps parts(effect.sources().begin(), effect.sources().end());
    std::erase_if(parts, does_nothing);
    UOps values;
    for (const UOp part : parts) {
      if (part.op() == Op::Store) values.push_back(part[1]);
    }
    lower_binders(values);
    for (UOp& part : parts) part = lower_effect(part, scope);
    return group(parts);
  }

  /// The body runs only on the trips that the limits leave.
  UOp lower_loops(std::span<const UOp> ranges, const Limits& limits, Scope* scope,
                  const std::function<UOp(Scope*)>& body) {
    if (ranges.empty()) return body(scope);
    const UOp range = ranges[0];
    if (range.role() == Role::Unrolled || is_thread(range.role()))
      return lower_loops(ranges.subspan(1), limits, scope, body);
    Limits ending;
    Limits skipping;
    for (const Limit& limit :
         relaxed(limits, [&](UOp other) { return std::ranges::count(ranges.subspan(1), other) == 0; })) {
      const auto moves = [&](const auto& summand) { return summand.atom.depends_on(range); };
      if (std::ranges::any_of(limit.summands, moves))
        (ends(limit, range) ? ending : skipping).push_back(limit);
    }

    const UOp trips = ending.empty() ? UOp() : live_trips(range, ending);
    if (trips) lower_values({&trips, 1});
    const UOp counter =
        ids_.range(range.extent(), range.role() == Role::Ordered ? Role::Ordered : Role::Serial);
    Scope* const looping = open(scope, counter);
    Scope* inner = looping;
    // All that uses the counter from here on goes inside the branch.
    const auto enter = [&](Scope* branch) { bind(range, counter, homes_[counter] = inner = branch); };
    enter(looping);
    if (trips) enter(open_under(ending, binary(Op::Lt, range, trips), inner));
    if (!skipping.empty()) enter(open_under(skipping, condition_of(graph_, skipping), inner));

    const UOp done = close_branches(inner, looping, lower_loops(ranges.subspan(1), limits, inner, body));
    const bool is_closed = done.op() == Op::Group || done.op() == Op::EndIf;
    return close(looping, loop(is_closed ? done : group({done}), UOps{counter}));
  }

  /// Opens a branch on a kernel's bool, which implies the limits.
  Scope* open_under(const Limits& limits, UOp condition, Scope* scope) {
    lower_values({&condition, 1});
    Scope* branch = open_branch(scope, lowered_.at(condition));
    branch->known.insert(branch->known.end(), limits.begin(), limits.end());
    return branch;
  }

  void lower_values(std::span<const UOp> roots) {
    lower_binders(roots);
    UOps sources;
    for (const UOp node : toposort(roots, [&](UOp reached) { return !lowered_.contains(reached); })) {
      sources.clear();
      for (const UOp source : node.sources()) sources.push_back(lowered_.at(source));
      remember(node, lower_value(node, sources), scope_of(node));
    }
  }

  UOp lower_value(UOp node, UOps& sources) {
    if (node.op() == Op::Prefetch) return prefetched(sources);
    // An idle thread would read what a busy one overwrites.
    if (node.op() == Op::Load && is_result(node[0][0])) sources[1] = in_busy_threads(sources[1]);
    if (node.op() == Op::Address) {
      const auto own = warp_offsets_.find(storage_of(sources[0]));
      if (own != warp_offsets_.end()) sources[1] = place_all(own->second + sources[1]);
    }
    return place(node.with_sources(sources));
  }

  /// Lists the hint by itself, once for all the copies that unrolling made, and gives its value.
  UOp prefetched(const UOps& sources) {
    if (sources[0].shape().empty()) place(graph_.make(Op::Prefetch, {sources[0]}));
    return sources[1];
  }

  /// Lowers the outermost Folds and Stages that the roots need.
  void lower_binders(std::span<const UOp> roots) {
    UOps binders;
    toposort(roots, [&](UOp node) {
      if (lowered_.contains(node)) return false;
      const bool binds = node.op() == Op::Fold || node.op() == Op::Stage;
      if (binds) binders.push_back(node);
      return !binds;
    });
    for (const UOp binder : binders) {
      if (lowered_.contains(binder)) continue;
      if (binder.op() == Op::Stage) {
        is_shared(binder) ? lower_shared_stages(filled_with(binder, binders)) : lower_private_stage(binder);
        continue;
      }
      UOps siblings;
      std::ranges::copy_if(binders, std::back_inserter(siblings), [&](UOp other) {
        return other.op() == Op::Fold && std::ranges::equal(other.bound_ranges(), binder.bound_ranges()) &&
               scope_of(other) == scope_of(binder);
      });
      lower_folds(siblings);
    }
  }

  /// Peeling and unrolling copy a Stage, and the copies may be live together, so each gets its own buffer.
  void lower_private_stage(UOp stage) {
    const UOp buffer = place(ids_.buffer(Space::Local, type_of(stage)));
    const UOp filled = fill(stage, buffer, threads_.shape());
    remember(stage, filled ? after(buffer, filled) : buffer, scope_of(stage));
  }

  /// Gives null if there is nothing to do. `busy` are the threads that store where no loop says otherwise.
  UOp fill(UOp stage, UOp buffer, GroupShape busy) {
    const UOp effect = substitute(stage[1], {{stage[0], buffer}});
    std::swap(busy_, busy);
    const UOp done = does_nothing(effect) ? UOp() : lower_effect(effect, scope_of(stage));
    busy_ = busy;
    return done;
  }

  /// A shared stage, and those of the binders that can be filled between the same barriers.
  UOps filled_with(UOp stage, const UOps& binders) const {
    const auto can_join = [&](UOp other) {
      const auto is_pending = [&](UOp inner) { return !lowered_.contains(inner); };
      return other.op() == Op::Stage && is_pending(other) && is_shared(other) &&
             scope_of(other) == scope_of(stage) &&
             std::ranges::none_of(find_all(other[1], Op::Stage), is_pending);
    };
    UOps stages;
    std::ranges::copy_if(binders, std::back_inserter(stages), can_join);
    return can_join(stage) ? stages : UOps{stage};
  }

  /// One barrier waits for the fills. Another, before them, waits for whatever read the earlier contents.
  void lower_shared_stages(const UOps& stages) {
    Scope* scope = scope_of(stages[0]);
    bool was_read = std::ranges::any_of(stages, [&](UOp stage) { return shared_buffers_.contains(stage); });
    for (const Scope* outer = scope; outer != program_; outer = outer->parent)
      was_read |= outer->opener.op() == Op::Range;
    if (was_read) barrier(scope);
    for (const UOp stage : stages) {
      const int64_t copies = threads_.copies_of(stage);
      const auto [entry, is_new] = shared_buffers_.try_emplace(stage);
      if (is_new)
        entry->second = place(ids_.buffer(Space::Shared, {stage.dtype(), {copies * padded_size(stage)}}));
      const UOp buffer = entry->second;
      if (copies > 1) warp_offsets_[buffer] = threads_.numbers().back() * padded_size(stage);
      fill(stage, buffer, {.warps = copies});
    }
    const UOp filled = barrier(scope);
    for (const UOp stage : stages) remember(stage, after(shared_buffers_.at(stage), filled), scope);
  }

  UOp barrier(Scope* scope) { return append(graph_.make(Op::Barrier, {}, barriers_++), scope); }

  /// The folds have the same ranges and scope.
  void lower_folds(UOps folds) {
    UOps initials;
    for (const UOp fold : folds) initials.push_back(fold[0]);
    lower_values(initials);
    std::erase_if(folds, [&](UOp fold) { return lowered_.contains(fold); });
    if (folds.empty()) return;
    Scope* scope = scope_of(folds[0]);

    const std::span<const UOp> ranges = folds[0].bound_ranges();
    const int64_t lanes = GroupShape().within(ranges).lanes;
    UOps accumulators;
    for (const UOp fold : folds) {
      const UOp registers =
          place(ids_.buffer(Space::Register, {fold.dtype(), {element_count(fold.shape())}}));
      const UOp initial = lanes > 1 ? place(neutral_of(fold)) : lowered_.at(fold[0]);
      accumulators.push_back(after(registers, write(registers, initial, scope)));
    }
    UOp done;
    if (!has_empty_range(folds[0])) {
      Limits limits = has_variables_ ? limits_of_steps(folds[0]) : Limits();
      for (size_t i = 1; i < folds.size() && !limits.empty(); ++i)
        limits = shared(limits, limits_of_steps(folds[i]));
      done = over_threads(ranges, scope, [&] {
        return lower_loops(ranges, uniform(limits), scope,
                           [&](Scope* inner) { return lower_steps(folds, accumulators, inner); });
      });
    }
    for (size_t i = 0; i < folds.size(); ++i) {
      const UOp total = read(done ? after(accumulators[i], done) : accumulators[i]);
      remember(
          folds[i],
          lanes > 1 ? place_all(threads_.combine_lanes(folds[i], lowered_.at(folds[i][0]), total)) : total,
          scope);
    }
  }

  /// The body of the folds' innermost loop.
  UOp lower_steps(const UOps& folds, UOps accumulators, Scope* scope) {
    for (UOp& accumulator : accumulators) {
      if (scope->opener) accumulator = after(accumulator, scope->opener);
    }
    UOps writes(folds.size());
    for (const NodeMap& trip : unrolled_trips(folds[0])) {
      for (size_t i = 0; i < folds.size(); ++i) {
        const auto kind = folds[i].arg_as<ReduceKind>();
        UOps operands;
        for (const UOp operand : folds[i].operands().subspan(1))
          operands.push_back(value_given(substitute(operand, trip), scope->known));
        const bool is_mma = operands[0].op() == Op::Mma;
        if (is_mma) operands = {operands[0][0], operands[0][1], operands[0][2]};
        lower_values(operands);
        for (UOp& operand : operands) operand = lowered_.at(operand);
        const UOp total = read(accumulators[i]);
        const UOp next = operands.size() == 1
                             ? binary(combiner(kind), total, operands[0])
                             : graph_.make(is_mma ? Op::Mma : Op::Fma, concatenated(operands, UOps{total}));
        writes[i] = write(accumulators[i], place(next), scope);
        accumulators[i] = after(accumulators[i], writes[i]);
      }
    }
    return group(writes);
  }

  UOp whole(UOp registers) {
    return place(graph_.make(Op::Address, {registers, place(graph_.index(0))}, registers.shape()[0]));
  }
  UOp read(UOp registers) { return place_all(load(whole(registers))); }
  UOp write(UOp registers, UOp value, Scope* scope) {
    return append_store(whole(registers), value, place(graph_.boolean(true)), scope);
  }
  UOp after(UOp buffer, UOp instruction) { return place(graph_.make(Op::After, {buffer, instruction})); }
  UOp group(const UOps& effects) { return place(graph_.make(Op::Group, effects)); }

  /// A store stays where the kernel has it, so a repeat of an earlier one has to be told apart from it.
  UOp append_store(UOp address, UOp value, UOp gate, Scope* scope) {
    const UOp store = graph_.make(Op::Store, {address, value, gate});
    if (!homes_.contains(store)) return append(store, scope);
    const UOp again = after(address[0], place(graph_.index(std::ssize(homes_))));
    return append_store(place(address.with_sources(UOps{again, address[1]})), value, gate, scope);
  }

  Scope* open(Scope* parent, UOp opener) {
    Scope* scope = &scopes_.emplace_back(Scope{parent, parent->depth + 1, opener, {}, {}, parent->known});
    append(opener, scope);
    return scope;
  }

  Scope* open_branch(Scope* parent, UOp condition) {
    // A second branch on one condition has to be told apart from the first.
    while (homes_.contains(graph_.make(Op::If, {condition})))
      condition = place_all(condition & graph_.boolean(true));
    return open(parent, graph_.make(Op::If, {condition}));
  }

  /// Closes the branches from `inner` out to `outer`. Gives the last EndIf or, if there is none, `done`.
  UOp close_branches(Scope* inner, const Scope* outer, UOp done) {
    for (; inner != outer; inner = inner->parent)
      done = close(inner, graph_.make(Op::EndIf, {inner->opener}));
    return done;
  }

  UOp close(Scope* scope, UOp closer) {
    for (const UOp node : scope->lowered_here) lowered_.erase(node);
    std::ranges::copy(scope->instructions, std::back_inserter(scope->parent->instructions));
    return append(closer, scope->parent);
  }

  UOp append(UOp instruction, Scope* scope) {
    scope->instructions.push_back(instruction);
    homes_.emplace(instruction, scope);
    return instruction;
  }

  /// Lists an instruction, unless it is listed, in the outermost scope that has all its sources.
  UOp place(UOp instruction) {
    if (homes_.contains(instruction)) return instruction;
    Scope* scope = program_;
    for (const UOp source : instruction.sources()) scope = deeper(scope, homes_.at(source));
    return append(instruction, scope);
  }

  UOp place_all(UOp root) {
    for (const UOp node : toposort(root, [&](UOp reached) { return !homes_.contains(reached); })) place(node);
    return root;
  }

  void bind(UOp range, UOp value, Scope* scope) {
    remember(range, value, scope);
    range_scopes_[range] = scope;
  }

  void remember(UOp node, UOp instruction, Scope* scope) {
    lowered_[node] = instruction;
    scope->lowered_here.push_back(node);
  }

  /// The innermost scope whose loop a kernel node uses.
  Scope* scope_of(UOp node) const {
    Scope* scope = outermost_;
    for (const UOp range : node.free_ranges()) scope = deeper(scope, range_scopes_.at(range));
    return scope;
  }

  static Scope* deeper(Scope* a, Scope* b) { return b->depth > a->depth ? b : a; }

  Graph& graph_;
  FreshIds ids_;
  Threads threads_;
  GroupShape busy_;  ///< the threads that have a trip of the nest that is being lowered
  int64_t barriers_ = 0;
  NodeMap shared_buffers_;  ///< by Stage
  NodeMap warp_offsets_;    ///< of each shared buffer that has a part for each warp
  bool has_variables_;
  std::deque<Scope> scopes_;
  Scope* program_;
  Scope* outermost_ = nullptr;                    ///< no fold or stage is hoisted out of it
  NodeMap lowered_;                               ///< kernel node to instruction
  std::unordered_map<UOp, Scope*> homes_;         ///< of each instruction
  std::unordered_map<UOp, Scope*> range_scopes_;  ///< of each open kernel range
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
