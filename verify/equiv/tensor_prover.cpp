#include "verify/equiv/tensor_prover.h"

#include <algorithm>
#include <array>

#include "ir/build.h"
#include "ir/places.h"
#include "ir/symbolic.h"
#include "ir/typing.h"
#include "verify/validate/tensors/same_tensor.h"

namespace tenet::equiv {
namespace {

constexpr size_t kMostLeads = 8;
/// With more tensors than this between the results and their cuts, no solver would get anywhere.
constexpr size_t kLargestRegion = 600;

size_t region_size(UOp a, UOp b, const std::unordered_set<UOp>& cuts) {
  return toposort(std::array{a, b}, [&](UOp node) { return !cuts.contains(node); }).size();
}

/// Constants and iotas, with a few ops on them, are better understood than cut.
bool is_formula(UOp tensor) {
  size_t count = 0;
  bool reads_memory = false;
  toposort(tensor, [&](UOp node) {
    reads_memory |= is_buffer(node) || node.op() == Op::Reduce || ++count > 32;
    return !reads_memory;
  });
  return !reads_memory;
}

bool is_transparent(UOp tensor) { return is_movement(tensor) || is_formula(tensor); }

}  // namespace

Ruling TensorProver::same(UOp a, UOp b, Effort effort) {
  if (a == b || element_count(a.shape()) == 0) return {};
  const Cuts nearest = nearest_shared(a, b, is_transparent);
  Ruling ruling = same_elements(a, b, nearest, effort);
  if (!ruling.is_proved() && effort != Effort::Quick && same_operands(a, b, effort).is_proved()) return {};
  if (ruling.is_proved() || effort != Effort::Final) return ruling;
  const Cuts reductions = nearest_shared(a, b, [](UOp node) {
    return has_flag(node.op(), Elementwise) || node.op() == Op::Gather || is_transparent(node);
  });
  if (reductions != nearest && same_elements(a, b, reductions, effort).is_proved()) return {};
  const bool cuts_more = !std::ranges::all_of(reductions, is_buffer);
  return cuts_more && same_elements(a, b, {}, effort).is_proved() ? Ruling() : ruling;
}

/// One op on equal operands gives equal results, however long a reduction or scatter it is.
Ruling TensorProver::same_operands(UOp a, UOp b, Effort effort) {
  while (is_movement(a) && a.op() == b.op() && a.arg() == b.arg() && type_of(a[0]) == type_of(b[0])) {
    a = a[0];
    b = b[0];
  }
  if (!is_long(a) || a.op() != b.op() || a.arg() != b.arg() ||
      !std::ranges::equal(
          a.sources(), b.sources(), {}, [](UOp node) { return type_of(node); },
          [](UOp node) { return type_of(node); }))
    return Ruling::unknown("they are not one op");
  for (size_t position = 0; position < a.sources().size(); ++position) {
    const UOp left = a[position];
    const UOp right = b[position];
    if (left == right) continue;
    Ruling ruling = same_elements(left, right, nearest_shared(left, right, is_transparent), effort);
    if (!ruling.is_proved()) return ruling;
  }
  return {};
}

Ruling TensorProver::same_elements(UOp a, UOp b, const Cuts& cuts, Effort effort) {
  if (deadline_.has_passed()) return Ruling::unknown("the time ran out");
  if (region_size(a, b, cuts) > kLargestRegion) return Ruling::unknown("too much of the programs differs");
  Renaming renaming(comparer_.graph());
  Elements elements = comparer_.elements([&](UOp tensor, const UOps& indices) {
    return is_buffer(tensor) || cuts.contains(tensor) ? renaming.load_from(tensor, indices) : UOp();
  });
  std::string obstacle;
  try {
    const UOps indices = elements.any_indices(a.shape());
    const UOp live = elements.is_live(indices, a.sizes());
    const UOp left = elements.at(a, indices);
    const UOp right = elements.at(b, indices);
    if (comparer_.same(left, right, live).is_proved()) return {};
    obstacle = "they are not the same ops on the same elements";
    if (effort == Effort::Quick) return Ruling::unknown(obstacle);

    ScalarForm form(comparer_, renaming, size_variables(where(live, left, right)));
    const UOp first = form.of(where(live, left, constant_like(left, 0)));
    const TermAnswer answer = scalars_.compare(first, form.of(where(live, right, constant_like(left, 0))));
    if (answer.kind == TermAnswer::Kind::Same) return {};
    if (answer.kind == TermAnswer::Kind::Undecided)
      return Ruling::unknown(obstacle + ", and Z3 gave up on their values");
    const std::optional<Lead> lead = form.lead_from(answer.values);
    if (lead && (effort == Effort::Final || leads_.size() < kMostLeads)) leads_.push_back(*lead);
    return Ruling::unknown("their bits differ at some values of the tensors that they are made from");
  } catch (const InputError& error) {
    return Ruling::unknown(obstacle.empty() ? error.what() : obstacle);
  } catch (const InternalError& error) {
    return Ruling::unknown(error.what());
  }
}

}  // namespace tenet::equiv
