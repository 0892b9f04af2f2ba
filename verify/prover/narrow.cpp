#include "verify/prover/narrow.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "verify/prover/terms.h"

namespace tenet {
namespace {

DType narrowed(DType type, int widest, int width) {
  if (is_float(type)) return is_half(type) ? type : DType::F16;
  if (!is_machine_int(type) || widest <= width) return type;
  const bool is_byte = bit_width(type) * width / widest <= 8;
  if (is_signed(type)) return is_byte ? DType::I8 : DType::I16;
  return is_byte ? DType::U8 : DType::U16;
}

}  // namespace

std::optional<RuleInstance> narrowed(const RuleInstance& instance, int width) {
  // A function's widths have been written out as numbers.
  if (instance.is_directed || instance.written || reduces_tensors(instance)) return std::nullopt;
  int widest = 0;
  for_each_term(instance, [&](const Term& term) {
    if (is_machine_int(term.dtype)) widest = std::max(widest, bit_width(term.dtype));
  });
  std::map<DType, DType> changes;
  std::map<DType, DType> originals;
  bool fits = true;
  RuleInstance narrow = with_changed_terms(instance, [&](Term& term) {
    const DType type = narrowed(term.dtype, widest, width);
    if (type != term.dtype) changes.emplace(term.dtype, type);
    fits &= originals.emplace(type, term.dtype).first->second == term.dtype;
    term.dtype = type;
    if (applies(term, Op::Bitcast)) fits &= bit_width(type) == bit_width(term.operands[0].dtype);
    if (term.kind != Term::Kind::Literal) return;
    const std::optional<Scalar> value = Scalar::parse(type, term.value.to_string());
    fits &= value.has_value();
    term.value = value.value_or(term.value);
  });
  if (!fits || changes.empty()) return std::nullopt;
  for (Variable& variable : narrow.variables) variable.dtype = narrowed(variable.dtype, widest, width);
  std::vector<std::string> names;
  names.reserve(changes.size());
  for (const auto& [from, to] : changes) names.push_back(fmt::format("{} for {}", to, from));
  narrow.types = fmt::format("{}", fmt::join(names, " and "));
  return narrow;
}

}  // namespace tenet
