// Random expressions against their values, and random index maps against the forms that kernels need.

#include <rapidcheck.h>

#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "ir/eval/arithmetic.h"
#include "rules/engine/linear_form.h"
#include "tests/rules/sandbox.h"
#include "tests/rules/values.h"
#include "tests/support/effort.h"
#include "tests/support/property.h"

namespace tenet {
namespace {

using testing::value_of;
using testing::Values;

int64_t between(int64_t least, int64_t most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

template <class T>
T one_of(const std::vector<T>& choices) {
  return choices[between(0, std::ssize(choices) - 1)];
}

void check(const std::function<void()>& property) {
  testing::expect_property(testing::effort(300, 20'000), property);
}

Scalar any_value(DType type) {
  if (is_float(type)) {
    return *Scalar::parse(
        type, one_of<std::string>({"0", "-0", "1", "-1", "2", "0.1", "3", "inf", "nan", "1e-40"}));
  }
  if (is_machine_int(type) && between(0, 4) == 0)
    return Scalar::from_int(type, max_value(type) + between(-1, 2));
  return Scalar::from_int(type, one_of<int64_t>({0, 1, -1, 2, 3, 4, 6, 8, 12, between(-30, 30)}));
}

Values any_values(UOp root) {
  Values values;
  for (const UOp range : root.free_ranges())
    values[range] = Scalar::from_int(DType::Index, between(0, range.extent() - 1));
  for (const UOp var : find_all(root, Op::Var)) values[var] = any_value(var.dtype());
  return values;
}

UOp any_expression(Graph& graph, DType type, int depth) {
  using enum Op;
  const auto part = [&](DType of) {
    return any_expression(graph, of, depth - static_cast<int>(between(1, 2)));
  };
  if (depth <= 0) {
    const int64_t id = between(0, 3);
    if (id == 3) return graph.constant(any_value(type));
    if (type == DType::Index && between(0, 3) > 0)
      return graph.make(Range, {}, RangeArg{id, Ints{3, 4, 24}[id]});
    return graph.make(Var, {}, VarArg{fmt::format("{}_{}", type, id % 2), type});
  }
  const auto other = one_of<DType>({DType::Index, DType::Index, DType::I32, DType::U8, DType::F32, type});
  if (type == DType::Bool && between(0, 1) == 0) {
    const UOp left = part(other);
    return binary(one_of<Op>({Lt, Le, Eq, Ne}), left, part(other));
  }
  const auto op = one_of<Op>({Add, Add, Add, Sub, Mul, Mul, FloorDiv, FloorDiv, FloorMod, FloorMod, Div, Neg,
                              Max, Min, And, Or, Not, Where, Cast});
  if (!accepts(op, type)) return any_expression(graph, type, depth);
  if (op == Cast) return cast(part(type == DType::Index && is_float(other) ? type : other), type);
  UOps operands = {part(op == Where ? DType::Bool : type)};
  while (operands.size() < info(op).arity) {
    const bool by_constant = op >= Mul && op <= FloorMod && between(0, 5) > 0;
    operands.push_back(by_constant ? graph.constant(any_value(type)) : part(type));
  }
  return graph.make(op, operands);
}

const RuleSet& kernel_rules() {
  static const RuleSet kRules(shipped_rules_of(Phase::Kernels), {});
  return kRules;
}

UOp simplified(UOp node) { return Rewriter(kernel_rules()).rewrite(node); }

TEST(Properties, RewritingKeepsValuesAndComesToRest) {
  const RuleSet lowering(shipped_tables({"lowering"}), {});
  check([&] {
    Graph graph;
    const auto type =
        one_of<DType>({DType::Index, DType::Index, DType::Bool, DType::I8, DType::U64, DType::F32});
    const UOp before = any_expression(graph, type, 6);
    const UOp after = simplified(before);
    RC_LOG() << print_expression(before) << "\n" << print_expression(after) << "\n";
    RC_ASSERT(simplified(after) == after);
    for (int trial = 0; trial < 4; ++trial) {
      const Values values = any_values(before);
      try {
        RC_ASSERT(value_of(Rewriter(lowering).rewrite(after), values) == value_of(before, values));
      } catch (const IndexOverflow&) {
        RC_DISCARD("the value does not fit a Scalar");
      }
    }
  });
}

TEST(Properties, ALinearFormHasItsNodesValueAndStrides) {
  check([] {
    Graph graph;
    const UOp node = any_expression(graph, DType::Index, 4);
    const std::optional<LinearForm> form = linear_form(node);
    RC_PRE(form.has_value());
    const Values values = any_values(node);
    try {
      const Scalar value = value_of(node, values);
      RC_ASSERT(value_of(to_node(graph, *form), values) == value);
      RC_ASSERT(facts_of(*form).contains(value));
      RC_ASSERT(linear_form(to_node(graph, *form)) == form);
      for (const UOp range : node.free_ranges()) {
        const std::optional<int64_t> stride = stride_along(node, range);
        if (stride)
          RC_ASSERT(value_of(substitute(node, {{range, range + 1}}), values).as_int() ==
                    value.as_int() + *stride);
      }
    } catch (const IndexOverflow&) {
      RC_DISCARD("the value does not fit a Scalar");
    }
  });
}

TEST(LinearForm, MergesTermsAndRefusesOverflow) {
  testing::Sandbox box;
  EXPECT_EQ(linear_form(box.node("3 * (j - i + 1) + -x * 2 + x + x")),
            (LinearForm{{{box.node("i"), -3}, {box.node("j"), 3}}, 3}));
  EXPECT_EQ(stride_along(box.node("i * 4 + j // 2"), box.node("i")), 4);
  EXPECT_EQ(stride_along(box.node("i * 4 + j // 2"), box.node("j")), std::nullopt);
  UOp doubled = box.node("x");
  for (int step = 0; step < 62; ++step) doubled = doubled + doubled;
  EXPECT_EQ(linear_form(doubled), (LinearForm{{{box.node("x"), int64_t{1} << 62}}}));
  EXPECT_EQ(linear_form(doubled + doubled), std::nullopt);
}

UOp flatten(const UOps& indices, const Shape& shape) {
  UOp flat = indices[0];
  for (size_t axis = 1; axis < shape.size(); ++axis) flat = flat * shape[axis] + indices[axis];
  return flat;
}

UOps unflatten(UOp flat, const Shape& shape) {
  UOps indices;
  const Ints strides = row_major_strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis)
    indices.push_back(floor_mod(floor_div(flat, strides[axis]), shape[axis]));
  return indices;
}

UOps ranges_over(Graph& graph, const Shape& shape) {
  UOps ranges;
  for (const int64_t size : shape)
    ranges.push_back(graph.make(Op::Range, {}, RangeArg{std::ssize(ranges), size}));
  return ranges;
}

/// A shape of this rank whose size is the product of `factors`.
Shape any_shape(const Ints& factors, int64_t rank) {
  Shape shape(rank, 1);
  for (const int64_t factor : factors) shape[between(0, rank - 1)] *= factor;
  return shape;
}

void assert_simplifies_to(UOp node, UOp expected) {
  RC_LOG() << print_expression(node) << "\n" << print_expression(simplified(node)) << "\n";
  RC_ASSERT(linear_form(simplified(node)) == linear_form(simplified(expected)));
}

TEST(Properties, ReshapesOfContiguousDataVanish) {
  check([] {
    Graph graph;
    Ints factors(between(1, 8));
    for (int64_t& factor : factors) factor = one_of<int64_t>({2, 2, 2, 3, 3, 5, 7});
    const Shape outer = any_shape(factors, between(1, 4));
    const UOp start = flatten(ranges_over(graph, outer), outer);
    UOp flat = start;
    for (int64_t reshapes = between(1, 2); reshapes > 0; --reshapes) {
      const Shape shape = any_shape(factors, between(1, 6));
      flat = flatten(unflatten(flat, shape), shape);
    }
    assert_simplifies_to(flat, start);
  });
}

TEST(Properties, AConvolutionWindowIsLinear) {
  check([] {
    // Of each spatial axis: the shape at each step of the window, from the output back to the input.
    std::array<Shape, 5> shapes;
    Shape window;
    Ints dilations;
    Ints strides;
    const int64_t channels = between(1, 4);
    for (Shape& shape : shapes) shape = {channels};
    window = {channels};
    const int64_t rank = between(1, 2);
    for (int64_t axis = 0; axis < rank; ++axis) {
      const int64_t taps = between(1, 7);
      const int64_t dilation = dilations.emplace_back(between(1, 3));
      const int64_t stride = strides.emplace_back(between(1, 3));
      const int64_t size = (taps - 1) * dilation + between(1, 40);
      const int64_t outputs = (size - (taps - 1) * dilation - 1) / stride + 1;
      const int64_t row = ceil_div(outputs * stride, size) * size + dilation;
      const int64_t repeats = ceil_div(taps * row, size);
      const std::array<Shape, 5> steps = {{{taps, outputs, stride},
                                           {taps, outputs * stride},
                                           {taps, row},
                                           {repeats * size},
                                           {repeats, size}}};
      for (size_t step = 0; step < steps.size(); ++step)
        std::ranges::copy(steps[step], std::back_inserter(shapes[step]));
      window.insert(window.end(), {taps, outputs, 1});
    }
    Graph graph;
    const UOps ranges = ranges_over(graph, window);
    UOps indices = unflatten(flatten(ranges, shapes[0]), shapes[1]);
    Shape rows = {channels};
    for (int64_t axis = 0; axis < rank; ++axis)
      rows.push_back(shapes[2][1 + 2 * axis] * shapes[2][2 + 2 * axis]);
    indices = unflatten(flatten(unflatten(flatten(indices, shapes[2]), rows), shapes[3]), shapes[4]);
    for (int64_t axis = 0; axis < rank; ++axis) {
      assert_simplifies_to(indices[2 + 2 * axis],
                           ranges[1 + 3 * axis] * dilations[axis] + ranges[2 + 3 * axis] * strides[axis]);
    }
  });
}

}  // namespace
}  // namespace tenet
