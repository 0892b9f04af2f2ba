// The checks of the schedule and of each action show that a kernel stores every element of its result. What
// is left is that lowering loses none. The kernel's own loops propose the task, trips and lane that store
// each element, so the solver is never asked to find them.

#include <algorithm>

#include "passes/kernel.h"
#include "verify/validate/safety/checks.h"

namespace tenet::safety {
namespace {

using values::Kind;
using values::Loop;
using values::TermMap;

/// A Store of the kernel, on any trip of the loops around it.
struct WantedStore {
  UOp buffer;
  Term happens;
  Term offset;
  std::map<Role, std::vector<Loop>> loops;  ///< those with several trips, outermost first
};

/// Where, and whether, an access stores on one trip of a WantedStore.
struct Candidate {
  Term happens;
  Term offset;
};

/// Whether an index with this subterm belongs to a scatter's update, which need not cover its buffer. The
/// nest that first fills a buffer stores at its counters, which loop actions divide only by constants.
bool marks_an_update(Term term) {
  return term->kind == Kind::Read || term->kind == Kind::Closure ||
         (term->is(Op::FloorDiv) && !term->operands[1]->is_constant());
}

class CoverageCheck {
 public:
  CoverageCheck(const Subject& subject, UOp kernel)
      : subject_(subject), symbols_(subject.symbols), terms_(symbols_.terms()), kernel_(kernel) {
    for (const UOp range : find_all(kernel, Op::Range))
      roles_[range_id(range)] = range.role() == Role::Ordered ? Role::Serial : range.role();
  }

  void run() {
    const TaskRun& launched = subject_.trace.task_runs[0];
    for (const TaskRun& tasks : std::span(subject_.trace.task_runs).subspan(1)) {
      const Term is_left_out =
          terms_.either(terms_.less(tasks.first, launched.first), terms_.less(launched.end, tasks.end));
      subject_.record(Check::Coverage, symbols_.satisfy(is_left_out),
                      [] { return "a task is not launched"; });
    }
    values::Reader& reader = symbols_.reader();
    for (const values::Part& store : reader.stores_in(reader.read(kernel_, 0))) {
      const WantedStore wanted = wanted_store(store);
      if (std::ranges::none_of(values::subterms({wanted.happens, wanted.offset}), marks_an_update))
        check(wanted);
    }
  }

 private:
  WantedStore wanted_store(const values::Part& store) {
    const values::Write write = symbols_.reader().open_store(store.body);
    WantedStore wanted{store.body->node[0][0], write.happens, terms_.index(0)};
    wanted.happens = terms_.both(wanted.happens, symbols_.reader().is_live(wanted.buffer, write.indices));
    for (size_t axis = 0; axis < write.indices.size(); ++axis)
      wanted.offset = terms_.with_digit(wanted.offset, wanted.buffer.shape()[axis], write.indices[axis]);
    for (const Loop& loop : store.loops) {
      if (loop.extent > 1) wanted.loops[roles_.at(loop.id)].push_back(loop);
    }
    return wanted;
  }

  /// Empty unless the access has the loops of the wanted store.
  std::optional<Candidate> candidate(const Access& access, WantedStore wanted) {
    TermMap trip;
    Term in_range = terms_.truth(true);
    const auto pair_off = [&](TermList ours, std::span<const Loop> loops) {
      // A run of tasks has a leading digit even if it has no loop.
      while (ours.size() > loops.size() && ours.front()->is_constant()) ours.erase(ours.begin());
      if (ours.size() > loops.size()) trip[ours.front()] = terms_.index(0);
      for (size_t i = 1; i <= std::min(ours.size(), loops.size()); ++i) {
        const Term symbol = ours[ours.size() - i];
        const Term counter = loops[loops.size() - i].counter;
        if (symbol->is_constant()) continue;
        trip[symbol] = counter;
        in_range = terms_.both(in_range, terms_.within(counter, static_cast<int64_t>(symbol->bounds.hi + 1)));
      }
    };
    if (!access.stores() || access.buffer != wanted.buffer ||
        access.counters.size() != wanted.loops[Role::Serial].size())
      return std::nullopt;
    pair_off(access.counters, wanted.loops[Role::Serial]);
    pair_off(subject_.trace.task_runs[access.tasks].digits, wanted.loops[Role::Parallel]);
    const auto give = [&](Term symbol, Role role) {
      // Several loops may be the digits of one number.
      Term& number = trip[symbol] = terms_.index(0);
      for (const Loop& loop : wanted.loops[role])
        number = terms_.with_digit(number, loop.extent, loop.counter);
      in_range = terms_.both(in_range, terms_.within(number, static_cast<int64_t>(symbol->bounds.hi + 1)));
    };
    for (const auto& [role, number] : subject_.trace.threads) give(number, role);
    if (!access.lane->is_constant())
      give(access.lane, wanted.loops[Role::Matrix].empty() ? Role::Vector : Role::Matrix);
    return Candidate{terms_.both(in_range, terms_.substitute(access.happens, trip)),
                     terms_.substitute(access.offset, trip)};
  }

  void check(WantedStore wanted) {
    std::vector<Candidate> candidates;
    for (const Access& access : subject_.trace.accesses) {
      if (const std::optional<Candidate> found = candidate(access, wanted)) candidates.push_back(*found);
    }
    const std::vector<Loop>& unrolled = wanted.loops[Role::Unrolled];
    for (int64_t copy = 0; copy < values::Part{unrolled}.trips(); ++copy) {
      TermMap counters;
      int64_t rest = copy;
      for (const Loop& loop : unrolled) {
        counters[loop.counter] = terms_.index(rest % loop.extent);
        rest /= loop.extent;
      }
      check_copy(wanted.buffer, terms_.substitute(wanted.happens, counters),
                 terms_.substitute(wanted.offset, counters), candidates);
    }
  }

  void check_copy(UOp buffer, Term happens, Term offset, const std::vector<Candidate>& candidates) {
    const auto stores_there = [&](std::span<const Candidate> stores, Term element) {
      Term any = terms_.truth(false);
      for (const auto& [stored, place] : stores)
        any = terms_.either(any, terms_.both(stored, terms_.equal(place, element)));
      return any;
    };
    const auto is_its_copy = [&](const Candidate& one) {
      return one.offset == offset && symbols_.find_failure(one.happens, happens).is_unsat();
    };
    if (std::ranges::any_of(candidates, is_its_copy)) return subject_.ledger.proved(Check::Coverage);
    Answer answer = symbols_.find_failure(stores_there(candidates, offset), happens);

    // The proposal may be what is wrong, so an element counts as missed only if no trip at all stores to it.
    std::string missed = "an element";
    if (answer.is_sat()) {
      const Wide element = symbols_.value_at(offset, answer.model).value();
      missed = fmt::format("element {}", element);
      std::vector<Candidate> all;
      for (const Access& access : subject_.trace.accesses) {
        if (access.stores() && access.buffer == buffer) all.push_back({access.happens, access.offset});
      }
      std::erase_if(answer.model, [&](const auto& entry) { return !symbols_.is_size(entry.first); });
      TermMap sizes;
      for (const auto& [symbol, value] : answer.model) sizes[symbol] = terms_.index(value);
      const Term is_stored = terms_.substitute(stores_there(all, terms_.index(element)), sizes);
      if (!symbols_.satisfy(is_stored).is_unsat()) answer.status = Status::Unknown;
    }
    subject_.record(Check::Coverage, answer,
                    [&] { return fmt::format("{} of {} is never written", missed, type_of(buffer)); });
  }

  const Subject& subject_;
  Symbols& symbols_;
  Terms& terms_;
  UOp kernel_;
  std::map<int64_t, Role> roles_;
};

}  // namespace

void check_coverage(const Subject& subject, UOp kernel) { CoverageCheck(subject, kernel).run(); }

}  // namespace tenet::safety
