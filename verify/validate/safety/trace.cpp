#include "verify/validate/safety/trace.h"

#include <algorithm>

#include "ir/core/build.h"
#include "ir/eval/evaluator.h"
#include "passes/kernel.h"
#include "verify/validate/safety/packing.h"

namespace tenet::safety {
namespace {

bool is_core_id(UOp node) { return node.op() == Op::Var && node.arg_as<VarArg>().name == kCoreId; }
bool is_followed(DType type) { return is_integer(type) || type == DType::Bool; }

/// A constant's value, or the coefficient of a polynomial's first monomial.
Wide leading_weight(Term term) {
  return term->is_constant()                  ? term->value.as_int()
         : term->kind == values::Kind::Linear ? term->weights[0]
                                              : 1;
}

class Tracer {
 public:
  Tracer(UOp linear, TaskHint tasks, bool packs_buffers, Symbols& symbols)
      : instructions_(linear.sources()),
        task_count_(tasks.count),
        most_digits_(tasks.digits),
        packs_buffers_(packs_buffers),
        symbols_(symbols),
        terms_(symbols.terms()) {
    trace_.linear = linear;
    for (const UOp node : toposort(std::array{linear, task_count_})) {
      const auto is_known = [&](UOp source) { return values_.contains(source); };
      const bool computes = has_flag(node.op(), Elementwise) && std::ranges::all_of(node.sources(), is_known);
      if (is_core_id(node)) {
        core_id_ = node;
      } else if (is_followed(node.dtype()) && (node.is_const() || node.op() == Op::Var || computes)) {
        values_.emplace(node,
                        computes ? integer_value(terms_, node, values_) : symbols_.reader().read(node, 0));
        if (node.dtype() == DType::Index) sizes_.push_back(node);
      }
      if (node.op() == Op::Store) written_.insert(storage_of(node[0][0]));
    }
  }

  Trace run() && {
    blocks_.push_back({terms_.truth(true), terms_.truth(true)});
    enter_tasks(core_id_, terms_.index(0), values_.at(task_count_));
    for (; position_ < instructions_.size(); ++position_) step(instructions_[position_]);
    return std::move(trace_);
  }

 private:
  /// The program, or the body of a loop or branch.
  struct Block {
    Term is_task;
    Term is_reached;
    size_t tasks = 0;
    Term task_number = nullptr;
    TermList counters;
    Values digits;  ///< of the divisions of the task's number
  };

  Term happens() { return terms_.both(blocks_.back().is_task, blocks_.back().is_reached); }
  Term value(UOp node) const { return node == core_id_ ? blocks_.back().task_number : values_.at(node); }

  void step(UOp node) {
    switch (node.op()) {
      case Op::Range: open_loop(node); break;
      case Op::Thread:
        values_[node] = trace_.threads[node.role()] =
            symbols_.counter(node.role() == Role::Lane ? "thread" : "warp", node.extent());
        return;
      case Op::If: return open_branch(node[0]);
      case Op::End:
      case Op::EndIf: return blocks_.pop_back();
      case Op::Load:
      case Op::Store:
      case Op::AsyncStore: note_access(node); break;
      // The renderers load the row here.
      case Op::Fragment: note_access(node[0]); break;
      default: break;
    }
    if (node.dtype() == DType::Void || is_buffer(node) || node.op() == Op::Address) return;
    if (core_id_) values_[core_id_] = value(core_id_);
    if (is_followed(node.dtype()) && !values_.contains(node)) values_.emplace(node, compute(node));
    if (node.is_const() || node.op() == Op::Load) return;

    IndexUse use{node, {}, happens()};
    for (const UOp part : concatenated(UOps{node}, node.sources())) {
      if (part.dtype() == DType::Index) use.values.push_back(values_.at(part));
    }
    if (!use.values.empty()) trace_.index_uses.push_back(std::move(use));
  }

  Term compute(UOp node) {
    if (blocks_.back().digits.contains(node)) return blocks_.back().digits.at(node);
    if (node.op() == Op::Iota) return terms_.apply(Op::Cast, node.dtype(), {lane(node.shape()[0])});
    if (node.op() == Op::Reshape || node.op() == Op::Expand) return value(node[0]);
    if (node.op() == Op::Load) {
      const Access& access = trace_.accesses.back();
      if (!in_space(access.buffer, Space::Argument) || written_.contains(access.buffer))
        return stand_in(node);
      const Term held = terms_.read(node.dtype(), terms_.memory(access.buffer), {access.offset});
      return terms_.where(value(node[1]), held, terms_.constant(Scalar::from_int(node.dtype(), 0)));
    }
    if (!has_flag(node.op(), Elementwise) || !std::ranges::all_of(node.sources(), is_followed, &UOp::dtype))
      return stand_in(node);
    try {
      return integer_value(terms_, node, values_);
    } catch (const IndexOverflow&) {
      return stand_in(node);
    }
  }

  /// Any value, and another in each task, thread, trip and lane.
  Term stand_in(UOp node) {
    TermList occasion = blocks_.back().counters;
    occasion.push_back(blocks_.back().task_number);
    for (const auto& [role, number] : trace_.threads) occasion.push_back(number);
    occasion.push_back(lane(element_count(node.shape())));
    return terms_.read(node.dtype(), terms_.memory(node), occasion);
  }

  /// Vectors of different widths meet only in a Reduce, which is not followed.
  Term lane(int64_t lanes) {
    const auto [entry, is_new] = lanes_.try_emplace(lanes);
    if (is_new) entry->second = symbols_.counter("lane", lanes);
    return entry->second;
  }

  void note_access(UOp node) {
    const UOp address = node[0];
    int64_t lanes = 1;
    for (const UOp source : node.sources()) lanes = std::max(lanes, element_count(source.shape()));
    const Block& block = blocks_.back();
    Access& access =
        trace_.accesses.emplace_back(node, storage_of(address[0]), block.tasks, block.counters, lane(lanes),
                                     terms_.both(happens(), value(node.sources().back())), offset_of(address),
                                     position_, terms_.truth(true));
    if (packs_buffers_ && access.buffer.is_symbolic() && in_space(access.buffer, Space::Argument))
      unpack(access, symbols_);
  }

  Term offset_of(UOp address) {
    const int64_t run = address.arg_as<int64_t>();
    if (run == 1 || address[1].shape().empty()) return terms_.apply(Op::Add, value(address[1]), lane(run));
    const Term own = lane(address.shape()[0]);
    const Term first = terms_.substitute(
        value(address[1]),
        {{lane(address[1].shape()[0]), terms_.apply(Op::FloorDiv, own, terms_.index(run))}});
    return terms_.apply(Op::Add, first, terms_.apply(Op::FloorMod, own, terms_.index(run)));
  }

  void open_loop(UOp range) {
    Block body = blocks_.back();
    const Term counter = symbols_.counter(fmt::format("r{}", range_id(range)), range.extent());
    if (range.extent() > 1) body.counters.push_back(counter);
    if (range.extent() == 0) body.is_reached = terms_.truth(false);
    values_[range] = trace_.counters[range] = counter;
    blocks_.push_back(std::move(body));
  }

  void open_branch(UOp condition) {
    blocks_.push_back(Block(blocks_.back()));
    const auto is_below_size = [&](UOp test) {
      return test.op() == Op::Lt && test[0] == core_id_ && is_size(test[1]);
    };
    if (is_below_size(condition) && condition[1] == task_count_) return;
    const bool selects_tasks = condition.op() == Op::And && condition[0].op() == Op::Le &&
                               is_size(condition[0][0]) && condition[0][1] == core_id_ &&
                               is_below_size(condition[1]);
    if (selects_tasks) {
      const UOp first = condition[0][0];
      enter_tasks(user_of(core_id_, Op::Sub, first), value(first), value(condition[1][1]));
    } else {
      blocks_.back().is_reached = terms_.both(blocks_.back().is_reached, value(condition));
    }
  }

  bool is_size(UOp node) const { return std::ranges::count(sizes_, node) > 0; }

  /// An instruction that applies `op` to `x` and to `size` or, if that is null, to any size. Null if none
  /// does.
  UOp user_of(UOp x, Op op, UOp size = {}) const {
    const auto found = std::ranges::find_if(instructions_, [&](UOp node) {
      return node.op() == op && node[0] == x && (size ? node[1] == size : is_size(node[1]));
    });
    return found == instructions_.end() ? UOp() : *found;
  }

  /// What the divisors of the remainders must be multiplied by to give `count`. Null if it is not found.
  Term leading_radix(std::span<const UOp> remainders, Term count) {
    Term lower = terms_.index(1);
    for (const UOp remainder : remainders) lower = terms_.apply(Op::Mul, lower, value(remainder[1]));
    TermList candidates{count, terms_.index(1)};
    if (leading_weight(lower) != 0)
      candidates.push_back(terms_.index(leading_weight(count) / leading_weight(lower)));
    for (const UOp size : sizes_) {
      if (values_.at(size)->bounds.lies_in({0, count->bounds.hi})) candidates.push_back(values_.at(size));
    }
    const auto found = std::ranges::find_if(
        candidates, [&](Term candidate) { return terms_.apply(Op::Mul, candidate, lower) == count; });
    return found == candidates.end() ? nullptr : *found;
  }

  /// Makes the innermost block that of the tasks from `first` up to `end`. `number` counts them from 0.
  void enter_tasks(UOp number, Term first, Term end) {
    UOps remainders;
    while (number && remainders.size() + 1 < most_digits_) {
      const UOp remainder = user_of(number, Op::TruncMod);
      if (!remainder || value(remainder[1])->bounds.lo < 0) break;
      remainders.push_back(remainder);
      number = user_of(number, Op::TruncDiv, remainder[1]);
    }
    // A number below a product of radices has exactly one list of digits.
    const Term count = terms_.apply(Op::Sub, end, first);
    while (leading_radix(remainders, count) == nullptr) remainders.pop_back();

    TaskRun tasks{first, end, {}, terms_.truth(true)};
    const auto add_digit = [&](Term radix) {
      const std::string name = remainders.empty() ? "task" : fmt::format("task[{}]", tasks.digits.size());
      const Term digit = tasks.digits.emplace_back(symbols_.counter(name, radix->bounds.hi));
      tasks.exists = terms_.both(tasks.exists, terms_.less(digit, radix));
      return digit;
    };
    Block& block = blocks_.back();
    Term high = add_digit(leading_radix(remainders, count));
    for (size_t i = remainders.size(); i-- > 0;) {
      const UOp radix = remainders[i][1];
      if (const UOp quotient = user_of(remainders[i][0], Op::TruncDiv, radix)) block.digits[quotient] = high;
      const Term digit = block.digits[remainders[i]] = add_digit(value(radix));
      high = terms_.apply(Op::Add, terms_.apply(Op::Mul, high, value(radix)), digit);
    }
    block.is_task = tasks.exists;
    block.tasks = trace_.task_runs.size();
    block.task_number = terms_.apply(Op::Add, first, high);
    trace_.task_runs.push_back(std::move(tasks));
  }

  std::span<const UOp> instructions_;
  size_t position_ = 0;
  UOp task_count_;
  size_t most_digits_;
  bool packs_buffers_;
  Symbols& symbols_;
  Terms& terms_;
  UOp core_id_;
  UOps sizes_;  ///< the indices that are made of constants and size variables
  NodeSet written_;
  Values values_;
  std::map<int64_t, Term> lanes_;
  std::vector<Block> blocks_;
  Trace trace_;
};

}  // namespace

Trace trace_of(UOp linear, TaskHint tasks, bool packs_buffers, Symbols& symbols) {
  return Tracer(linear, tasks, packs_buffers, symbols).run();
}

}  // namespace tenet::safety
