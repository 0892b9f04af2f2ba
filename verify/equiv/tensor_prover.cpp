#include "verify/equiv/tensor_prover.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/core/build.h"
#include "ir/core/places.h"
#include "ir/core/symbolic.h"
#include "ir/core/typing.h"
#include "verify/equiv/form_matcher.h"
#include "verify/validate/tensors/same_tensor.h"

namespace tenet::equiv {
namespace {

constexpr size_t kMostLeads = 8;
/// With more tensors than this between the results and their cuts, no solver would get anywhere.
constexpr size_t kLargestRegion = 600;

/// The tensors from `a` and `b` down to the cuts, and those cuts.
UOps region_of(UOp a, UOp b, const std::unordered_set<UOp>& cuts) {
  UOps reached_cuts;
  const UOps inside = toposort(std::array{a, b}, [&](UOp node) {
    if (cuts.contains(node)) reached_cuts.push_back(node);
    return !cuts.contains(node);
  });
  return concatenated(inside, reached_cuts);
}

/// The licences under which the tables may rewrite both sides. `no_nans` is not among them, since it would
/// hide an undefined value of the second side. Nor does `reassoc` hold for special values.
Licences for_both_sides(Licences granted, bool has_specials) {
  granted.remove(Licence::NoNans);
  if (has_specials) granted.remove(Licence::Reassoc);
  return granted;
}

/// Whether it is a few ops on constants and iotas. The solver does better with those than with an unknown.
bool is_formula(UOp tensor) {
  size_t count = 0;
  bool reads_memory = false;
  toposort(tensor, [&](UOp node) {
    reads_memory |= is_buffer(node) || node.op() == Op::Reduce || ++count > 32;
    return !reads_memory;
  });
  return !reads_memory;
}

}  // namespace

bool TensorProver::is_transparent(UOp tensor) const {
  return is_movement(tensor) || opened_.contains(tensor) || is_formula(tensor);
}

TensorProver::Cuts TensorProver::nearest_cuts(UOp a, UOp b) const {
  return nearest_shared(a, b, [this](UOp node) { return is_transparent(node); });
}

TensorProver::Provers& TensorProver::provers_for(const UOps& tensors) {
  const bool has_specials = is_over_reals() && std::ranges::any_of(tensors, [this](UOp tensor) {
                              return irregularity_of(tensor, irregularities_).may_be_special;
                            });
  std::unique_ptr<Provers>& provers = has_specials ? for_specials_ : for_numbers_;
  if (!provers)
    provers = std::make_unique<Provers>(for_both_sides(licences_, has_specials), deadline_, scripts_);
  return *provers;
}

bool TensorProver::implies(UOp premise, UOp conclusion) {
  if (element_count(premise.shape()) == 0) return true;
  if (!uses_solver_) return false;
  // A check passes or fails even on a value that is no real number.
  if (is_over_reals()) {
    if (!in_ieee_)
      in_ieee_ = std::make_unique<TensorProver>(granted_by(MathMode::Default), constants_, true, deadline_,
                                                scripts_);
    in_ieee_->look_into(opened_);
    const bool follows = in_ieee_->implies(premise, conclusion);
    std::ranges::move(std::exchange(in_ieee_->leads_, {}), std::back_inserter(leads_));
    return follows;
  }
  const auto holds_with = [&](const Cuts& cuts) {
    return same_elements(premise, premise & conclusion, cuts, Effort::Final).is_proved();
  };
  const Cuts shared = nearest_cuts(premise, conclusion);
  if (!shared.empty() && holds_with(shared)) return true;
  Cuts reductions;
  toposort(premise & conclusion, [&](UOp node) {
    if (is_long(node)) reductions.insert(node);
    return !is_long(node);
  });
  return holds_with(reductions) || (!reductions.empty() && holds_with({}));
}

Likeness TensorProver::same_form(UOp a, UOp b) {
  if (a == b || element_count(a.shape()) == 0) return {};
  return same_form(a, b, nearest_cuts(a, b));
}

Likeness TensorProver::same_form(UOp a, UOp b, const Cuts& cuts) {
  Likeness found{Ruling::unknown("")};
  const UOps region = region_of(a, b, cuts);
  if (region.size() > kLargestRegion || deadline_.has_passed()) return found;
  ElementComparer& comparer = provers_for(region).comparer;
  Elements elements(comparer, nullptr);
  try {
    const UOps indices = elements.any_indices(a.shape());
    std::vector<Counter> free;
    for (const Size& size : a.sizes()) free.push_back({indices[free.size()], size});
    NormalForms forms(comparer, elements, cuts, is_over_reals() ? &irregularities_ : nullptr);
    const Polynomial& first = forms.of(a, indices);
    const Polynomial& second = forms.of(b, indices);
    found.has_same_outline = first.outline == second.outline;
    const Closeness closeness =
        FormMatcher(comparer, elements, constants_, free, deadline_).compare(first, second);
    if (closeness.is_close) return {{}, closeness.rounding};
    found.ruling.detail = closeness.detail;
    found.differs_in_a_constant = !closeness.detail.empty();
  } catch (const InputError&) {
    found.has_same_outline = false;  // the solver may still decide it
  } catch (const InternalError&) {
    found.has_same_outline = false;  // the solver says which firing did not pass
  }
  return found;
}

Likeness TensorProver::same(UOp a, UOp b, Effort effort) {
  Likeness by_form = same_form(a, b);
  if (!by_form.ruling.is_proved() && effort == Effort::Final) {
    const Cuts lower = nearest_shared(a, b, [](UOp node) { return !is_long(node) && !is_buffer(node); });
    if (Likeness deeper = same_form(a, b, lower); deeper.ruling.is_proved()) return deeper;
  }
  // Forms that differ in a constant alone seldom have the same values, though the solver may find a lead.
  if (by_form.ruling.is_proved() || !uses_solver_ ||
      (by_form.differs_in_a_constant && effort != Effort::Final))
    return by_form;
  const Ruling ruling = same_values(a, b, effort);
  return ruling.is_proved() || !by_form.differs_in_a_constant ? Likeness{ruling} : by_form;
}

Ruling TensorProver::same_values(UOp a, UOp b, Effort effort) {
  const Cuts nearest = nearest_cuts(a, b);
  Ruling ruling = same_elements(a, b, nearest, effort);
  if (!ruling.is_proved() && effort != Effort::Quick && same_operands(a, b, effort)) return {};
  if (ruling.is_proved() || effort != Effort::Final) return ruling;
  const Cuts reductions = nearest_shared(a, b, [this](UOp node) {
    return has_flag(node.op(), Elementwise) || node.op() == Op::Gather || is_transparent(node);
  });
  if (reductions != nearest && same_elements(a, b, reductions, effort).is_proved()) return {};
  const bool cuts_more = !std::ranges::all_of(reductions, is_buffer);
  return cuts_more && same_elements(a, b, {}, effort).is_proved() ? Ruling() : ruling;
}

/// One op on equal operands gives equal results, however long a reduction or scatter it is.
bool TensorProver::same_operands(UOp a, UOp b, Effort effort) {
  while (is_movement(a) && a.op() == b.op() && a.arg() == b.arg() && type_of(a[0]) == type_of(b[0])) {
    a = a[0];
    b = b[0];
  }
  const auto same_type = [](UOp x, UOp y) { return type_of(x) == type_of(y); };
  const auto proved_equal = [&](UOp x, UOp y) {
    return x == y || same_elements(x, y, nearest_cuts(x, y), effort).is_proved();
  };
  return is_long(a) && a.op() == b.op() && a.arg() == b.arg() &&
         std::ranges::equal(a.sources(), b.sources(), same_type) &&
         std::ranges::equal(a.sources(), b.sources(), proved_equal);
}

Ruling TensorProver::same_elements(UOp a, UOp b, const Cuts& cuts, Effort effort) {
  if (deadline_.has_passed()) return Ruling::unknown("the time ran out");
  const UOps region = region_of(a, b, cuts);
  if (region.size() > kLargestRegion) return Ruling::unknown("too much of the programs differs");
  auto& [comparer, scalars] = provers_for(region);
  Elements elements(comparer, [&](UOp tensor) { return cuts.contains(tensor) ? tensor : UOp(); });
  std::string obstacle;
  try {
    const UOps indices = elements.any_indices(a.shape());
    const UOp live = elements.is_live(indices, a.sizes());
    const UOp left = elements.at(a, indices);
    const UOp right = elements.at(b, indices);
    // Z3 would spend long on the rounds of a generator, where a few samples tell two keys apart.
    const bool draws_bits = std::ranges::any_of(region, [&](UOp node) {
      return node.op() == Op::Threefry && !cuts.contains(node) && !is_formula(node);
    });
    if (!draws_bits && comparer.same(left, right, live).is_proved()) return {};
    obstacle = "they are not the same ops on the same elements";
    if (effort == Effort::Quick) return Ruling::unknown(obstacle);

    ScalarForm form(comparer, elements, size_variables(where(live, left, right)));
    const UOp first = form.of(where(live, left, constant_like(left, 0)));
    const UOp second = form.of(where(live, right, constant_like(left, 0)));
    if (is_over_reals()) {
      Irregularities variables;
      for (const auto& [variable, tensor] : form.tensors())
        variables.emplace(variable, irregularity_of(tensor, irregularities_));
      if (scalars.are_same_numbers(first, second, variables)) return {};
    }
    const smt::Answer<NodeValues> answer = scalars.find_difference(first, second);
    if (answer.is_unsat()) return {};
    if (answer.is_unknown()) return Ruling::unknown(obstacle + ", and Z3 gave up on their values");
    const std::optional<Lead> lead = form.lead_from(answer.model);
    if (lead && (effort == Effort::Final || leads_.size() < kMostLeads)) leads_.push_back(*lead);
    return Ruling::unknown("their bits differ at some values of the tensors that they are made from");
  } catch (const InputError& error) {
    return Ruling::unknown(obstacle.empty() ? error.what() : obstacle);
  } catch (const InternalError& error) {
    return Ruling::unknown(error.what());
  }
}

}  // namespace tenet::equiv
