// No element of an argument that one thread stores to may be loaded or stored by another, in any task. The
// same holds of shared memory among the threads of one task, unless a barrier lies between the two.

#include <algorithm>

#include "passes/kernel.h"
#include "verify/validate/safety/barriers.h"
#include "verify/validate/safety/checks.h"

namespace tenet::safety {
namespace {

using values::Kind;
using values::TermMap;

/// The symbols that a sum holds directly, by weight.
std::map<int64_t, Term> symbols_by_weight(Term sum) {
  if (sum->kind == Kind::Symbol) return {{1, sum}};
  std::map<int64_t, Term> found;
  for (size_t i = 0; sum->kind == Kind::Linear && i < sum->operands.size(); ++i) {
    if (sum->operands[i]->kind == Kind::Symbol) found.emplace(sum->weights[i], sum->operands[i]);
  }
  return found;
}

/// An access as a second thread makes it, in symbols of its own.
struct Rival {
  const Access* access;
  Term happens;
  Term offset;
};

class RaceCheck {
 public:
  RaceCheck(const Subject& subject, bool within_task)
      : subject_(subject), symbols_(subject.symbols), terms_(symbols_.terms()) {
    if (!within_task) return;
    barriers_.emplace(subject.trace.linear);
    for (const TaskRun& tasks : subject.trace.task_runs) {
      for (const Term digit : tasks.digits) twins_[digit] = digit;
    }
  }

  Rival rival(const Access& access) {
    return {&access, of_second_task(access.happens), of_second_task(access.offset)};
  }

  /// Looks for a point at which the store and the rival touch one element from different threads.
  Answer find_race(const Access& store, const Rival& rival) {
    const bool tasks_differ = store.tasks != rival.access->tasks;
    if (barriers_ && (tasks_differ || barriers_->separate(store.position, rival.access->position)))
      return {Status::Unsat};
    TermList digits = barriers_ ? TermList() : subject_.trace.task_runs[store.tasks].digits;
    for (const auto& [role, number] : subject_.trace.threads) digits.push_back(number);
    Term differ = terms_.truth(tasks_differ);
    for (const Term digit : digits)
      differ = terms_.either(differ, terms_.apply(Op::Ne, DType::Bool, {digit, of_second_task(digit)}));
    const Term meet = terms_.equal(store.offset, rival.offset);
    if (differ->is_false() || meet->is_false()) return {Status::Unsat};
    const Term race = terms_.both(terms_.both(differ, meet), terms_.both(store.happens, rival.happens));
    Answer answer = symbols_.satisfy(by_distances(race, store.offset, rival.offset));
    if (!answer.is_unsat()) answer = symbols_.satisfy(race);
    if (answer.is_sat() && (uses_synchronised_loop(store) || uses_synchronised_loop(*rival.access)))
      answer.status = Status::Unknown;
    return answer;
  }

 private:
  /// Whether the access depends on the counter of a loop that holds a barrier. The query lets two threads be
  /// on any two trips, which the barrier may rule out, so a race that it finds there may not be real.
  bool uses_synchronised_loop(const Access& access) const {
    const TermList used = values::symbols_in({access.offset, access.happens});
    return barriers_ && std::ranges::any_of(barriers_->loops(), [&](UOp loop) {
             return std::ranges::count(used, subject_.trace.counters.at(loop)) > 0;
           });
  }

  Term of_second_task(Term term) {
    return terms_.rewrite(term, [&](Term part) -> Term {
      if (part->kind != Kind::Symbol || symbols_.is_size(part)) return nullptr;
      const auto [entry, is_new] = twins_.try_emplace(part);
      if (is_new) entry->second = symbols_.twin(part);
      return entry->second;
    });
  }

  /// Spells each symbol of `theirs` as that of `ours` with the same weight, plus a distance. The solver then
  /// has a few distances to try, in place of every pair of values.
  Term by_distances(Term condition, Term ours, Term theirs) {
    const std::map<int64_t, Term> partners = symbols_by_weight(ours);
    TermMap respelled;
    Term in_range = terms_.truth(true);
    for (const auto& [weight, symbol] : symbols_by_weight(theirs)) {
      const auto partner = partners.find(weight);
      if (partner == partners.end() || twins_.contains(symbol) || symbols_.is_size(symbol) ||
          symbols_.is_size(partner->second))
        continue;
      const auto size = static_cast<int64_t>(symbol->bounds.hi + 1);
      const auto [entry, is_new] = distances_.try_emplace({partner->second, symbol});
      if (is_new) entry->second = terms_.symbol(static_cast<int64_t>(-partner->second->bounds.hi), size - 1);
      respelled[symbol] = terms_.apply(Op::Add, partner->second, entry->second);
      in_range = terms_.both(in_range, terms_.within(respelled[symbol], size));
    }
    return terms_.both(in_range, terms_.substitute(condition, respelled));
  }

  const Subject& subject_;
  Symbols& symbols_;
  Terms& terms_;
  std::optional<Barriers> barriers_;
  TermMap twins_;
  std::map<std::pair<Term, Term>, Term> distances_;
};

void check_stores_to(Space space, const Subject& subject) {
  const auto is_checked = [&](const Access& access) {
    return access.stores() && in_space(access.buffer, space);
  };
  NodeSet written;
  for (const Access& access : subject.trace.accesses) {
    if (is_checked(access)) written.insert(access.buffer);
  }
  if (written.empty()) return;
  RaceCheck check(subject, space == Space::Shared);
  std::vector<Rival> rivals;
  for (const Access& access : subject.trace.accesses) {
    if (written.contains(access.buffer)) rivals.push_back(check.rival(access));
  }

  for (const Access& store : subject.trace.accesses) {
    if (!is_checked(store)) continue;
    Answer answer{Status::Unsat};
    const auto met = std::ranges::find_if(rivals, [&](const Rival& rival) {
      // An earlier store has been set against this one already.
      if (rival.access->buffer != store.buffer || (rival.access->stores() && rival.access < &store))
        return false;
      answer = check.find_race(store, rival);
      return !answer.is_unsat();
    });
    subject.record(Check::Race, answer, [&] {
      const std::optional<Wide> element =
          answer.model.empty() ? std::nullopt : subject.symbols.value_at(store.offset, answer.model);
      return fmt::format("one {} stores to {} of {}{} while another {}s it",
                         subject.trace.threads.empty() ? "task" : "thread",
                         element ? fmt::format("element {}", *element) : "an element",
                         space == Space::Shared ? "the shared " : "", type_of(store.buffer),
                         met->access->instruction.op());
    });
  }
}

}  // namespace

void check_races(const Subject& subject) {
  check_stores_to(Space::Argument, subject);
  check_stores_to(Space::Shared, subject);
}

}  // namespace tenet::safety
