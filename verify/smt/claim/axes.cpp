#include "verify/smt/claim/axes.h"

#include <fmt/format.h>

#include "ir/named/definition.h"
#include "verify/prover/plan.h"

namespace tenet::smt {

Axes::Axes(Query& query, Ints ranks, std::vector<int> spatial_of)
    : query_(query), ranks_(std::move(ranks)), spatial_of_(std::move(spatial_of)) {
  ranks_.push_back(1);
  spatial_of_.resize(ranks_.size(), -1);
}

z3::expr Axes::whole_axis(int rank_class, const z3::expr& axis) const {
  return spatial_of_[rank_class] < 0 ? axis : (axis + query_.integer(kLeadingAxes)).simplify();
}

bool Axes::is_known(int rank_class) const { return rank_class < 0 || ranks_[rank_class] != kAnyRank; }

z3::expr Axes::rank(int rank_class) {
  if (is_known(rank_class)) return query_.integer(rank_class < 0 ? 0 : ranks_[rank_class]);
  if (const int whole = spatial_of_[rank_class]; whole >= 0)
    return z3::max(rank(whole) - query_.integer(kLeadingAxes), query_.integer(0));
  return query_.call(fmt::format("rank.{}", rank_class), {}, query_.context().int_sort());
}

List Axes::listed(int rank_class, const Exprs& entries, const AtAxis& otherwise) const {
  if (!is_known(rank_class)) return {rank_class, otherwise};
  return {rank_class, [=](const z3::expr& axis) {
            if (int known = 0; axis.is_numeral_i(known) && known >= 0 && known < std::ssize(entries))
              return entries[known];
            z3::expr entry = otherwise(axis);
            for (int other = 0; other < std::ssize(entries); ++other)
              entry = z3::ite(axis == other, entries[other], entry);
            return entry;
          }};
}

List Axes::fresh(int rank_class) {
  const z3::sort integers = query_.context().int_sort();
  const std::string name = query_.fresh("list", integers).decl().name().str() + "entry";
  Exprs entries;
  while (rank_class >= 0 && std::ssize(entries) < ranks_[rank_class])
    entries.push_back(query_.fresh("i", integers));
  return listed(rank_class, entries,
                [=, this](const z3::expr& axis) { return query_.call(name, {&axis, 1}, integers); });
}

Exprs Axes::entries(const List& list) const {
  Exprs entries;
  for (int64_t axis = 0; list.rank_class >= 0 && axis < ranks_[list.rank_class]; ++axis) {
    entries.push_back(list.at(query_.integer(axis)));
  }
  return entries;
}

Exprs Axes::arguments(const std::string& function, const List& list) {
  return is_known(list.rank_class) ? entries(list) : Exprs{call("place." + function, {list})};
}

z3::expr Axes::on_every(int rank_class, const AtAxis& condition) {
  if (is_known(rank_class)) return query_.all(entries({rank_class, condition}));
  const z3::expr bound = query_.context().int_const(fmt::format("axis!{}", depth_++).c_str());
  // Spatial lists are functions of their tensors' axes, so that the solver sees both at the same terms.
  const z3::expr axis = spatial_of_[rank_class] < 0 ? bound : bound - query_.integer(kLeadingAxes);
  const size_t additions = query_.additions();
  const z3::expr holds = condition(axis);
  --depth_;
  // One symbol cannot stand for a different value on each axis.
  if (query_.additions() != additions) throw Unsupported("a list's entry needs the rank to be known");
  return z3::forall(bound, z3::implies(within(axis, rank(rank_class)), holds));
}

z3::expr Axes::none_negative(const List& list) {
  return on_every(list.rank_class, [&](const z3::expr& axis) { return list.at(axis) >= 0; });
}

z3::expr Axes::equal(const List& a, const List& b) {
  z3::expr same_rank = (rank(a.rank_class) == rank(b.rank_class)).simplify();
  if (same_rank.is_false() || !a.at || !b.at) return same_rank;
  return same_rank && on_every(a.rank_class, [&](const z3::expr& axis) { return a.at(axis) == b.at(axis); });
}

z3::expr Axes::are_within(const List& indices, const List& sizes) {
  return on_every(sizes.rank_class,
                  [&](const z3::expr& axis) { return within(indices.at(axis), sizes.at(axis)); });
}

z3::expr Axes::is_permutation(const List& order) {
  const int rank_class = order.rank_class;
  const auto is_an_axis = [&](const z3::expr& axis) { return within(order.at(axis), rank(rank_class)); };
  const auto is_unique = [&](const z3::expr& axis) {
    return on_every(rank_class, [&](const z3::expr& other) {
      return other == axis || order.at(other) != order.at(axis);
    });
  };
  return on_every(rank_class, is_an_axis) && on_every(rank_class, is_unique);
}

// A list of distinct axes that is as long as the rank names every axis.
List Axes::inverse(const List& order) {
  const int rank_class = order.rank_class;
  return remembered("inverse", signature(order), rank_class, [&](const List& inverse) {
    const auto undoes = [&](const z3::expr& axis) {
      return within(inverse.at(axis), rank(rank_class)) && order.at(inverse.at(axis)) == axis;
    };
    query_.define(z3::implies(is_permutation(order), on_every(rank_class, undoes)));
  });
}

z3::expr Axes::count(const List& sizes) {
  if (!is_known(sizes.rank_class)) return call("count", {sizes});
  z3::expr product = query_.integer(1);
  for (const z3::expr& size : entries(sizes)) product = product * size;
  return product;
}

z3::expr Axes::offset(const List& indices, const List& sizes) {
  if (!is_known(sizes.rank_class)) return call("offset", {{sizes.rank_class, indices.at}, sizes});
  z3::expr offset = query_.integer(0);
  int64_t axis = 0;
  for (const z3::expr& size : entries(sizes)) offset = offset * size + indices.at(query_.integer(axis++));
  return offset;
}

// Every offset within a tensor belongs to some indices within its sizes.
List Axes::indices(const z3::expr& offset, const List& sizes) {
  Exprs key = signature(sizes);
  key.push_back(offset);
  return remembered("indices", key, sizes.rank_class, [&](const List& indices) {
    const z3::expr is_inside = none_negative(sizes) && within(offset, count(sizes));
    query_.define(
        z3::implies(is_inside, are_within(indices, sizes) && this->offset(indices, sizes) == offset));
  });
}

List Axes::strides(const List& sizes) {
  return remembered("strides", signature(sizes), sizes.rank_class, [&](const List& strides) {
    if (!is_known(sizes.rank_class)) return;
    z3::expr later = query_.integer(1);
    for (int64_t axis = ranks_[sizes.rank_class]; axis-- > 0; later = later * sizes.at(query_.integer(axis)))
      query_.define(strides.at(query_.integer(axis)) == later);
  });
}

// The box takes a run of `width` elements from each `period`. So it has `count * width / period` in all, and
// its element i is element `i // width * period + first + i % width` of the tensor.
void Axes::relate_slab(const z3::expr& axis, const List& whole, const List& start, const List& sizes,
                       const List& indices, const List& source) {
  if (is_known(whole.rank_class)) return;
  const z3::expr stride = strides(whole).at(axis);
  const z3::expr period = whole.at(axis) * stride;
  const z3::expr width = sizes.at(axis) * stride;
  const z3::expr is_slab = within(axis, rank(whole.rank_class)) && period > 0 &&
                           on_every(whole.rank_class, [&](const z3::expr& other) {
                             return start.at(other) >= 0 && sizes.at(other) >= 0 &&
                                    start.at(other) + sizes.at(other) <= whole.at(other) &&
                                    (other == axis || sizes.at(other) == whole.at(other));
                           });
  const z3::sort integers = query_.context().int_sort();
  const z3::expr own = offset(indices, sizes);
  const z3::expr outer =
      query_.call("slab.offset", Exprs{own, width, period, start.at(axis) * stride}, integers);
  query_.define(z3::implies(
      is_slab, count(sizes) == query_.call("slab.count", Exprs{count(whole), width, period}, integers) &&
                   z3::implies(are_within(indices, sizes),
                               within(own, count(sizes)) && offset(source, whole) == outer)));
}

Exprs Axes::signature(const List& list) {
  if (is_known(list.rank_class)) return entries(list);
  return {on_every(list.rank_class, [&](const z3::expr& axis) { return list.at(axis) == axis; })};
}

List Axes::remembered(const std::string& topic, const Exprs& key, int rank_class,
                      const std::function<void(const List&)>& define) {
  const auto make = [&] {
    const List list = fresh(rank_class);
    define(list);
    remembered_.push_back(list);
    return Exprs{query_.integer(std::ssize(remembered_) - 1)};
  };
  const int position = query_.remember(topic, key, make)[0].get_numeral_int();
  return remembered_[position];
}

z3::expr Axes::call(const std::string& function, const std::vector<List>& arguments) {
  Exprs key;
  key.reserve(arguments.size());
  for (const List& argument : arguments) key.push_back(signature(argument)[0]);
  return query_.remember(function, key, [&] {
    const z3::expr value = query_.fresh(function, query_.context().int_sort());
    for (const Call& earlier : calls_) {
      if (earlier.function != function) continue;
      Exprs same;
      for (size_t i = 0; i < arguments.size(); ++i) same.push_back(equal(arguments[i], earlier.arguments[i]));
      query_.define(z3::implies(query_.all(same), value == earlier.value));
    }
    calls_.push_back({function, arguments, value});
    return Exprs{value};
  })[0];
}

}  // namespace tenet::smt
