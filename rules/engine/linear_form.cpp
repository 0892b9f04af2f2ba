#include "rules/engine/linear_form.h"

#include <algorithm>
#include <array>

#include "ir/core/build.h"

namespace tenet {
namespace {

using Summand = LinearForm::Summand;

bool is_older(const Summand& a, const Summand& b) { return a.atom < b.atom; }

/// Takes sums apart, newest first. A node's users are all newer, so by its turn its coefficient is
/// complete, and it is opened once however many paths reach it.
class Expansion {
 public:
  Expansion(LinearForm& form, size_t max_steps) : form_(form), steps_left_(max_steps) {}

  /// Gives false if it overflows or runs out of steps.
  bool run(std::span<const Summand> nodes) {
    for (const auto& [node, coefficient] : nodes) add(node, coefficient);
    while (!sums_.empty() && !failed_) {
      Summand next = pop();
      while (!sums_.empty() && sums_[0].atom == next.atom)
        next.coefficient = sum(next.coefficient, pop().coefficient);
      if (next.coefficient == 0 || !step()) continue;
      add(next.atom[0], next.coefficient);
      add(next.atom[1], next.atom.op() == Op::Add ? next.coefficient : product(next.coefficient, -1));
    }
    if (!failed_) merge_atoms();
    return !failed_;
  }

 private:
  /// A Const's bounds are its value.
  static int64_t value_of(UOp constant) { return static_cast<int64_t>(constant.facts().lo); }

  void add(UOp node, int64_t coefficient) {
    do {
      const Op op = node.dtype() == DType::Index ? node.op() : Op::Var;
      if (op == Op::Const) {
        form_.constant = sum(form_.constant, product(coefficient, value_of(node)));
        return;
      }
      if (op == Op::Add || op == Op::Sub) return push({node, coefficient});
      if (op == Op::Neg) {
        coefficient = product(coefficient, -1);
        node = node[0];
      } else if (op == Op::Mul && (node[1].is_const() || node[0].is_const())) {
        const size_t scale = node[1].is_const() ? 1 : 0;
        coefficient = product(coefficient, value_of(node[scale]));
        node = node[1 - scale];
      } else {
        return form_.summands.push_back({node, coefficient});
      }
    } while (step());
  }

  void merge_atoms() {
    LinearForm::Summands& summands = form_.summands;
    if (summands.size() > 1)
      std::sort(summands.begin(), summands.end(), [](auto a, auto b) { return is_older(a, b); });
    size_t kept = 0;
    for (size_t position = 0; position < summands.size();) {
      Summand next = summands[position++];
      for (; position < summands.size() && summands[position].atom == next.atom; ++position)
        next.coefficient = sum(next.coefficient, summands[position].coefficient);
      if (next.coefficient != 0) summands[kept++] = next;
    }
    summands.truncate(kept);
  }

  void push(Summand summand) {
    sums_.push_back(summand);
    if (sums_.size() > 1) std::ranges::push_heap(sums_, is_older);
  }

  Summand pop() {
    if (sums_.size() > 1) std::ranges::pop_heap(sums_, is_older);
    const Summand newest = sums_.back();
    sums_.pop_back();
    return newest;
  }

  bool step() {
    failed_ |= steps_left_-- == 0;
    return !failed_;
  }
  int64_t sum(int64_t a, int64_t b) {
    failed_ |= __builtin_add_overflow(a, b, &a);
    return a;
  }
  int64_t product(int64_t a, int64_t b) {
    failed_ |= __builtin_mul_overflow(a, b, &a);
    return a;
  }

  LinearForm& form_;
  LinearForm::Summands sums_;  ///< a heap
  size_t steps_left_;
  bool failed_ = false;
};

}  // namespace

std::optional<LinearForm> linear_form(UOp node) {
  return linear_form(std::array{Summand{node, 1}}, 0, SIZE_MAX);
}

std::optional<LinearForm> linear_form(std::span<const Summand> nodes, int64_t constant, size_t max_steps) {
  std::optional<LinearForm> form = LinearForm{.constant = constant};
  if (!Expansion(*form, max_steps).run(nodes)) form.reset();
  return form;
}

Facts facts_of(const LinearForm& form) {
  const auto point = [](int64_t value) { return Facts::between(DType::Index, value, value); };
  Facts total = point(form.constant);
  for (const auto& [atom, coefficient] : form.summands) {
    const Facts scaled = coefficient == 1
                             ? atom.facts()
                             : transfer(Op::Mul, DType::Index, std::array{atom.facts(), point(coefficient)});
    total = transfer(Op::Add, DType::Index, std::array{total, scaled});
  }
  return total;
}

bool is_multiple(const LinearForm& form, int64_t divisor, size_t max_steps) {
  LinearForm::Summands left;
  for (const Summand& summand : form.summands) {
    if (summand.coefficient % divisor != 0) left.push_back(summand);
  }
  if (left.empty()) return form.constant % divisor == 0;
  // The newest atom cannot come out of another, so nothing will cancel it unless it is opened.
  auto& [atom, coefficient] = left.back();
  if (atom.op() != Op::FloorMod || !atom[1].is_const() || max_steps == 0) return false;
  if (atom[1].value().as_int() * coefficient % divisor != 0) return false;
  atom = atom[0];
  const std::optional<LinearForm> opened = linear_form(left, form.constant, max_steps);
  return opened && is_multiple(*opened, divisor, max_steps / 2);
}

UOp to_node(Graph& graph, const LinearForm& form) {
  UOp total;
  for (const auto& [atom, coefficient] : form.summands) {
    const UOp scaled = coefficient == 1 ? atom : atom * coefficient;
    total = total ? total + scaled : scaled;
  }
  if (!total) return graph.index(form.constant);
  return form.constant == 0 ? total : total + form.constant;
}

std::optional<int64_t> stride_along(UOp node, UOp range) {
  if (!node.depends_on(range)) return 0;
  const std::optional<LinearForm> form = linear_form(node);
  if (!form) return std::nullopt;
  int64_t stride = 0;
  for (const auto& [atom, coefficient] : form->summands) {
    if (atom == range) {
      stride = coefficient;
    } else if (atom.depends_on(range)) {
      return std::nullopt;
    }
  }
  return stride;
}

}  // namespace tenet
