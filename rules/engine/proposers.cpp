#include "rules/engine/proposers.h"

#include <algorithm>
#include <array>
#include <bit>

#include "ir/core/build.h"
#include "rules/engine/index_proposers.h"

namespace tenet {
namespace {

using UnsignedWide = unsigned __int128;

/// `k = exponent(c)`: c == 1 << k.
UOps exponent(std::span<const UOp> arguments) {
  const UOp c = arguments[0];
  if (!c.is_const() || !std::has_single_bit(c.value().bits())) return {};
  return {constant_like(c, std::countr_zero(c.value().bits()))};
}

/// `p = power_above(c)`: the least power of two that is at least c.
UOps power_above(std::span<const UOp> arguments) {
  const UOp c = arguments[0];
  if (!c.is_const() || c.value().bits() > uint64_t{1} << 62) return {};
  return {constant_like(c, std::bit_ceil(c.value().bits()))};
}

/// `multiplier / 2^shift`, which is just above the reciprocal of a divisor.
struct Reciprocal {
  UnsignedWide multiplier;
  int shift;
};

/// The one with the least shift from `least_shift` on that is close enough to divide every value of `x`.
/// Gives nothing for a power of two, which needs no multiplier.
std::optional<Reciprocal> reciprocal(UOp x, UOp c, int least_shift) {
  if (!c.is_const() || c.value().as_int() <= 0 || std::has_single_bit(c.value().bits())) return std::nullopt;
  const UnsignedWide divisor = c.value().bits();
  const Facts& facts = x.facts();
  const Wide largest = facts.lo < 0 && is_signed(x.dtype()) ? max_value(x.dtype()) : facts.hi;
  if (largest < 0 || largest > UINT64_MAX) return std::nullopt;
  for (int shift = least_shift; shift < 2 * bit_width(x.dtype()); ++shift) {
    const UnsignedWide power = UnsignedWide{1} << shift;
    if ((divisor - power % divisor) * largest < power) return Reciprocal{power / divisor + 1, shift};
  }
  return std::nullopt;
}

/// `m, p = short_magic(x, c)`: m / p is the reciprocal of c, and p is a power of two.
UOps short_magic(std::span<const UOp> arguments) {
  const UOp x = arguments[0];
  const std::optional<Reciprocal> found = reciprocal(x, arguments[1], 0);
  if (!found || found->shift > 62) return {};
  return {constant_like(x, found->multiplier), constant_like(x, Wide{1} << found->shift)};
}

/// `m, p = magic(x, c)`: the same for m / (p * 2^width). If m is too large for the type, it wraps.
UOps magic(std::span<const UOp> arguments) {
  const UOp x = arguments[0];
  const int width = bit_width(x.dtype());
  const std::optional<Reciprocal> found = reciprocal(x, arguments[1], width);
  if (!found) return {};
  return {constant_like(x, found->multiplier), constant_like(x, Wide{1} << (found->shift - width))};
}

bool is_index(DType type) { return type == DType::Index; }

constexpr std::array kProposers = {Proposer{"split", 2, 2, is_index, propose_split},
                                   Proposer{"residue", 2, 2, is_index, propose_residue},
                                   Proposer{"factor", 2, 3, is_index, propose_factor},
                                   Proposer{"coarsen", 2, 3, is_index, propose_coarsen},
                                   Proposer{"digits", 1, 1, is_index, propose_digits},
                                   Proposer{"unscaled", 1, 1, is_index, propose_unscaled},
                                   Proposer{"exponent", 1, 1, is_integer, exponent},
                                   Proposer{"power_above", 1, 1, is_index, power_above},
                                   Proposer{"short_magic", 2, 2, is_index, short_magic},
                                   Proposer{"magic", 2, 2, is_machine_int, magic}};

}  // namespace

const Proposer* proposer_named(std::string_view name) {
  const auto* found = std::ranges::find(kProposers, name, &Proposer::name);
  return found == kProposers.end() ? nullptr : found;
}

std::vector<std::string_view> proposer_names() {
  std::vector<std::string_view> names(kProposers.size());
  std::ranges::transform(kProposers, names.begin(), &Proposer::name);
  return names;
}

}  // namespace tenet
