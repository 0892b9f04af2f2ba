#include "rules/engine/index_proposers.h"

#include <llvm/Support/MathExtras.h>

#include <numeric>

#include "ir/core/build.h"
#include "rules/engine/linear_form.h"

namespace tenet {
namespace {

/// Larger numbers are left alone, so that nothing here overflows.
constexpr int64_t kLargest = int64_t{1} << 60;
/// So are sums that take more steps to open, which is about two for each term.
constexpr size_t kMaxFormSteps = 128;

bool is_modest(Wide value) { return -kLargest < value && value < kLargest; }

/// The least and greatest values of a sum, while they are modest.
struct Span {
  int64_t least;
  int64_t greatest;
  bool is_known = true;

  void add(UOp atom, int64_t coefficient) {
    if (coefficient == 0) return;
    const Facts& facts = atom.facts();
    is_known = is_known && is_modest(facts.lo) && is_modest(facts.hi);
    if (!is_known) return;
    const auto [low, high] = std::minmax({facts.lo * coefficient, facts.hi * coefficient});
    is_known = is_modest(least + low) && is_modest(greatest + high);
    least = static_cast<int64_t>(least + low);
    greatest = static_cast<int64_t>(greatest + high);
  }

  bool is_shorter_than(int64_t period) const { return is_known && greatest - least < period; }
  bool is_in_one_period(int64_t period) const {
    return is_shorter_than(period) &&
           llvm::divideFloorSigned(least, period) == llvm::divideFloorSigned(greatest, period);
  }
};

/// What stays of a coefficient once multiples of the divisor have left it.
enum class Residue : uint8_t {
  Whole,       ///< all of it, unless the divisor divides it
  OneOrWhole,  ///< 1 if it can be, which saves a multiplication
  OneOrLess,   ///< 1 if it can be, and else what is left toward zero
  Positive,
  Negative,
  Nearest,
};

int64_t residue_of(int64_t coefficient, int64_t divisor, Residue kind) {
  const int64_t left = std::abs(coefficient) < divisor ? coefficient : coefficient % divisor;
  if (left == 0) return 0;
  if (kind == Residue::Whole) return coefficient;
  const int64_t positive = left < 0 ? left + divisor : left;
  if (kind == Residue::OneOrWhole) return positive == 1 ? 1 : coefficient;
  if (kind == Residue::OneOrLess) return positive == 1 ? 1 : left;
  const bool goes_down = kind == Residue::Negative || (kind == Residue::Nearest && 2 * positive > divisor);
  return goes_down ? positive - divisor : positive;
}

Span span_of(const LinearForm& form, int64_t divisor, Residue kind) {
  Span span{form.constant, form.constant};
  for (const auto& [atom, coefficient] : form.summands)
    span.add(atom, residue_of(coefficient, divisor, kind));
  return span;
}

/// Whether each term steps over all the smaller ones, as the axes of a flat position do. A reshape takes both
/// a quotient and a remainder of such a sum, so a change to only one of them costs a second copy of it.
bool is_position(const LinearForm& form) {
  LinearForm::Summands digits = form.summands;
  std::sort(digits.begin(), digits.end(), [](auto a, auto b) { return a.coefficient < b.coefficient; });
  Span lower{0, 0};
  for (const auto& [atom, coefficient] : digits) {
    const bool has_fixed_radix = atom.op() != Op::FloorMod || atom[1].is_const();
    if (!has_fixed_radix || atom.facts().lo < 0 || !lower.is_shorter_than(coefficient)) return false;
    lower.add(atom, coefficient);
  }
  return digits.size() > 1;
}

/// A way to write a form as `quotient * divisor + remainder`.
struct Division {
  int64_t divisor;
  Residue kind;
  int64_t carried;  ///< the quotient's constant

  bool changes(const LinearForm& form) const {
    return carried != 0 || std::ranges::any_of(form.summands, [&](const auto& summand) {
             return residue_of(summand.coefficient, divisor, kind) != summand.coefficient;
           });
  }

  UOp quotient(Graph& graph, const LinearForm& form) const {
    LinearForm part{.constant = carried};
    for (const auto& [atom, coefficient] : form.summands) {
      const int64_t left = residue_of(coefficient, divisor, kind);
      if (left != coefficient) part.summands.push_back({atom, (coefficient - left) / divisor});
    }
    return to_node(graph, part);
  }

  UOp remainder(Graph& graph, const LinearForm& form) const {
    LinearForm part{.constant = form.constant - carried * divisor};
    for (const auto& [atom, coefficient] : form.summands) {
      if (const int64_t left = residue_of(coefficient, divisor, kind)) part.summands.push_back({atom, left});
    }
    return to_node(graph, part);
  }
};

/// For a division that has to stay. To split a coefficient would put its term in both parts of a quotient.
/// To reduce it in a remainder leaves no sum to share with the quotient, so that must save an operation.
Residue lasting_residue(const LinearForm& form, bool keeps_quotient) {
  if (keeps_quotient || is_position(form)) return Residue::Whole;
  return form.summands.size() == 1 ? Residue::OneOrLess : Residue::OneOrWhole;
}

/// Best of all is a remainder that stays within one period, for then no division is left.
Division best_division(const LinearForm& form, int64_t divisor, bool keeps_quotient) {
  for (const Residue kind : {Residue::Nearest, Residue::Positive, Residue::Negative}) {
    const Span span = span_of(form, divisor, kind);
    if (span.is_in_one_period(divisor)) return {divisor, kind, llvm::divideFloorSigned(span.least, divisor)};
    // No other residues spread less than the nearest.
    if (kind == Residue::Nearest && !span.is_shorter_than(divisor)) break;
  }
  const Residue kind = lasting_residue(form, keeps_quotient);
  if (form.constant % divisor == 0) return {divisor, kind, form.constant / divisor};
  if (0 < form.constant && form.constant < divisor) return {divisor, kind, 0};
  // A constant that has to change starts the remainder in the first period, so that it is never negative.
  const Span span = span_of(form, divisor, kind);
  return {divisor, kind, llvm::divideFloorSigned(span.is_known ? span.least : form.constant, divisor)};
}

std::optional<LinearForm> modest_form(UOp sum) {
  std::optional<LinearForm> form = linear_form(std::array{LinearForm::Summand{sum, 1}}, 0, kMaxFormSteps);
  if (form && (!is_modest(form->constant) ||
               !std::ranges::all_of(form->summands, is_modest, &LinearForm::Summand::coefficient))) {
    form.reset();
  }
  return form;
}

/// The form of the first argument, if the second is a constant and all their numbers are modest.
std::optional<LinearForm> dividend_of(std::span<const UOp> arguments) {
  if (!arguments[1].is_const() || !is_modest(arguments[1].facts().lo)) return std::nullopt;
  return modest_form(arguments[0]);
}

UOps propose_division(std::span<const UOp> arguments, bool keeps_quotient) {
  const std::optional<LinearForm> form = dividend_of(arguments);
  const auto divisor = static_cast<int64_t>(arguments[1].facts().lo);
  if (!form || divisor == 0) return {};
  const Division division = best_division(*form, std::abs(divisor), keeps_quotient);
  if (!division.changes(*form)) return {};
  Graph& graph = arguments[0].graph();
  const UOp quotient = division.quotient(graph, *form);
  return {divisor < 0 ? quotient * -1 : quotient, division.remainder(graph, *form)};
}

/// Gives nothing unless the remainder stays within one period.
std::optional<Division> exact_division(const LinearForm& form, int64_t divisor, Residue kind) {
  const Span span = span_of(form, divisor, kind);
  if (!span.is_in_one_period(divisor)) return std::nullopt;
  return Division{divisor, kind, llvm::divideFloorSigned(span.least, divisor)};
}

/// A division by a large factor of `multiple`, whose remainder is made of whole terms and stays in one
/// period.
std::optional<Division> whole_factor(const LinearForm& form, int64_t multiple) {
  // The terms of the remainder are smaller than the factor, so those that it divides are some of the largest.
  llvm::SmallVector<int64_t, 12> coefficients;
  for (const auto& summand : form.summands) coefficients.push_back(std::abs(summand.coefficient));
  std::sort(coefficients.begin(), coefficients.end(), std::greater());
  int64_t common = multiple;
  for (const int64_t coefficient : coefficients) {
    common = std::gcd(common, coefficient);
    if (common == 1) break;
    if (const auto division = exact_division(form, common, Residue::Whole)) return division;
  }
  return std::nullopt;
}

/// The same where a term may go to both parts, as `i * 5` is `i * 4 + i`.
std::optional<Division> split_factor(const LinearForm& form, int64_t multiple) {
  std::optional<Division> best;
  for (const auto& summand : form.summands) {
    const int64_t common = std::gcd(multiple, summand.coefficient);
    if (common <= (best ? best->divisor : 1)) continue;
    if (const auto division = exact_division(form, common, Residue::Nearest)) best = division;
  }
  return best;
}

UOps propose_factoring(std::span<const UOp> arguments, bool drops_remainder) {
  const std::optional<LinearForm> form = dividend_of(arguments);
  if (!form) return {};
  const auto multiple = static_cast<int64_t>(arguments[1].facts().lo);
  std::optional<Division> division = whole_factor(*form, multiple);
  if (!division && drops_remainder) division = split_factor(*form, multiple);
  if (!division) return {};
  Graph& graph = arguments[0].graph();
  return {graph.index(division->divisor), division->quotient(graph, *form),
          division->remainder(graph, *form)};
}

}  // namespace

UOps propose_split(std::span<const UOp> arguments) { return propose_division(arguments, true); }
UOps propose_residue(std::span<const UOp> arguments) { return propose_division(arguments, false); }

UOps propose_factor(std::span<const UOp> arguments) { return propose_factoring(arguments, false); }
UOps propose_coarsen(std::span<const UOp> arguments) { return propose_factoring(arguments, true); }

UOps propose_digits(std::span<const UOp> arguments) {
  const std::optional<LinearForm> form = modest_form(arguments[0]);
  return {arguments[0].graph().index(form && is_position(*form) ? std::ssize(form->summands) : 1)};
}

UOps propose_unscaled(std::span<const UOp> arguments) {
  const std::optional<LinearForm> form = modest_form(arguments[0]);
  if (!form) return {};
  return {
      arguments[0].graph().index(std::ranges::count(form->summands, 1, &LinearForm::Summand::coefficient))};
}

}  // namespace tenet
