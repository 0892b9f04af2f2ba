// A call of a named op is its definition in ir/library/ops.tenet, read here apart from ir/named/inlining.cpp.

#include <cmath>

#include "verify/smt/claim/claim.h"

namespace tenet::smt {
namespace {

using OpKind = OpTerm::Kind;

bool reads_the_axis(const OpTerm& term) {
  if (term.kind == OpKind::OnAxis) return reads_the_axis(term[1]);
  return term.kind == OpKind::Axis || term.kind == OpKind::Dim || term.kind == OpKind::Entry ||
         std::ranges::any_of(term.operands, [](const OpTerm* operand) { return reads_the_axis(*operand); });
}

/// The Reads in the element of a Tensor.
void add_reads(const OpTerm& term, std::vector<const OpTerm*>& reads) {
  if (term.kind == OpKind::Read) {
    reads.push_back(&term);
    if (term.operands.size() > 2) add_reads(term[2], reads);
    return;
  }
  for (const OpTerm* operand : term.operands) add_reads(*operand, reads);
}

/// Whether the position is just the counter on some axes.
bool follows_the_counter(const OpTerm& position) {
  return position.kind == OpKind::Counter ||
         (position.op == Op::Where && (follows_the_counter(position[1]) || follows_the_counter(position[2])));
}

}  // namespace

Claim::Layout Claim::call_layout(const Term& call, const Scope& scope) {
  const Frame frame = {&call, scope};
  Exprs parts;
  for (const Term& tensor : tensor_operands(call)) parts.push_back(layout(tensor, scope).well_formed);
  for (const NamedOp::Requirement& requirement : call.callee->requirements) {
    const List holds = list_of(*requirement.condition, frame);
    parts.push_back(reads_the_axis(*requirement.condition) ? axes_.on_every(call.rank_class, holds.at)
                                                           : holds.at(query_.integer(0)));
  }
  // An elementwise definition has no Tensor, and its operands must agree.
  const List sizes = sizes_of(*call.callee->result, frame);
  if (call.callee->requirements.empty()) {
    for (const Term& tensor : tensor_operands(call).subspan(1)) {
      if (is_tensor(tensor, instance_)) parts.push_back(axes_.equal(sizes, layout(tensor, scope).sizes));
    }
  }
  return {sizes, query_.all(parts)};
}

List Claim::sizes_of(const OpTerm& tensor, const Frame& frame) {
  if (tensor.kind == OpKind::Operand) return sizes_of(frame.call->operands[tensor.slot], frame.scope);
  if (tensor.kind == OpKind::Tensor) return list_of(tensor[0], frame);
  for (const OpTerm* operand : tensor.operands) {
    if (const List sizes = sizes_of(*operand, frame); sizes.at) return sizes;
  }
  return {};
}

List Claim::list_of(const OpTerm& term, const Frame& frame) {
  return {frame.call->rank_class,
          [this, &term, frame](const z3::expr& axis) { return index(term, frame, axis); }};
}

z3::expr Claim::index(const OpTerm& term, const Frame& frame, const z3::expr& axis) {
  const auto attribute = [&]() -> const Term& {
    return frame.call->operands[frame.call->callee->tensors.size() + term.slot];
  };
  switch (term.kind) {
    case OpKind::Literal: return query_.integer(std::stoll(term.text));
    case OpKind::Number: {
      const Value number = scalar(attribute(), frame.scope);
      if (reading_.over_reals && !number.undefined.is_false()) throw Unsupported("an axis may have no value");
      return number.term;
    }
    case OpKind::Entry:
      return list_of(attribute(), frame.scope)
          .at((axis - query_.integer(frame.call->callee->first_axis)).simplify());
    case OpKind::Rank: return axes_.rank(frame.call->rank_class);
    case OpKind::WideBits: return query_.integer(frame.call->dtype == DType::F64 ? 64 : 32);
    case OpKind::Dim: return sizes_of(frame.call->operands[term.slot], frame.scope).at(axis);
    case OpKind::Axis: return axis;
    case OpKind::Position: return frame.position.at(axis);
    case OpKind::Counter: return frame.counter.at(axis);
    case OpKind::OnAxis: return index(term[0], frame, index(term[1], frame, axis).simplify());
    default: break;
  }
  const z3::expr a = index(term[0], frame, axis);
  if (term.op == Op::Where) {
    // At a known rank the axis often settles it, which keeps the formula small.
    const z3::expr condition = a.simplify();
    if (condition.is_true() || condition.is_false())
      return index(term[condition.is_true() ? 1 : 2], frame, axis);
    return z3::ite(condition, index(term[1], frame, axis), index(term[2], frame, axis));
  }
  const z3::expr b = index(term[1], frame, axis);
  switch (term.op) {
    case Op::Mul:
      if (term[1].kind == OpKind::Number && frame.call->callee->first_axis == 0) note_run(a, b);
      return index_product(a, b);
    case Op::Div:
    case Op::FloorDiv: return index_quotient(a, b);
    default: return theory_.apply(term.op, term[0].dtype(DType::Index), term.dtype(DType::Index), {a, b});
  }
}

// The true product and quotient are among the functions that these two stand for.
z3::expr Claim::index_product(const z3::expr& a, const z3::expr& b) {
  if (!encoding_.opaque_indices || a.simplify().is_numeral() || b.simplify().is_numeral()) return a * b;
  const z3::expr any = query_.call("index.product", Exprs{a, b}, a.get_sort());
  return z3::ite(a == 0 || b == 1, a, z3::ite(b == 0 || a == 1, b, any));
}

// Z3's division rounds down wherever the divisor is positive, and it needs no symbol of its own on each axis.
z3::expr Claim::index_quotient(const z3::expr& a, const z3::expr& b) {
  if (!encoding_.opaque_indices || b.simplify().is_numeral()) return a / b;
  const z3::expr any = query_.call("index.quotient", Exprs{a, b}, a.get_sort());
  return z3::ite(b == 1, a, z3::ite(within(a, b), query_.integer(0), z3::ite(a >= 0, z3::abs(any), any)));
}

// Runs of one length lie in order, and do not overlap. With that, the solver needs no nonlinear arithmetic.
void Claim::note_run(const z3::expr& number, const z3::expr& length) {
  const z3::expr own = number.simplify();
  for (const auto& [other, other_length] : runs_) {
    if (z3::eq(other, own) && z3::eq(other_length, length)) return;
  }
  const z3::expr start = index_product(own, length);
  run_laws_.push_back(length <= 0 || (own >= 0) == (start >= 0));
  for (const auto& [other, other_length] : runs_) {
    if (!z3::eq(other_length, length)) continue;
    const z3::expr gap = start - index_product(other, length);
    run_laws_.push_back(length <= 0 ||
                        z3::ite(own == other, gap == 0, z3::ite(own < other, gap <= -length, gap >= length)));
  }
  runs_.emplace_back(own, length);
}

Claim::Value Claim::element(const OpTerm& term, const Frame& frame) {
  const DType own = frame.call->dtype;
  const DType type = term.dtype(own);
  if (term.is_index()) return {index(term, frame, query_.integer(0)), query_.truth(false)};
  switch (term.kind) {
    case OpKind::Literal: {
      const Scalar value = term.value(own);
      // It would count as having no value, and then nothing would be claimed wherever it is read.
      if (reading_.over_reals && is_float(type) && !std::isfinite(value.as_double()))
        throw Unsupported("over the reals, a named op may not hold an infinity");
      return element(literal_term(value), {frame.position}, frame.scope);
    }
    case OpKind::Operand: return element(frame.call->operands[term.slot], {frame.position}, frame.scope);
    case OpKind::Tensor: return element(term[1], frame);
    case OpKind::Fold: return fold_in_call(term, frame);
    case OpKind::Read: return read_in_call(term, frame);
    case OpKind::Count: {
      // How it rounds is left open.
      const z3::expr count = axes_.count(list_of(term[0], frame));
      return input(element_type(type),
                   theory_.unknown(fmt::format("count.{}", type), element_type(type), {&count, 1}));
    }
    default: break;
  }
  std::vector<Value> operands;
  Term applied{.kind = Term::Kind::Apply, .dtype = type, .op = term.op};
  for (const OpTerm* operand : term.operands) {
    operands.push_back(element(*operand, frame));
    applied.operands.push_back({.kind = Term::Kind::Literal, .dtype = operand->dtype(own)});
  }
  // Over the reals, how wide a definition works makes no difference.
  const bool keeps_the_value = term.op == Op::Cast && (reading_.over_reals || term[0].dtype(own) == type);
  return term.op == Op::Detach || keeps_the_value ? operands[0] : applied_to_elements(applied, operands);
}

Claim::Value Claim::read_in_call(const OpTerm& read, const Frame& frame) {
  const DType type = read.dtype(frame.call->dtype);
  const List position = list_of(read[1], frame);
  const Value value = element(read[0], {frame.call, frame.scope, position});
  z3::expr is_inside = axes_.are_within(position, sizes_of(read[0], frame));
  if (read[1].op == Op::Div) {
    is_inside = is_inside && axes_.on_every(position.rank_class, [&](const z3::expr& axis) {
      return index(read[1][0], frame, axis) ==
             index_product(position.at(axis), index(read[1][1], frame, axis));
    });
  }
  if (read.operands.size() == 2) return padded(is_inside, value, type);
  const Term operand{.kind = Term::Kind::Literal, .dtype = type};
  return applied_to_elements(
      applied_term(Op::Where, type, {literal_term(Scalar::from_bool(true)), operand, operand}),
      {{is_inside, query_.truth(false)}, value, element(read[2], frame)});
}

Claim::Value Claim::fold_in_call(const OpTerm& fold, const Frame& frame) {
  const int rank_class = fold.counts_each_axis ? frame.call->rank_class : axes_.line();
  const auto on_each_axis = [rank_class](const z3::expr& value) {
    return List{rank_class, [value](const z3::expr& /*axis*/) { return value; }};
  };
  const z3::expr zero = query_.integer(0);
  const auto body = [=, this, &fold](const List& counter) {
    const List each = fold.counts_each_axis ? counter : on_each_axis(counter.at(zero));
    return element(fold[1], {frame.call, within_reduction(frame.scope), frame.position, each});
  };
  const auto wanted = [=, this, &fold] {
    std::vector<const OpTerm*> reads;
    add_reads(fold[1], reads);
    std::vector<List> counters;
    for (const OpTerm* read : reads) {
      const OpTerm& position = (*read)[1];
      if (!follows_the_counter(position)) continue;
      for (const List& place : places_of_interest((*read)[0], frame)) {
        // A lone counter is read as `where(axis == a, j, ...)`.
        counters.push_back(fold.counts_each_axis
                               ? with_first_zero(in_runs(position, place, frame, false).value_or(place),
                                                 list_of(fold[0], frame))
                               : on_each_axis(place.at(index(position[0][1], frame, zero))));
      }
    }
    return counters;
  };
  const Fibre fibre = {
      .term = frame.call,
      .reduction = fold.reduction,
      .dtype = fold.dtype(frame.call->dtype),
      .marks = on_each_axis(query_.truth(true)),
      .sizes = fold.counts_each_axis ? list_of(fold[0], frame) : on_each_axis(index(fold[0], frame, zero)),
      .indices = on_each_axis(zero),
      .body = body,
      .steps_of_interest = wanted,
      .is_innermost = !contains(fold[1], [&](const OpTerm& part) {
        return part.kind == OpKind::Fold ||
               (part.kind == OpKind::Operand && contains(frame.call->operands[part.slot], reduces_a_tensor));
      })};
  const std::deque<OpTerm>& terms = frame.call->callee->terms;
  const auto number = std::ranges::find(terms, &fold, [](const OpTerm& one) { return &one; }) - terms.begin();
  return remembered_reduction(fibre, fmt::format("{} in {}", number, print_term(*frame.call, instance_)),
                              frame.position.at(any_axis()), frame.scope);
}

/// If the position has `i[k] * n + j`: `place`, but on axis k the number of its run, or its offset in that.
std::optional<List> Claim::in_runs(const OpTerm& position, const List& place, const Frame& frame,
                                   bool wants_run) {
  std::optional<List> found;
  contains(position, [&](const OpTerm& term) {
    if (term.op != Op::Mul || term[0].kind != OpKind::OnAxis || term[0][0].kind != OpKind::Position)
      return false;
    const z3::expr axis = index(term[0][1], frame, query_.integer(0));
    const z3::expr length = index(term[1], frame, axis);
    const z3::expr run = index_quotient(place.at(axis), length);
    const z3::expr offset = place.at(axis) - index_product(run, length);
    note_run(run, length);
    run_laws_.push_back(length <= 0 || place.at(axis) < 0 || within(offset, length));
    found = with_entry(place, axis, wants_run ? run : offset);
    return true;
  });
  return found;
}

/// `place`, but 0 on each axis of extent 1.
List Claim::with_first_zero(const List& place, const List& extents) {
  return {place.rank_class, [=, this](const z3::expr& axis) {
            return z3::ite(extents.at(axis) == 1, query_.integer(0), place.at(axis));
          }};
}

// It undoes each read as if that were a shift, a spacing, runs or a swap of axes. For other reads the guess
// is just useless.
std::vector<List> Claim::places_of_interest(const OpTerm& tensor, const Frame& frame) {
  if (tensor.kind == OpKind::Operand)
    return places_of_interest(frame.call->operands[tensor.slot], frame.scope);
  std::vector<List> places;
  if (tensor.kind != OpKind::Tensor) {
    for (const OpTerm* operand : tensor.operands)
      std::ranges::copy(places_of_interest(*operand, frame), std::back_inserter(places));
    return places;
  }
  const List origin = {frame.call->rank_class,
                       [this](const z3::expr& /*axis*/) { return query_.integer(0); }};
  std::vector<const OpTerm*> reads;
  add_reads(tensor[1], reads);
  for (const OpTerm* read : reads) {
    const bool divides = (*read)[1].op == Op::Div;
    const OpTerm& position = divides ? (*read)[1][0] : (*read)[1];
    const List shift = list_of(position, {frame.call, frame.scope, origin, origin});
    for (List place : places_of_interest((*read)[0], frame)) {
      if (const std::optional<List> run = in_runs(position, place, frame, true)) {
        places.push_back(with_first_zero(*run, list_of(tensor[0], frame)));
        continue;
      }
      if (divides) {
        place.at = [this, at = place.at, distance = list_of((*read)[1][1], frame)](const z3::expr& axis) {
          return index_product(at(axis), distance.at(axis));
        };
      }
      const List shifted = list_of(position, {frame.call, frame.scope, place, origin});
      places.push_back(
          {origin.rank_class, [=](const z3::expr& axis) { return shifted.at(axis) - 2 * shift.at(axis); }});
    }
  }
  return places;
}

}  // namespace tenet::smt
