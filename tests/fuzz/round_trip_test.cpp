// Printing a program and parsing the text gives the same node.

#include <algorithm>

#include "fuzz/generate/generator.h"
#include "fuzz/generate/values.h"
#include "ir/core/build.h"
#include "ir/program/tensor_program.h"
#include "ir/text/text.h"
#include "tests/support/effort.h"
#include "tests/support/property.h"

namespace tenet::fuzz {
namespace {

void assert_round_trip(UOp root, const Inputs& inputs = {}) {
  const std::string text = print_program(root, {.defaults = &inputs});
  RC_LOG(text);
  const auto [sink, declared, checks, origins] = parse_tensor_program(root.graph(), {"printed.tenet", text});
  RC_ASSERT(bool{sink == root});
  for (const DeclaredInput& input : declared) RC_ASSERT(bool{input.default_value == inputs.at(input.name())});
}

/// Scalar nodes, sources first: one attempt for each draw. They are dense in constants, operators and
/// sharing, which are what make brackets, literals and the order of a Linear hard to print.
UOps scalar_nodes(Graph& graph, const std::vector<uint16_t>& draws) {
  UOps nodes = {graph.make(Op::Range, {}, RangeArg{0, 4})};
  for (const uint16_t draw : draws) {
    Random random(draw, nodes.size());
    const Op op = random.pick(op_table()).op;
    const DType type = random.pick({DType::Bool, DType::I8, DType::U64, DType::F16, DType::F64});
    const auto add = [&](UOp node) {
      if (std::ranges::count(nodes, node) == 0) nodes.push_back(node);
      return node;
    };
    if (!has_flag(op, Elementwise) || op == Op::Bitcast) continue;
    const UOp first = random.percent(70) ? nodes.back() : random.pick(nodes);
    if (op == Op::Cast || !accepts(op, first.dtype())) {
      add(cast(first, type));
      continue;
    }
    UOps sources = {first};
    while (sources.size() < info(op).arity) {
      const DType wanted = op == Op::Where && sources.size() == 2 ? DType::Bool : first.dtype();
      const UOp earlier = random.pick(nodes);
      const Style style = wanted == DType::Index ? Style::Whole : Style::Edges;
      const bool reuse = earlier.dtype() == wanted && random.percent(60);
      sources.insert(sources.begin(),
                     reuse ? earlier : add(graph.constant(random_scalar(random, wanted, style))));
    }
    if (op != Op::Where) random.shuffle(sources);
    add(graph.make(op, sources));
  }
  return nodes;
}

TEST(RoundTrip, TensorPrograms) {
  testing::expect_property(testing::effort(100, 5000), [](uint32_t seed) {
    Graph graph;
    const Case sample = generate_case(graph, seed, 0);
    assert_round_trip(sample.sink, sample.inputs);
  });
}

TEST(RoundTrip, ScalarExpressionsAndTheirOrderInALinear) {
  testing::expect_property(testing::effort(100, 5000), [](const std::vector<uint16_t>& draws) {
    Graph graph;
    const UOps nodes = scalar_nodes(graph, draws);
    assert_round_trip(graph.make(Op::Sink, {nodes.back()}, Names{"y"}));
    assert_round_trip(graph.make(Op::Linear, nodes));
  });
}

}  // namespace
}  // namespace tenet::fuzz
