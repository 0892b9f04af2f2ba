#include <gmock/gmock.h>

#include "ir/core/build.h"
#include "ir/text/dot.h"
#include "ir/text/rewrite.h"
#include "tests/ir/samples.h"

namespace tenet::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(Dot, NamesTheOperandsWhoseOrderMatters) {
  Graph graph;
  const UOp sink = parsed(graph, "input x: f32[4]\ninput y: f32[4]\noutput z = (x - y) * 2.0 + x");
  const UOp difference = sink[0][0][0];
  const std::string dot = print_dot(sink);
  EXPECT_THAT(dot, HasSubstr(R"(label="a - b\nf32[4]")"));
  EXPECT_THAT(dot, HasSubstr(R"(label="a * 2.0\nf32[4]")"));
  EXPECT_THAT(dot, HasSubstr(fmt::format("n{} -> n{} [headlabel=b];", difference[1].id(), difference.id())));
  EXPECT_THAT(dot, HasSubstr(fmt::format("n{} -> n{};", difference[0].id(), sink[0].id())));
  EXPECT_THAT(dot, HasSubstr(fmt::format("n{} -> output0;", sink[0].id())));
}

TEST(Dot, EscapesNames) {
  Graph graph;
  const UOp x = make_param(graph, R"(a"\N&lt;)", {DType::F32});
  EXPECT_THAT(print_dot(graph.make(Op::Sink, {x}, Names{"y"})),
              HasSubstr(R"(label="\"a\\\"\\\\N&amp;lt;\"")"));
}

UOp counter(Graph& graph, int64_t id, int64_t extent) {
  return graph.make(Op::Range, {}, RangeArg{id, extent});
}

TEST(RewriteText, GivesTheRangesThatAGuardRestsOn) {
  Graph graph;
  const UOp i = counter(graph, 0, 16);
  const RewriteText text = print_rewrite(floor_mod(i, 16), i);
  EXPECT_EQ(text.before, "r0 % 16");
  EXPECT_EQ(text.after, "r0");
  EXPECT_EQ(text.legend, "r0: index from 0 to 15\n");
}

TEST(RewriteText, NamesALargeTermThatBothSidesShare) {
  Graph graph;
  UOp sum = counter(graph, 0, 2);
  for (int64_t id = 1; id < 9; ++id) sum = sum + counter(graph, id, 2);
  const RewriteText text = print_rewrite(sum * 2 + sum, sum * 3);
  EXPECT_EQ(text.before, "#1 * 2 + #1");
  EXPECT_EQ(text.after, "#1 * 3");
  EXPECT_EQ(text.legend, "#1: add(...), index from 0 to 9\n");
}

TEST(RewriteText, StaysShortOnADeepGraph) {
  Graph graph;
  UOp term = make_param(graph, "x", {DType::F32});
  for (int level = 0; level < 100'000; ++level) term = term * term;
  const RewriteText text = print_rewrite(term, graph.constant(DType::F32, 0));
  EXPECT_LT(text.before.size() + text.legend.size(), 2000);
  EXPECT_THAT(text.before, Not(HasSubstr("x")));
}

}  // namespace
}  // namespace tenet::testing
