#include "front/ops/algebra.h"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>

#include "front/ops/reduction.h"
#include "ir/core/typing.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::ops {
namespace {

constexpr int64_t kLargestDeterminant = 256;

/// A letter's code, or -1, -2 ... for the axes under an ellipsis, from the last.
using Labels = Ints;

struct Labelled {
  UOp tensor;
  Labels labels;
};

bool has(const Labels& labels, int64_t label) { return std::ranges::count(labels, label) != 0; }
int64_t place_of(const Labels& labels, int64_t label) {
  return std::ranges::find(labels, label) - labels.begin();
}

/// The ellipsis, if there is one, stands for `covered` axes.
Labels labels_in(std::string_view term, int64_t covered) {
  Labels labels;
  const size_t ellipsis = term.find("...");
  for (size_t i = 0; i < term.size(); ++i) {
    if (i == ellipsis) {
      for (int64_t label = -covered; label < 0; ++label) labels.push_back(label);
      i += 2;
    } else if (std::isalpha(static_cast<unsigned char>(term[i])) != 0) {
      labels.push_back(term[i]);
    } else {
      fail("{:?} is not a term of an einsum: it takes letters, and one `...`", term);
    }
  }
  return labels;
}

/// Keeps the diagonal of each pair of axes that have one label.
Labelled without_repeats(Labelled operand) {
  auto& [tensor, labels] = operand;
  for (int64_t second = std::ssize(labels) - 1; second > 0; --second) {
    const int64_t first = place_of(labels, labels[second]);
    if (first == second) continue;
    if (size_of(tensor, first) != size_of(tensor, second)) fail("{} has no such diagonal", type_of(tensor));
    const Sizes sizes = with_size(tensor.sizes(), second, 1);
    tensor =
        squeeze(gather(tensor, broadcast_to_sizes(places_along(tensor, first), sizes), second), {second});
    labels.erase(labels.begin() + second);
  }
  return operand;
}

/// One axis for each of `order`, which has all of the operand's labels. The others have size 1.
UOp arranged(const Labelled& operand, const Labels& order) {
  Ints axes;
  Ints absent;
  for (const int64_t label : order) {
    has(operand.labels, label) ? axes.push_back(place_of(operand.labels, label))
                               : absent.push_back(place_of(order, label));
  }
  return unsqueeze(transpose(operand.tensor, axes), absent);
}

/// The product of one or two operands, summed over the labels that are not `needed`.
Labelled combined(std::span<const Labelled> operands, const Labels& needed) {
  Labels order;
  for (const Labelled& operand : operands)
    std::ranges::copy_if(operand.labels, std::back_inserter(order),
                         [&](int64_t label) { return !has(order, label); });
  const auto summed = std::ranges::stable_partition(order, [&](int64_t label) { return has(needed, label); });
  const Labels kept(order.begin(), summed.begin());
  const UOp first = arranged(operands.front(), order);
  if (operands.size() == 1) return {sum(first, axis_range(std::ssize(kept), std::ssize(order))), kept};
  return {contract(first, arranged(operands.back(), order), std::ssize(summed)), kept};
}

Labels result_labels(std::span<const Labelled> operands, std::optional<std::string_view> term) {
  std::multiset<int64_t> all;
  for (const Labelled& operand : operands) all.insert(operand.labels.begin(), operand.labels.end());
  Labels labels;
  if (term) {
    labels = labels_in(*term, all.empty() ? 0 : std::max<int64_t>(-*all.begin(), 0));
  } else {
    std::ranges::copy_if(all, std::back_inserter(labels), [&](int64_t label) {
      return label < 0 ? !has(labels, label) : all.count(label) == 1;
    });
  }
  for (const int64_t label : labels) {
    if (!all.contains(label) || std::ranges::count(labels, label) > 1)
      fail("each letter of an einsum's result must be in an operand, and be there once");
  }
  return labels;
}

/// A pivot's row or column, and the rest of the matrix after that line is swapped with the first.
struct Parted {
  UOp line;
  UOp others;
};

/// `position` has one element for each matrix.
Parted parted(UOp x, UOp position, int64_t axis) {
  const UOp first = narrow(x, axis, 0, 1);
  const UOp swapped = select(equal(places_along(x, axis), position), first, x);
  return {gather(x, broadcast_to_sizes(position, first.sizes()), axis),
          narrow(swapped, axis, 1, dim(x, axis) - 1)};
}

/// The sum over k of `weights[k - 1]` times the principal minors of order k, by Faddeev and LeVerrier's
/// recurrence. It is unstable, but divides by no element, and so has every derivative at a matrix of zeros.
UOp weighted_minors(UOp x, std::span<const UOp> weights) {
  const UOp is_diagonal = equal(places_along(x, -2), places_along(x, -1));
  const UOp zero = scalar_like(x, 0);
  UOp total = zero;
  UOp power = x;
  for (size_t k = 1; k <= weights.size(); ++k) {
    const UOp trace = reduce(ReduceKind::Sum, select(is_diagonal, power, zero), {-2, -1}, true);
    const UOp minors = trace / scalar_like(x, static_cast<double>(k));
    total = total + weights[k - 1] * minors;
    power = matmul(x, select(is_diagonal, minors, zero) - power);
  }
  return total;
}

}  // namespace

UOp einsum(std::string_view equation, std::span<const UOp> operands) {
  std::string text(equation);
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::string inputs = text.substr(0, arrow) + ',';
  if (std::ranges::count(inputs, ',') != std::ssize(operands))
    fail("the equation {:?} does not have {} operand(s)", equation, operands.size());
  std::vector<Labelled> terms;
  for (size_t start = 0; const UOp operand : operands) {
    const std::string term = inputs.substr(start, inputs.find(',', start) - start);
    start += term.size() + 1;
    terms.push_back({widen(operand), labels_in(term, rank(operand) + 3 - std::ssize(term))});
    if (std::ssize(terms.back().labels) != rank(operand) || operand.dtype() != operands[0].dtype())
      fail("the term {:?} does not suit {}", term, type_of(operand));
  }
  const Labels wanted = result_labels(terms, arrow == std::string::npos
                                                 ? std::nullopt
                                                 : std::optional(std::string_view(text).substr(arrow + 2)));

  std::optional<Labelled> result;
  for (size_t i = 0; i < terms.size(); ++i) {
    Labels later = wanted;
    for (const Labelled& term : terms | std::views::drop(i + 1))
      later.insert(later.end(), term.labels.begin(), term.labels.end());
    Labels shared = later;
    if (result) shared.insert(shared.end(), result->labels.begin(), result->labels.end());
    const Labelled next = combined(std::array{without_repeats(terms[i])}, shared);
    result = result ? combined(std::array{*result, next}, later) : next;
  }
  return astype(arranged(*result, wanted), operands[0].dtype());
}

UOp determinant(UOp x) {
  if (!is_float(x.dtype()) || dim(x, -1) != dim(x, -2) || dim(x, -1) > kLargestDeterminant)
    fail("it takes square matrices of floats with at most {} rows, not {}", kLargestDeterminant, type_of(x));
  UOp rest = widen(x);
  UOp product = reduce(ReduceKind::Product, narrow(rest, -1, 0, 0), {-2, -1}, true);
  const UOp zero = scalar_like(rest, 0);
  const double most = greatest_finite(rest.dtype());
  const int64_t order = dim(x, -1);
  // A singular matrix leaves a block of zeros, which has no pivot. It is set aside, with the product so far
  // as the weight for its order, since the derivatives depend on it.
  UOp was_singular = x.graph().boolean(false);
  UOp zeros = full(x.graph(), rest.sizes(), zero.value());
  UOps weights(order);
  for (int64_t left = order; left > 0; --left) {
    const UOp column = argmax(amax(binary(Op::Ne, rest, zero), {-2}, true), -1, true);
    const auto [leading, trailing] = parted(rest, column, -1);
    const UOp row = argmax(unary(Op::Abs, leading), -2, true);
    const auto [pivot, below] = parted(leading, row, -2);
    const auto [beside, block] = parted(trailing, row, -2);
    const UOp is_singular = equal(pivot, zero);
    const UOp ends_here = is_singular & unary(Op::Not, was_singular);
    const UOp wider = pad(rest, widths_on_axis(rest, -1, 0, order - left));
    zeros = select(ends_here, pad(wider, widths_on_axis(wider, -2, 0, order - left)), zeros);
    // The determinant is then 0, even if the product has overflowed.
    weights[left - 1] = select(ends_here, clamp(product, -most, most), zero);
    was_singular = is_singular | was_singular;

    const UOp first = constant_like(row, 0);
    product = select(equal(equal(row, first), equal(column, first)), product, -product) * pivot;
    rest = block - multiply(divide(below, select(is_singular, scalar_like(pivot, 1), pivot)), beside);
  }
  product = select(was_singular, weighted_minors(zeros, weights), product);
  return astype(squeeze(product, {-2, -1}), x.dtype());
}

}  // namespace tenet::ops
