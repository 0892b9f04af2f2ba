// Two effects are the same if their trips pair off, paired trips make the same store or none, and two trips
// that change their order never write one element.

#include <algorithm>

#include "verify/validate/values/comparer.h"

namespace tenet::values {
namespace {

bool is_store(Term effect) { return effect->node.op() == Op::Store; }

/// Whether the loops of `outer` are the first of `whole`, and its body holds the others.
bool is_outer_part(const Part& outer, const Part& whole) {
  const auto alike = [](const Loop& a, const Loop& b) { return a.id == b.id && a.extent == b.extent; };
  return !is_store(outer.body) && outer.loops.size() < whole.loops.size() &&
         std::equal(outer.loops.begin(), outer.loops.end(), whole.loops.begin(), alike);
}

}  // namespace

bool Comparer::same_effects(Term a, Term b, const Context& context) {
  if (a == b && context.left_runs == context.right_runs) return true;
  if (is_store(a) && is_store(b)) return same_stores(a, b, context);
  return same_sequences(reader_.open_effect(a), reader_.open_effect(b), context);
}

bool Comparer::same_stores(Term a, Term b, const Context& context) {
  const Write left = reader_.open_store(a);
  const Write right = reader_.open_store(b);
  if (left.indices.size() != right.indices.size() || left.value->dtype != right.value->dtype)
    return fail("two stores are to buffers of different types");
  const bool is_first_obstacle = obstacle_.empty();
  const auto differ = [&](std::string_view obstacle) {
    if (is_first_obstacle) obstacle_ = obstacle;
    return false;
  };
  const Term happens = terms_.both(context.left_runs, left.happens);
  if (!same(happens, terms_.both(context.right_runs, right.happens), context.given))
    return differ("a store may happen on one side only");
  const Term given = terms_.both(context.given, happens);
  for (size_t axis = 0; axis < left.indices.size(); ++axis) {
    if (!same(left.indices[axis], right.indices[axis], given))
      return differ("two stores may go to different elements");
  }
  return same(left.value, right.value, given);
}

bool Comparer::same_sequences(Parts left, Parts right, const Context& context) {
  const auto are_same = [&](const Part& a, const Part& b) {
    return attempt([&] { return same_within_shared_loops(a, b, context); }) || same_nests(a, b, context);
  };
  const auto may_separate = [&](const Part& first, const Part& second) {
    // The pieces share their other counters, which must be free to differ.
    const Trip other = paired_trips(terms_, second, second, groupings(second, second, false).front()).first;
    return never(terms_.both(context.given, collide(first.body, other.body)));
  };
  return match_parts(terms_, std::move(left), std::move(right), {are_same, may_separate}) ||
         fail("the trips of two loop nests do not pair off");
}

bool Comparer::same_within_shared_loops(const Part& left, const Part& right, const Context& context) {
  const bool left_is_outer = is_outer_part(left, right);
  if (!left_is_outer && !is_outer_part(right, left)) return false;
  const Part& outer = left_is_outer ? left : right;
  const Part& whole = left_is_outer ? right : left;
  TermMap counters;
  for (size_t i = 0; i < outer.loops.size(); ++i) counters[whole.loops[i].counter] = outer.loops[i].counter;
  const Parts inner{{{whole.loops.begin() + std::ssize(outer.loops), whole.loops.end()},
                     terms_.substitute(whole.body, counters)}};
  const Parts pieces = reader_.open_effect(outer.body);
  return left_is_outer ? same_sequences(pieces, inner, context) : same_sequences(inner, pieces, context);
}

bool Comparer::same_nests(const Part& left, const Part& right, const Context& context) {
  const auto pairs_off = [&](const Grouping& grouping) {
    const auto [ours, theirs] = paired_trips(terms_, left, right, grouping);
    const Context inner{terms_.both(context.left_runs, ours.exists),
                        terms_.both(context.right_runs, theirs.exists), context.given};
    if (!same_effects(ours.body, theirs.body, inner)) return false;
    if (keeps_order(grouping)) return true;
    // A trip that stores anything exists on both sides, so its positions mean something.
    const auto [our_other, their_other] = paired_trips(terms_, left, right, grouping);
    Term swapped = terms_.both(terms_.less(ours.position, our_other.position),
                               terms_.less(their_other.position, theirs.position));
    for (const Term condition : {context.given, inner.left_runs, our_other.exists})
      swapped = terms_.both(swapped, condition);
    const bool is_first_obstacle = obstacle_.empty();
    if (never(terms_.both(swapped, collide(ours.body, our_other.body)))) return true;
    if (is_first_obstacle) obstacle_ = "two stores to one element may change their order";
    return false;
  };
  return std::ranges::any_of(groupings(left, right, true), [&](const Grouping& grouping) {
    return attempt([&] { return pairs_off(grouping); });
  });
}

/// A condition that some values of new symbols make true if the two effects write one element.
Term Comparer::collide(Term first, Term second) {
  Term any = terms_.truth(false);
  const Parts others = reader_.stores_in(second);
  for (const Part& store : reader_.stores_in(first)) {
    const Write a = reader_.open_store(store.body);
    for (const Part& other : others) {
      const Write b = reader_.open_store(other.body);
      Term meet = terms_.both(a.happens, b.happens);
      for (size_t axis = 0; axis < a.indices.size(); ++axis)
        meet = terms_.both(meet, terms_.equal(a.indices[axis], b.indices.at(axis)));
      any = terms_.either(any, meet);
    }
  }
  return any;
}

bool Comparer::prove_writes_once(Term effect) {
  const Parts parts = reader_.open_effect(effect);
  if (parts.empty()) return true;
  if (parts.size() != 1 || !is_store(parts[0].body))
    return fail("an effect is not one loop nest over one store");
  const Part& nest = parts[0];
  const Grouping itself = groupings(nest, nest, false).front();
  const Trip one = paired_trips(terms_, nest, nest, itself).first;
  const Trip other = paired_trips(terms_, nest, nest, itself).first;
  return never(terms_.both(terms_.less(one.position, other.position), collide(one.body, other.body)));
}

}  // namespace tenet::values
