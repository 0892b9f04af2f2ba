#include "rules/proposers.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "ir/arithmetic.h"
#include "ir/build.h"
#include "rules/linear_form.h"

namespace tenet {
namespace {

/// Larger numbers are left alone, so that nothing here overflows.
constexpr int64_t kLargest = int64_t{1} << 60;

bool is_modest(Wide value) { return -kLargest < value && value < kLargest; }

/// A linear form as `quotient * divisor + remainder`.
struct Division {
  LinearForm quotient;
  LinearForm remainder;

  /// Moves `count` times the divisor from the remainder to the quotient.
  void carry(int64_t count, int64_t divisor) {
    quotient.constant += count;
    remainder.constant -= count * divisor;
  }
};

/// Divides each coefficient toward zero, or with `exact_only` just those that the divisor divides.
Division divide(const LinearForm& form, int64_t divisor, bool exact_only) {
  Division parts{.remainder = {.constant = form.constant}};
  for (const auto& [atom, coefficient] : form.summands) {
    const int64_t whole = exact_only && coefficient % divisor != 0 ? 0 : coefficient / divisor;
    if (whole != 0) parts.quotient.summands.push_back({atom, whole});
    if (coefficient != whole * divisor)
      parts.remainder.summands.push_back({atom, coefficient - whole * divisor});
  }
  return parts;
}

/// The form of the first argument, if the second is a constant and all their numbers are modest.
std::optional<LinearForm> dividend_of(std::span<const UOp> arguments) {
  if (!arguments[1].is_const() || !is_modest(arguments[1].value().as_int())) return std::nullopt;
  std::optional<LinearForm> form = linear_form(arguments[0]);
  if (!form || !is_modest(form->constant) ||
      !std::ranges::all_of(form->summands, is_modest, &LinearForm::Summand::coefficient)) {
    return std::nullopt;
  }
  return form;
}

/// `q, r = split(x, c)`: x == q * c + r, where the coefficients of r are smaller than c, and its constant
/// makes it start in the first period, so that it is not negative. Proposes nothing if q would be 0.
UOps split(std::span<const UOp> arguments) {
  const std::optional<LinearForm> form = dividend_of(arguments);
  if (!form || arguments[1].value().as_int() <= 0) return {};
  const auto divisor = static_cast<int64_t>(arguments[1].value().as_int());
  Division parts = divide(*form, divisor, false);
  const Wide least = facts_of(parts.remainder).lo;
  if (form->constant != 0 || least < 0) {
    parts.carry(static_cast<int64_t>(floor_div(is_modest(least) ? least : form->constant, divisor)), divisor);
  }
  if (parts.quotient == LinearForm{}) return {};
  Graph& graph = arguments[0].graph();
  return {to_node(graph, parts.quotient), to_node(graph, parts.remainder)};
}

/// `g, q, r = factor(x, c)`: x == q * g + r with 0 <= r < g, for a large g > 1 that divides c.
UOps factor(std::span<const UOp> arguments) {
  const std::optional<LinearForm> form = dividend_of(arguments);
  if (!form) return {};
  // The terms that go to r are smaller than g, so those that g divides are some of the largest.
  Ints coefficients;
  for (const auto& summand : form->summands) coefficients.push_back(std::abs(summand.coefficient));
  std::ranges::sort(coefficients, std::greater());
  auto common = static_cast<int64_t>(arguments[1].value().as_int());
  for (const int64_t coefficient : coefficients) {
    common = std::gcd(common, coefficient);
    if (common == 1) break;
    Division parts = divide(*form, common, true);
    const Facts bounds = facts_of(parts.remainder);
    if (!is_modest(bounds.lo) || floor_div(bounds.lo, common) != floor_div(bounds.hi, common)) continue;
    parts.carry(static_cast<int64_t>(floor_div(bounds.lo, common)), common);
    Graph& graph = arguments[0].graph();
    return {graph.index(common), to_node(graph, parts.quotient), to_node(graph, parts.remainder)};
  }
  return {};
}

bool is_index(DType type) { return type == DType::Index; }

constexpr std::array kProposers = {Proposer{"split", 2, 2, is_index, split},
                                   Proposer{"factor", 2, 3, is_index, factor}};

}  // namespace

const Proposer* proposer_named(std::string_view name) {
  const auto* found = std::ranges::find(kProposers, name, &Proposer::name);
  return found == kProposers.end() ? nullptr : found;
}

std::string proposer_names() {
  std::string names;
  for (const Proposer& proposer : kProposers)
    names += fmt::format("{}{}", names.empty() ? "" : ", ", proposer.name);
  return names;
}

}  // namespace tenet
