// No element of an argument that one thread stores to may be loaded or stored by another, in any task. The
// same holds of shared memory among the threads of one task, unless a barrier lies between the two. An
// asynchronous store lasts until a wait covers it, and until then it races with its own thread too.

#include <algorithm>
#include <numeric>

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
    for (const UOp loop : barriers_->synchronising_loops()) {
      const Term counter = subject.trace.counters.at(loop);
      slow_counters_.insert({counter, of_second_task(counter)});
    }
  }

  Rival rival(const Access& access) {
    return {&access, of_second_task(access.happens), of_second_task(access.offset)};
  }

  /// Looks for a point at which the store and the rival touch one element, and nothing orders them.
  Answer find_race(const Access& store, const Rival& rival) {
    const Access& other = *rival.access;
    const bool tasks_differ = store.tasks != other.tasks;
    if (!barriers_) {
      const Term differ = any_differs(subject_.trace.task_runs[store.tasks].digits);
      return find_meeting(store, rival,
                          terms_.either(terms_.truth(tasks_differ), terms_.either(differ, threads_differ())),
                          {});
    }
    if (tasks_differ) return {Status::Unsat};
    for (const bool store_is_first : {true, false}) {
      const Access& first = store_is_first ? store : other;
      for (const Overlap& overlap :
           barriers_->overlaps(first.position, (store_is_first ? other : store).position)) {
        is_under_way_ = overlap.is_under_way;
        Answer answer = find_race(store, rival, overlap, store_is_first);
        if (!answer.is_unsat()) return answer;
      }
    }
    return {Status::Unsat};
  }

  /// Of the last race that was found.
  bool lacks_wait() const { return is_under_way_; }

 private:
  Term any_differs(const TermList& symbols) {
    Term differ = terms_.truth(false);
    for (const Term symbol : symbols)
      differ = terms_.either(differ, terms_.apply(Op::Ne, DType::Bool, {symbol, of_second_task(symbol)}));
    return differ;
  }

  Term threads_differ() {
    TermList numbers;
    for (const auto& [role, number] : subject_.trace.threads) numbers.push_back(number);
    return any_differs(numbers);
  }

  Answer find_race(const Access& store, const Rival& rival, const Overlap& overlap, bool store_is_first) {
    Term unordered = !overlap.is_under_way    ? threads_differ()
                     : rival.access == &store ? terms_.either(threads_differ(), any_differs(store.counters))
                                              : terms_.truth(true);
    TermMap trips;
    bool is_exact = true;
    for (const auto& [position, trip] : overlap.trips) {
      const UOp loop = subject_.trace.linear[position];
      Term earlier = subject_.trace.counters.at(loop);
      Term later = of_second_task(earlier);
      if (!store_is_first) std::swap(earlier, later);
      is_exact &= trip.count.has_value();
      if (!trip.count || later->is_constant()) continue;
      trips[later] =
          terms_.apply(Op::Add, trip.is_relative ? earlier : terms_.index(0), terms_.index(*trip.count));
      unordered = terms_.both(unordered, terms_.within(trips[later], loop.extent()));
    }
    Answer answer = find_meeting(store, rival, unordered, trips);
    // The query then lets the threads be on any two trips, which the barriers may rule out.
    if (answer.is_sat() && !is_exact) answer.status = Status::Unknown;
    return answer;
  }

  Answer find_meeting(const Access& store, const Rival& rival, Term unordered, const TermMap& trips) {
    const auto on_trips = [&](Term term) { return trips.empty() ? term : terms_.substitute(term, trips); };
    const Term ours = on_trips(store.offset);
    const Term theirs = on_trips(rival.offset);
    // The solver is far quicker to compare digits than to find them.
    Term meet = store.digits.empty() ? terms_.equal(ours, theirs) : terms_.truth(true);
    for (size_t i = 0; i < store.digits.size(); ++i)
      meet = terms_.both(meet, terms_.equal(store.digits[i], of_second_task(rival.access->digits.at(i))));
    if (unordered->is_false() || meet->is_false() || lie_in_other_slots(ours, theirs, on_trips(unordered)))
      return {Status::Unsat};
    const Term race =
        terms_.both(meet, on_trips(terms_.both(unordered, terms_.both(store.happens, rival.happens))));
    const Answer answer = symbols_.satisfy(by_distances(by_bits(race), by_bits(ours), by_bits(theirs)));
    return answer.is_unsat() ? answer : symbols_.satisfy(race);
  }

  /// Whether the parts of two offsets that only loop counters move differ by more than the rest can make up.
  /// All the accesses of a pipeline then ask the same few questions.
  bool lie_in_other_slots(Term ours, Term theirs, Term given) {
    const Term distance = terms_.apply(Op::Sub, ours, theirs);
    if (!barriers_ || distance->kind != Kind::Linear) return false;
    Term slots = terms_.index(0);
    int64_t unit = 0;
    for (size_t i = 0; i < distance->operands.size(); ++i) {
      const Term part = distance->operands[i];
      if (!std::ranges::all_of(values::symbols_in({part}),
                               [&](Term symbol) { return slow_counters_.contains(symbol); }))
        continue;
      slots = terms_.apply(Op::Add, slots, terms_.apply(Op::Mul, part, terms_.index(distance->weights[i])));
      unit = std::gcd(unit, distance->weights[i]);
    }
    const values::Bounds rest = terms_.apply(Op::Sub, distance, slots)->bounds;
    return unit != 0 && rest.lies_in({1 - unit, unit - 1}) &&
           symbols_.satisfy(terms_.both(given, terms_.equal(slots, terms_.index(0)))).is_unsat();
  }

  Term of_second_task(Term term) {
    return terms_.rewrite(term, [&](Term part) -> Term {
      if (part->kind != Kind::Symbol || symbols_.is_size(part)) return nullptr;
      const auto [entry, is_new] = twins_.try_emplace(part);
      if (is_new) entry->second = symbols_.twin(part);
      return entry->second;
    });
  }

  /// Spells each lane's number as its bits, which turns the divisions that deal out its loops into sums.
  Term by_bits(Term term) {
    const auto lane = subject_.trace.threads.find(Role::Lane);
    if (lane == subject_.trace.threads.end()) return term;
    for (const Term number : {lane->second, of_second_task(lane->second)}) {
      const auto [entry, is_new] = bits_.try_emplace(number, terms_.index(0));
      for (int64_t count = 1; is_new && count < kWarpLanes; count *= 2) {
        entry->second = terms_.with_digit(entry->second, 2, terms_.symbol(0, 1));
      }
    }
    return terms_.substitute(term, bits_);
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
  std::unordered_set<Term> slow_counters_;  ///< of the loops that synchronise threads, and their twins
  bool is_under_way_ = false;
  TermMap twins_;
  TermMap bits_;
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
      const std::string place = element ? fmt::format("element {}", *element) : "an element";
      if (check.lacks_wait()) {
        return fmt::format(
            "no `wait` comes between an asynchronous store to {} of the shared {} and a {} of it", place,
            type_of(store.buffer), met->access->stores() ? "store" : "load");
      }
      return fmt::format("one {} stores to {} of {}{} while another {}s it",
                         subject.trace.threads.empty() ? "task" : "thread", place,
                         space == Space::Shared ? "the shared " : "", type_of(store.buffer),
                         met->access->stores() ? "store" : "load");
    });
  }
}

}  // namespace

void check_races(const Subject& subject) {
  check_stores_to(Space::Argument, subject);
  check_stores_to(Space::Shared, subject);
}

}  // namespace tenet::safety
