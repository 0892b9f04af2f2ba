#include "verify/validate/values/sample.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ir/eval/arithmetic.h"

namespace tenet::values {
namespace {

constexpr int64_t kFuelPerStore = 10;

Span only(Scalar value) { return {value, value}; }
int64_t integer_of(const Span& span) { return static_cast<int64_t>(span.lo.as_int()); }
double epsilon(DType type) { return std::ldexp(1.0, -fraction_bits(type)); }
double size_of(const Span& span) {
  return std::max(std::abs(span.lo.as_double()), std::abs(span.hi.as_double()));
}
bool is_whole(const Span& span) { return span.is_point() && std::trunc(size_of(span)) == size_of(span); }

Ints integers_of(std::span<const Span> spans) {
  Ints integers;
  std::ranges::transform(spans, std::back_inserter(integers), integer_of);
  return integers;
}

Span widened(const Span& span, double error) {
  const DType type = span.lo.dtype();
  const Span wide{Scalar::from_double(type, span.lo.as_double() - error),
                  Scalar::from_double(type, span.hi.as_double() + error)};
  if (!std::isfinite(wide.lo.as_double() - wide.hi.as_double()))
    throw GaveUp("a licensed value is not finite");
  return wide;
}

/// Whether the op's extremes over these spans lie at their ends.
bool is_monotone(Op op, DType result, const std::vector<Span>& operands) {
  const Span& last = operands.back();
  if (op == Op::Div || op == Op::Abs) return last.lo.as_double() * last.hi.as_double() > 0;
  if (op == Op::Cast) return result != DType::Bool;
  constexpr std::array kMonotone = {Op::Neg, Op::Sqrt, Op::Floor, Op::Ceil, Op::Trunc, Op::Round,
                                    Op::Exp, Op::Log,  Op::Tanh,  Op::Erf,  Op::Add,   Op::Sub,
                                    Op::Mul, Op::Max,  Op::Min,   Op::Lt,   Op::Le,    Op::Fma};
  return std::ranges::count(kMonotone, op) > 0;
}

void for_each_trip(const std::vector<Loop>& loops, Point& point, const std::function<void()>& body) {
  const int64_t trips = Part{loops}.trips();
  for (int64_t trip = 0; trip < trips; ++trip) {
    int64_t rest = trip;
    for (const Loop& loop : std::views::reverse(loops)) {
      point[loop.counter] = rest % loop.extent;
      rest /= loop.extent;
    }
    body();
  }
}

}  // namespace

std::string format_as(const Span& span) {
  if (span.is_point()) return span.lo.to_string();
  return fmt::format("about {:.5g}", (span.lo.as_double() + span.hi.as_double()) / 2);
}

bool Sample::is_loose() const {
  return !Licences{Licence::Reorder, Licence::Contract, Licence::Rescale}.covers(licences_);
}

void Sample::spend(int64_t amount) {
  fuel_ -= amount;
  if (fuel_ < 0) throw GaveUp("it is too large to evaluate");
}

bool Sample::differ(const Span& a, const Span& b) const {
  if (!is_float(a.lo.dtype()) || (a.is_point() && b.is_point() && !is_loose())) return a.lo != b.lo;
  return a.hi.as_double() < b.lo.as_double() || b.hi.as_double() < a.lo.as_double();
}

Span Sample::value(Term root, const Point& point) {
  std::unordered_map<Term, Span> values;
  TermList pending{root};
  std::vector<Span> operands;
  while (!pending.empty()) {
    const Term term = pending.back();
    std::span<const Term> needed = term->operands;
    // Only the branch that is taken is evaluated, since the other may read what was never written.
    if (term->is(Op::Where)) {
      const auto condition = values.find(needed[0]);
      needed = needed.subspan(condition == values.end() ? 0 : condition->second.lo.bits() != 0 ? 1 : 2, 1);
    }
    const auto missing =
        std::ranges::find_if(needed, [&](Term operand) { return !values.contains(operand); });
    if (missing != needed.end()) {
      pending.push_back(*missing);
      continue;
    }
    spend(1);
    operands.clear();
    for (const Term operand : needed) operands.push_back(values.at(operand));
    values.emplace(term, computed(term, operands, point));
    pending.pop_back();
    // A Read of a stage finds the values of its free ranges here.
    if (term->kind == Kind::Closure && term->dtype == DType::Void) {
      const Key key{term, integers_of(operands)};
      if (!stages_.contains(key)) stages_.emplace(key, trace(term, point));
    }
  }
  return values.at(root);
}

Span Sample::computed(Term term, const std::vector<Span>& operands, const Point& point) {
  switch (term->kind) {
    case Kind::Constant: return only(term->value);
    case Kind::Symbol:
      return only(Scalar::from_int(DType::Index, point.contains(term) ? point.at(term) : term->bounds.hi));
    case Kind::Linear: {
      Wide total = term->weights.back();
      for (size_t i = 0; i < operands.size(); ++i)
        total = Scalar::from_int(DType::Index, total + term->weights[i] * operands[i].lo.as_int()).as_int();
      return only(Scalar::from_int(DType::Index, total));
    }
    case Kind::Apply: return term->op == Op::Where ? operands[0] : applied(term->op, term->dtype, operands);
    case Kind::Read: return held(term, operands, point);
    case Kind::Memory: return {};
    case Kind::Closure: break;
  }
  if (term->dtype == DType::Void) return {};
  const Key key{term, integers_of(operands)};
  const auto found = totals_.find(key);
  return found != totals_.end() ? found->second : totals_.emplace(key, folded(term, point)).first->second;
}

Span Sample::applied(Op op, DType result, const std::vector<Span>& operands) const {
  if (op == Op::Mul && operands.size() > 2)
    return applied(op, result, {operands[0], applied(op, result, {operands.begin() + 1, operands.end()})});
  const bool are_points = std::ranges::all_of(operands, &Span::is_point);
  if (!are_points && !is_monotone(op, result, operands)) throw GaveUp("an op may magnify a licensed error");
  std::vector<Scalar> corner(operands.size());
  Span span;
  for (size_t choice = 0; choice < (are_points ? 1U : 1U << operands.size()); ++choice) {
    for (size_t i = 0; i < operands.size(); ++i)
      corner[i] = (choice >> i) % 2 == 0 ? operands[i].lo : operands[i].hi;
    const Scalar value = tenet::apply(op, result, corner);
    if (choice == 0) span = only(value);
    if (span.is_point() && value == span.lo) continue;
    if (!is_float(result) || value.is_nan() || span.lo.is_nan())
      throw GaveUp("a licensed error decides a value");
    span = {tenet::apply(Op::Min, result, std::array{span.lo, value}),
            tenet::apply(Op::Max, result, std::array{span.hi, value})};
  }
  if (!is_float(result) || (are_points && !is_loose())) return span;
  return widened(span, 4 * epsilon(result) * size_of(span));
}

Span Sample::held(Term read, const std::vector<Span>& operands, const Point& point) {
  const Term memory = read->operands[0];
  const Ints indices = integers_of(std::span(operands).subspan(1));
  if (memory->kind == Kind::Memory) return only(made_up(memory->node, read->dtype, indices));
  Key key{memory, {}};
  for (const Term operand : memory->operands) key.second.push_back(integer_of(value(operand, point)));
  const Trace& stage = stages_.at(key);
  const auto found = stage.find(indices);
  if (found == stage.end()) throw GaveUp("it reads an element that was never written");
  return value(found->second.value, found->second.point);
}

/// The seed picks small whole numbers, which add exactly and make good positions; or fractions; or a wide
/// mix.
Scalar Sample::made_up(UOp buffer, DType type, const Ints& indices) const {
  if (buffer.op() == Op::Data) {
    int64_t offset = 0;
    for (size_t axis = 0; axis < indices.size(); ++axis) {
      if (indices[axis] < 0 || indices[axis] >= buffer.shape()[axis])
        throw GaveUp("it reads outside a constant");
      offset = offset * buffer.shape()[axis] + indices[axis];
    }
    return buffer.arg_as<Array>().at(offset);
  }
  uint64_t hash = hash_combine(hash_combine(seed_ + 1, buffer.id()), indices.size());
  for (const int64_t index : indices) hash = hash_combine(hash, index);
  hash = hash_combine(hash, 0) >> 8;
  const uint64_t style = seed_ % 3;
  if (type == DType::Bool) return Scalar::from_bool(hash % 2 == 1);
  if (!is_float(type)) {
    const uint64_t spread = style == 0 ? 4 : style == 1 ? 16 : 1 << 20;
    return Scalar::from_int(type, static_cast<Wide>(hash % spread) - (style == 0 ? 0 : spread / 4));
  }
  if (style == 0) return Scalar::from_int(type, 1 + hash % 7);
  const double fraction = static_cast<double>(hash % 1'000'003) / 500'001 - 1;
  return Scalar::from_double(type, std::ldexp(fraction, style == 1 ? 1 : static_cast<int>(hash % 13) - 6));
}

Span Sample::folded(Term fold, Point point) {
  const auto [entry, is_new] = folds_.try_emplace(fold);
  OpenFold& open = entry->second;
  if (is_new) {
    open = reader_.open_fold(fold);
    for (Term& operand : open.operands) operand = reader_.resolved(operand);
  }
  const DType type = fold->dtype;
  const Op op = combiner(open.kind);
  const bool is_licensed = !is_associative(op, type) && !licences_.empty();
  Span total = value(open.initial, point);
  // How large a partial result can be in any order: for a product, as a power of two.
  const auto weight = [&](double size) { return op == Op::Add ? size : std::abs(std::log2(size)); };
  double reach = is_licensed ? weight(size_of(total)) : 0;
  bool all_whole = is_licensed && is_whole(total);
  for_each_trip(open.loops, point, [&] {
    std::vector<Span> operands;
    double size = 1;
    for (const Term operand : open.operands) {
      operands.push_back(value(operand, point));
      if (is_licensed) size *= size_of(operands.back());
      all_whole = all_whole && is_whole(operands.back());
    }
    reach += weight(size);
    operands.push_back(total);
    total = applied(open.kind == ReduceKind::Dot ? Op::Fma : op, type, operands);
  });
  if (!is_licensed) return total;
  if (all_whole && (op == Op::Add ? reach : std::exp2(reach)) * epsilon(type) < 1) return total;
  if (op == Op::Mul && !(reach < std::ldexp(0.9, exponent_bits(type) - 1)))
    throw GaveUp("a product may overflow");
  const auto steps = static_cast<double>(Part{open.loops}.trips() + 2);
  return widened(total, 2 * steps * epsilon(type) * (op == Op::Add ? reach : size_of(total)));
}

Sample::Trace Sample::trace(Term effect, Point point) {
  Trace stored;
  run(effect, point, stored);
  return stored;
}

void Sample::run(Term effect, Point& point, Trace& trace) {
  if (effect->node.op() != Op::Store) {
    if (!effects_.contains(effect)) effects_.emplace(effect, reader_.open_effect(effect));
    for (const Part& part : effects_.at(effect))
      for_each_trip(part.loops, point, [&] { run(part.body, point, trace); });
    return;
  }
  if (!stores_.contains(effect)) stores_.emplace(effect, reader_.open_store(effect));
  const Write& write = stores_.at(effect);
  if (value(write.happens, point).lo.bits() == 0) return;
  spend(kFuelPerStore);
  Ints indices;
  for (const Term index : write.indices) indices.push_back(integer_of(value(index, point)));
  trace.insert_or_assign(std::move(indices), Stored{write.value, point});
}

}  // namespace tenet::values
