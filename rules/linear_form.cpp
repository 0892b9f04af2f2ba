#include "rules/linear_form.h"

#include <algorithm>
#include <array>

#include "ir/build.h"

namespace tenet {
namespace {

using Summand = LinearForm::Summand;

/// Takes sums apart, newest node first. A node's users are all newer, so by its turn its coefficient is
/// complete, and it is opened once however many paths reach it.
class Expansion {
 public:
  Expansion(std::vector<Summand> nodes, int64_t constant)
      : heap_(std::move(nodes)), form_{.constant = constant} {
    std::ranges::make_heap(heap_, is_older);
  }

  std::optional<LinearForm> run() {
    while (!heap_.empty() && !overflowed_) {
      Summand next = pop();
      while (!heap_.empty() && heap_.front().atom == next.atom) {
        next.coefficient = sum(next.coefficient, pop().coefficient);
      }
      if (next.coefficient != 0) open(next.atom, next.coefficient);
    }
    if (overflowed_) return std::nullopt;
    std::ranges::reverse(form_.summands);
    return std::move(form_);
  }

 private:
  static bool is_older(const Summand& a, const Summand& b) { return a.atom < b.atom; }

  void open(UOp node, int64_t coefficient) {
    const Op op = node.dtype() == DType::Index ? node.op() : Op::Var;
    if (op == Op::Const) {
      form_.constant = sum(form_.constant, product(coefficient, node.value().as_int()));
    } else if (op == Op::Add || op == Op::Sub) {
      push(node[0], coefficient);
      push(node[1], op == Op::Add ? coefficient : product(coefficient, -1));
    } else if (op == Op::Neg) {
      push(node[0], product(coefficient, -1));
    } else if (op == Op::Mul && (node[0].is_const() || node[1].is_const())) {
      const size_t scale = node[1].is_const() ? 1 : 0;
      push(node[1 - scale], product(coefficient, node[scale].value().as_int()));
    } else {
      form_.summands.push_back({node, coefficient});
    }
  }

  void push(UOp node, int64_t coefficient) {
    heap_.push_back({node, coefficient});
    std::ranges::push_heap(heap_, is_older);
  }

  Summand pop() {
    std::ranges::pop_heap(heap_, is_older);
    const Summand newest = heap_.back();
    heap_.pop_back();
    return newest;
  }

  int64_t sum(int64_t a, int64_t b) { return narrowed(Wide{a} + b); }
  int64_t product(int64_t a, Wide b) { return narrowed(a * b); }
  int64_t narrowed(Wide value) {
    overflowed_ |= value != static_cast<int64_t>(value);
    return static_cast<int64_t>(value);
  }

  std::vector<Summand> heap_;
  LinearForm form_;
  bool overflowed_ = false;
};

}  // namespace

std::optional<LinearForm> linear_form(UOp node) { return linear_form({{node, 1}}, 0); }

std::optional<LinearForm> linear_form(std::vector<Summand> nodes, int64_t constant) {
  return Expansion(std::move(nodes), constant).run();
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
