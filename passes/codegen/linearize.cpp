#include "passes/codegen/linearize.h"

#include <algorithm>
#include <deque>

#include "ir/build.h"
#include "ir/evaluator.h"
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
};

UOps parallel_ranges(UOp nest) {
  const std::span<const UOp> ranges = nest.bound_ranges();
  return {ranges.begin(),
          std::ranges::find_if(ranges, [](UOp range) { return range.role() != Role::Parallel; })};
}

int64_t task_count(UOp nest) { return element_count(extents_of(parallel_ranges(nest))); }

bool has_empty_range(UOp binder) { return trip_count(binder.bound_ranges()) == 0; }

bool does_nothing(UOp effect) {
  if (effect.op() == Op::Store) return effect[2].facts().is_false();
  return has_empty_range(effect) || std::ranges::all_of(effect.operands(), does_nothing);
}

class Linearizer {
 public:
  explicit Linearizer(UOp kernel) : graph_(kernel.graph()), ids_(kernel), program_(&scopes_.emplace_back()) {}

  UOp run(UOp kernel) {
    int64_t tasks = 0;
    for (const UOp nest : kernel.sources()) tasks += task_count(nest);
    const UOp core_id = graph_.make(
        Op::Var, {}, VarArg{std::string(kCoreId), DType::Index, 0, std::max<int64_t>(tasks - 1, 0)});
    int64_t first = 0;
    for (const UOp nest : kernel.sources()) {
      if (!does_nothing(nest)) lower_tasks(nest, core_id, first, kernel.sources().size() > 1);
      first += task_count(nest);
    }
    return graph_.make(Op::Linear, program_->instructions);
  }

 private:
  /// The nest runs as the tasks from `first` on.
  void lower_tasks(UOp nest, UOp core_id, int64_t first, bool branches) {
    task_ = program_;
    UOp task = core_id;
    if (branches) {
      const UOp mine = place_all(within(core_id + -first, task_count(nest)));
      task_ = open(program_, graph_.make(Op::If, {mine}));
      // What does not vary within the nest must still stay in its branch.
      task = append(core_id - place(graph_.index(first)), task_);
      for (const UOp buffer : find_all(nest, Op::Buffer)) {
        if (!in_space(buffer, Space::Argument)) continue;
        remember(buffer, place(graph_.make(Op::After, {place(buffer), task_->opener})), task_);
      }
    }
    const UOps ranges = parallel_ranges(nest);
    const Ints strides = row_major_strides(extents_of(ranges));
    for (size_t i = 0; i < ranges.size(); ++i) {
      UOp value = strides[i] == 1 ? task : binary(Op::TruncDiv, task, graph_.index(strides[i]));
      if (i > 0) value = binary(Op::TruncMod, value, graph_.index(ranges[i].extent()));
      bind(ranges[i], place_all(value), task_);
    }
    lower_loops(nest.bound_ranges().subspan(ranges.size()), task_,
                [&](Scope* scope) { return lower_effect(nest.op() == Op::End ? nest[0] : nest, scope); });
    if (branches) close(task_, graph_.make(Op::EndIf, {task_->opener}));
  }

  /// Gives an instruction that comes after all that the effect does.
  UOp lower_effect(UOp effect, Scope* scope) {
    if (effect.op() == Op::End) {
      return lower_loops(effect.bound_ranges(), scope,
                         [&](Scope* inner) { return lower_effect(effect[0], inner); });
    }
    if (effect.op() == Op::Store) {
      lower_values(effect.sources());
      return append_store(lowered_.at(effect[0]), lowered_.at(effect[1]), lowered_.at(effect[2]), scope);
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

  UOp lower_loops(std::span<const UOp> ranges, Scope* scope, const std::function<UOp(Scope*)>& body) {
    if (ranges.empty()) return body(scope);
    const UOp range = ranges[0];
    if (range.role() == Role::Unrolled) return body(scope);
    Scope* inner =
        open(scope, ids_.range(range.extent(), range.role() == Role::Ordered ? Role::Ordered : Role::Serial));
    bind(range, inner->opener, inner);
    const UOp done = lower_loops(ranges.subspan(1), inner, body);
    return close(inner, loop(done.op() == Op::Group ? done : group({done}), UOps{inner->opener}));
  }

  void lower_values(std::span<const UOp> roots) {
    lower_binders(roots);
    UOps sources;
    for (const UOp node : toposort(roots, [&](UOp reached) { return !lowered_.contains(reached); })) {
      sources.clear();
      for (const UOp source : node.sources()) sources.push_back(lowered_.at(source));
      remember(node, place(node.with_sources(sources)), scope_of(node));
    }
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
        lower_stage(binder);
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
  void lower_stage(UOp stage) {
    Scope* scope = scope_of(stage);
    const UOp buffer = place(ids_.buffer(Space::Local, type_of(stage)));
    const UOp fill = substitute(stage[1], {{stage[0], buffer}});
    remember(stage, does_nothing(fill) ? buffer : after(buffer, lower_effect(fill, scope)), scope);
  }

  /// The folds have the same ranges and scope.
  void lower_folds(UOps folds) {
    UOps initials;
    for (const UOp fold : folds) initials.push_back(fold[0]);
    lower_values(initials);
    std::erase_if(folds, [&](UOp fold) { return lowered_.contains(fold); });
    if (folds.empty()) return;
    Scope* scope = scope_of(folds[0]);

    UOps accumulators;
    for (const UOp fold : folds) {
      const UOp registers =
          place(ids_.buffer(Space::Register, {fold.dtype(), {element_count(fold.shape())}}));
      accumulators.push_back(after(registers, write(registers, lowered_.at(fold[0]), scope)));
    }
    UOp done;
    if (!has_empty_range(folds[0])) {
      done = lower_loops(folds[0].bound_ranges(), scope,
                         [&](Scope* inner) { return lower_steps(folds, accumulators, inner); });
    }
    for (size_t i = 0; i < folds.size(); ++i) {
      remember(folds[i], read(done ? after(accumulators[i], done) : accumulators[i]), scope);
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
          operands.push_back(substitute(operand, trip));
        lower_values(operands);
        const UOp x = lowered_.at(operands[0]);
        const UOp total = read(accumulators[i]);
        const UOp next = kind == ReduceKind::Dot ? graph_.make(Op::Fma, {x, lowered_.at(operands[1]), total})
                                                 : binary(combiner(kind), total, x);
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
    Scope* scope = &scopes_.emplace_back(Scope{parent, parent->depth + 1, opener});
    append(opener, scope);
    return scope;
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
    Scope* scope = task_;
    for (const UOp range : node.free_ranges()) scope = deeper(scope, range_scopes_.at(range));
    return scope;
  }

  static Scope* deeper(Scope* a, Scope* b) { return b->depth > a->depth ? b : a; }

  Graph& graph_;
  FreshIds ids_;
  std::deque<Scope> scopes_;
  Scope* program_;
  Scope* task_ = nullptr;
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
