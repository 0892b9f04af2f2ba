#include <gmock/gmock.h>

#include <algorithm>

#include "fuzz/generate/generator.h"
#include "ir/core/build.h"
#include "passes/kernel_graph.h"
#include "passes/opt/banks.h"
#include "passes/opt/loop_edits.h"
#include "passes/opt/optimize.h"
#include "passes/schedule/schedule.h"
#include "tests/support/effort.h"
#include "tests/support/programs.h"
#include "tests/verify/validate/planted.h"
#include "verify/validate/validator.h"

namespace tenet {
namespace {

using Kind = Action::Kind;
using ::testing::AllOf;
using testing::edited;
using testing::findings_of;
using ::testing::HasSubstr;
using testing::with_source;

const Target kAvx2{.cores = 2, .vector_bytes = 32, .vector_registers = 16};

const std::string kScatter =
    "input x: i32[3, 4]\ninput at: i8[3, 9]\ninput u: i32[3, 9]\noutput y = scatter(x, at, u, 1)";

class Values : public ::testing::Test {
 protected:
  UOp kernel_of(const std::string& text, MathMode math = MathMode::Exact) {
    PassContext context({.target = kAvx2, .licences = granted_by(math)});
    return calls_of(get_kernel_graph(testing::program(graph_, text), context)).back()[0];
  }

  static UOp loop_of(UOp kernel, int64_t extent) {
    const UOps ranges = find_all(kernel, Op::Range);
    return *std::ranges::find(ranges, extent, &UOp::extent);
  }

  /// What the validator finds wrong with the steps that it is told of.
  static std::string judged(const std::function<void(Observer&)>& tell, MathMode math = MathMode::Exact) {
    Ledger ledger;
    CompilationValidator validator(ledger, granted_by(math), CompilationValidator::Values);
    tell(validator);
    std::string findings = findings_of(ledger);
    EXPECT_TRUE(testing::total_of(ledger).proved > 0 || !findings.empty()) << "nothing was checked";
    return findings;
  }

  static std::string judged(UOp before, const Action& action, UOp after, MathMode math = MathMode::Exact) {
    return judged([&](Observer& observer) { observer.action_applied(before, action, after); }, math);
  }

  static std::string judged(UOp sink, MathMode math, const ActionChooser& choose) {
    const auto compile = [&](Observer& observer) {
      PassContext context(
          {.target = kAvx2, .licences = granted_by(math), .observers = {&observer}, .check_stages = true});
      optimize_kernels(get_kernel_graph(sink, context), choose, context);
    };
    return judged(compile, math);
  }

  Graph graph_;
};

TEST_F(Values, TheHeuristicsActionsAreProvedAndCounted) {
  Ledger ledger;
  CompilationValidator validator(ledger, granted_by(MathMode::Default), CompilationValidator::Values);
  PassContext context(
      {.target = kAvx2, .licences = granted_by(MathMode::Default), .observers = {&validator}});
  const UOp sink = testing::with_constant(testing::program(graph_, testing::matmul_program(37, 19, 70)), "b");
  size_t actions = 0;
  for (const auto& [ast, kernel] :
       optimize_kernels(get_kernel_graph(sink, context), apply_heuristic, context).kernels)
    actions += kernel.actions.size();
  EXPECT_EQ(findings_of(ledger), "");
  EXPECT_GE(actions, 6);
  // Each of the two calls also has its stages hoisted.
  EXPECT_EQ(ledger.tally(Check::Action).proved, actions + 2);
  EXPECT_GE(ledger.tally(Check::Reduction).proved, 6);
}

TEST_F(Values, RandomActionsAreReportedOnceEach) {
  struct Counter : Observer {
    std::vector<Action> seen;
    void action_applied(UOp /*before*/, const Action& action, UOp /*after*/) override {
      seen.push_back(action);
    }
  };
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Counter counter;
    PassContext context({.target = kAvx2, .observers = {&counter}});
    KernelEditor editor(kernel_of(testing::softmax_program(3, 5)), context);
    random_actions(seed)(editor, {});
    EXPECT_EQ(counter.seen, editor.applied());
  }
}

TEST_F(Values, AnOffByOneSplitIsNamed) {
  const UOp before = kernel_of("input x: f32[21]\noutput y = x * x");
  const UOp after = split_loop(before, loop_of(before, 21), 8);
  const Action split{Kind::Split, {0}, 8};
  EXPECT_EQ(judged(before, split, after), "");
  const UOp short_gate = substitute(after, {{graph_.index(21), graph_.index(20)}});
  EXPECT_THAT(judged(before, split, short_gate),
              AllOf(HasSubstr("refuted action split(r0, 8)"), HasSubstr("element [20] is no longer stored")));
  const UOp wide_stride = substitute(after, {{graph_.index(8), graph_.index(9)}});
  EXPECT_THAT(judged(before, split, wide_stride), HasSubstr("element [8] is no longer stored"));
}

TEST_F(Values, ASwizzleMustBeReadAsItIsWritten) {
  const UOp before = testing::program(graph_, R"(stage kernel
y = buffer(argument, 0, f32[3, 8, 32])
x = buffer(argument, 1, f32[3, 8, 32])
s = buffer(local, 0, f32[8, 32])
k = range(0, 3)
u = range(1, 8)
v = range(2, 32)
i = range(3, 8)
j = range(4, 32)
t = stage(s, end(store(s[u, v], load(x[k, u, v])), u, v))
sink(end(store(y[k, i, j], load(t[i, j + 1])), k, i, j))
)");
  const UOp stage = find_all(before, Op::Stage)[0];
  const Action swizzle{Kind::Swizzle, {}, position_of_value(before, stage)};
  const UOp swizzled = swizzle_stage(before, stage);
  EXPECT_EQ(judged(before, swizzle, swizzled), "");
  const UOp turned_the_other_way = substitute(swizzled, {{graph_.index(-1), graph_.index(1)}});
  EXPECT_THAT(judged(before, swizzle, turned_the_other_way), HasSubstr("refuted action swizzle"));
}

TEST_F(Values, AFactoredFoldNeedsTheLicenceAndEveryPart) {
  const UOp whole = kernel_of("input x: f32[40]\noutput y = sum(x)");
  const UOp before = split_loop(whole, loop_of(whole, 40), 8);
  const UOp after = factor_loop(before, loop_of(before, 5));
  const Action factor{Kind::Factor, {0}};
  EXPECT_EQ(judged(before, factor, after, MathMode::Default), "");
  EXPECT_THAT(judged(before, factor, after, MathMode::Exact), HasSubstr("action factor"));
  const UOp shorter = graph_.make(Op::Range, {}, RangeArg{0, 4});
  EXPECT_THAT(judged(before, factor,
                     edited(after, [&](UOp node) { return node == loop_of(before, 5) ? shorter : UOp(); }),
                     MathMode::Default),
              HasSubstr("refuted action factor"));
}

TEST_F(Values, ADroppedTailGateIsCaughtWhereItMatters) {
  const auto ungated = [&](UOp kernel) {
    return edited(kernel, [&](UOp node) {
      const bool is_gate = node.op() == Op::Lt && node[0].dtype() == DType::Index && node[0].op() == Op::Add;
      return is_gate ? graph_.boolean(true) : UOp();
    });
  };
  const Action split{Kind::Split, {0}, 8};
  const UOp folding = kernel_of("input x: f32[21]\noutput y = sum(exp(x))");
  EXPECT_THAT(
      judged(folding, split, ungated(split_loop(folding, loop_of(folding, 21), 8)), MathMode::Default),
      AllOf(HasSubstr("refuted action split(r0, 8)"), HasSubstr("each exactly once")));
  const UOp scatter = kernel_of(kScatter);
  EXPECT_THAT(judged(scatter, split, ungated(split_loop(scatter, loop_of(scatter, 9), 8))),
              HasSubstr("refuted"));
  // A store out of range does nothing.
  const UOp copy = kernel_of("input x: f32[21]\noutput y = x * x");
  EXPECT_EQ(judged(copy, split, ungated(split_loop(copy, loop_of(copy, 21), 8))), "");
}

TEST_F(Values, APeelThatRepeatsATermIsCaught) {
  const UOp before = kernel_of("input x: f32[50]\noutput y = sum(x)");
  const UOp after = peel_loop(before, loop_of(before, 50));
  EXPECT_EQ(judged(before, {Kind::Peel, {0}}, after), "");
  EXPECT_THAT(judged(before, {Kind::Peel, {0}}, substitute(after, {{graph_.index(49), graph_.index(48)}})),
              HasSubstr("refuted action peel(r0)"));
}

TEST_F(Values, AnUnlicensedReorderIsCaught) {
  const UOp before = kernel_of("input x: f32[7, 9]\noutput y = sum(x, [0, 1])");
  const UOp swapped = reorder_loops(before, {loop_of(before, 9), loop_of(before, 7)});
  const UOp in_lanes = assign_role(before, loop_of(before, 9), Role::Vector);
  EXPECT_THAT(judged(before, {Kind::Reorder, {1, 0}}, swapped), HasSubstr("refuted action reorder(r1, r0)"));
  EXPECT_THAT(judged(before, {Kind::Vectorize, {1}}, in_lanes), HasSubstr("must keep its order"));
  EXPECT_EQ(judged(before, {Kind::Reorder, {1, 0}}, swapped, MathMode::Default), "");
  EXPECT_EQ(judged(before, {Kind::Vectorize, {1}}, in_lanes, MathMode::Default), "");
}

TEST_F(Values, AScattersUpdatesMustStayInOrder) {
  const UOp whole = kernel_of(kScatter);
  const UOp before = split_loop(whole, loop_of(whole, 9), 5);
  const UOp rows = loop_of(before, 3);
  const UOp outer = loop_of(before, 2);
  const UOp inner = loop_of(before, 5);
  const Action reorder{Kind::Reorder};
  EXPECT_EQ(judged(before, reorder, reorder_loops(before, {outer, inner, rows})), "");
  EXPECT_THAT(judged(before, reorder, reorder_loops(before, {rows, inner, outer})),
              AllOf(HasSubstr("refuted"), HasSubstr("may change their order")));
  EXPECT_THAT(judged(before, {Kind::Vectorize}, assign_role(before, inner, Role::Vector)),
              HasSubstr("no longer have to stay in order"));
}

TEST_F(Values, AStageThatIsReadInAnotherLayoutIsCaught) {
  const UOp before = kernel_of("input x: f32[3, 5, 5]\noutput y = x * x");
  const UOps loops(before[0].bound_ranges().begin() + 1, before[0].bound_ranges().end());
  const UOp after = stage_value(before, stageable_values(before)[0], loops);
  EXPECT_EQ(judged(before, {Kind::Stage}, after), "");
  const UOp transposed = edited(after, [](UOp node) {
    return node.op() == Op::Index && node[0].op() == Op::Stage ? element(node[0], UOps{node[2], node[1]})
                                                               : UOp();
  });
  EXPECT_THAT(judged(before, {Kind::Stage}, transposed), HasSubstr("refuted action stage(value 0)"));
}

TEST_F(Values, AValueThatReadsTheOverwrittenBufferIsNotStaged) {
  const UOp pure = kernel_of("input x: f32[6]\noutput y = x * x");
  const UOp in_place = substitute(pure, {{stageable_values(pure)[0][0][0], written_buffer(pure[0])}});
  const Action stage{Kind::Stage, {0}, 0};
  PassContext context({.target = kAvx2});
  EXPECT_THAT(KernelEditor(in_place, context).try_apply(stage).value_or(""), HasSubstr("overwrites"));
  EXPECT_THAT(
      judged(in_place, stage, stage_value(in_place, stageable_values(in_place)[0], {loop_of(in_place, 6)})),
      HasSubstr("a stage reads the buffer that the kernel overwrites"));
}

/// The call and the state that `stages_hoisted` is told of, if the first value of the one kernel is staged.
std::pair<UOp, UOp> hoisting_in(UOp sink) {
  struct Recorder : Observer {
    UOps steps;
    void stages_hoisted(UOp call, UOp state) override { steps.insert(steps.end(), {call, state}); }
  } recorder;
  PassContext context({.target = kAvx2, .observers = {&recorder}});
  const ActionChooser stage_one = [](KernelEditor& editor, const auto&) {
    editor.apply({Kind::Stage, {0}, 0});
  };
  optimize_kernels(get_kernel_graph(sink, context), stage_one, context);
  return {recorder.steps.at(0), recorder.steps.at(1)};
}

TEST_F(Values, AHoistedStageThatIsFilledFromAnotherArgumentIsCaught) {
  const auto [call, state] =
      hoisting_in(testing::program(graph_, "input a: f32[6]\ninput b: f32[6]\noutput y = a - b"));
  EXPECT_EQ(judged([&](Observer& observer) { observer.stages_hoisted(call, state); }), "");
  EXPECT_THAT(judged([&](Observer& observer) {
                observer.stages_hoisted(call, substitute(state, {{call[2], call[3]}}));
              }),
              HasSubstr("refuted action hoist_stages"));
}

TEST_F(Values, AHoistedStageEndsWithTheLiveSizeAndNoSooner) {
  const auto [call, state] = hoisting_in(
      testing::program(graph_, "dim n: 1..6\ninput a: f32[n]\ninput b: f32[n]\noutput y = a - b"));
  const UOp stage = storage_of(state[1][2]);
  ASSERT_TRUE(in_space(stage, Space::Global));
  EXPECT_EQ(stage.sizes(), call[2].sizes());
  EXPECT_EQ(judged([&](Observer& observer) { observer.stages_hoisted(call, state); }), "");

  const auto shorter = [&](UOp buffer) {
    BufferArg arg = buffer.arg_as<BufferArg>();
    arg.sizes = {larger(arg.sizes[0] * 2 - 6, 0)};
    return NodeMap{{buffer, graph_.make(Op::Buffer, {}, arg)}};
  };
  const UOp filler = state[1][2][1][0];
  const UOp reader = state[1][0];
  NodeMap changes = shorter(stage);
  changes[filler] = substitute(filler, shorter(find_all(filler, Op::Store)[0][0][0]));
  changes[reader] = substitute(reader, shorter(find_all(reader, Op::Load)[0][0][0]));
  const UOp cut = substitute(state, changes);
  EXPECT_THAT(judged([&](Observer& observer) { observer.stages_hoisted(call, cut); }),
              HasSubstr("refuted action hoist_stages"));
}

/// `t = exp(x)`, then `y = t - z`, on square matrices.
class TwoNests : public Values {
 protected:
  TwoNests() {
    program_.nests = {nest(t_, [&](UOp i, UOp j) { return unary(Op::Exp, at(x_, i, j)); }),
                      nest(y_, [&](UOp i, UOp j) { return at(t_, i, j) - at(z_, i, j); })};
  }

  UOp matrix() { return ids_.buffer(Space::Global, {DType::F32, {4, 4}}); }
  UOp input(const std::string& name) {
    return graph_.make(Op::Param, {}, ParamArg{name, DType::F32, {4, 4}});
  }
  static UOp at(UOp buffer, UOp i, UOp j) { return load(element(buffer, UOps{i, j})); }

  UOp nest(UOp buffer, const std::function<UOp(UOp, UOp)>& value) {
    const UOps indices = ids_.indices(buffer.shape());
    return loop(store(element(buffer, indices), value(indices[0], indices[1])), indices);
  }

  std::string changed_to(const UOps& nests, const Relocations& relocations = {}) {
    const Nests after{nests, program_.results, program_.names};
    return judged(
        [&](Observer& observer) { observer.nests_changed("a_pass", program_, after, relocations); });
  }

  /// Makes the calls, and passes the last one through `edit`.
  std::string called(const std::function<UOp(UOp)>& edit) {
    NodeMap states;
    const auto state_of = [&](UOp buffer) { return states.contains(buffer) ? states.at(buffer) : buffer; };
    for (UOp nest : program_.nests) {
      const UOp buffer = written_buffer(nest);
      if (const auto old = program_.takes_over.find(buffer); old != program_.takes_over.end()) {
        states[buffer] = state_of(old->second);
        nest = substitute(nest, {{old->second, buffer}});
      }
      const UOp state = call_kernel({&nest, 1}, buffer, state_of);
      states[buffer] = state;
    }
    states[y_] = with_source(states[y_], 1, edit(states[y_][1]));
    const UOp sink = graph_.make(Op::Sink, {states[y_]}, program_.names);
    return judged([&](Observer& observer) { observer.calls_made(program_, states, sink); });
  }

  FreshIds ids_{graph_};
  UOp x_ = input("x");
  UOp z_ = input("z");
  UOp t_ = matrix();
  UOp y_ = matrix();
  Nests program_{.results = {y_}, .names = {"y"}};
};

TEST_F(TwoNests, AWrongLayoutIsCaught) {
  const UOp moved = matrix();
  const Relocations transposed{{t_, {moved, {1, 0}}}};
  const UOp writer = nest(moved, [&](UOp j, UOp i) { return unary(Op::Exp, at(x_, i, j)); });
  const UOp reader = nest(y_, [&](UOp i, UOp j) { return at(moved, j, i) - at(z_, i, j); });
  EXPECT_EQ(changed_to({writer, reader}, transposed), "");
  EXPECT_THAT(changed_to({writer, substitute(program_.nests[1], {{t_, moved}})}, transposed),
              HasSubstr("refuted schedule a_pass, buffer 1 (f32[4, 4]): the values are"));
  EXPECT_THAT(changed_to({substitute(program_.nests[0], {{t_, moved}}), reader}, transposed),
              HasSubstr("refuted schedule a_pass, buffer 0"));
}

TEST_F(TwoNests, AnAxisAlongWhichValuesVaryIsNotDead) {
  const UOp column = ids_.buffer(Space::Global, {DType::F32, {4}});
  const UOps i = ids_.indices({4});
  const UOp writer = loop(store(element(column, i), unary(Op::Exp, at(x_, i[0], graph_.index(0)))), i);
  const UOp reader =
      nest(y_, [&](UOp row, UOp j) { return load(element(column, {&row, 1})) - at(z_, row, j); });
  EXPECT_THAT(changed_to({writer, reader}, {{t_, {column, {0}}}}),
              HasSubstr("refuted schedule a_pass, buffer 0"));
}

TEST_F(TwoNests, InliningAndOrderAreChecked) {
  EXPECT_EQ(changed_to({nest(y_, [&](UOp i, UOp j) { return unary(Op::Exp, at(x_, i, j)) - at(z_, i, j); })}),
            "");
  EXPECT_THAT(
      changed_to({nest(y_, [&](UOp i, UOp j) { return unary(Op::Exp, at(x_, j, i)) - at(z_, i, j); })}),
      HasSubstr("refuted schedule a_pass, buffer 1"));
  EXPECT_THAT(changed_to({program_.nests[1], program_.nests[0]}), HasSubstr("is read before it is written"));
  EXPECT_THAT(changed_to({program_.nests[0]}), HasSubstr("nothing writes the result"));
}

TEST_F(TwoNests, SwappedCallArgumentsAreCaught) {
  EXPECT_EQ(called([](UOp call) { return call; }), "");
  EXPECT_THAT(called([](UOp call) { return with_source(with_source(call, 2, call[3]), 3, call[2]); }),
              HasSubstr("refuted schedule split_into_calls, buffer 1"));
}

TEST_F(TwoNests, AKernelMayOverwriteOnlyTheElementThatItReads) {
  program_.takes_over[y_] = t_;
  EXPECT_EQ(called([](UOp call) { return call; }), "");
  program_.nests[1] = nest(y_, [&](UOp i, UOp j) { return at(t_, j, i); });
  EXPECT_THAT(called([](UOp call) { return call; }),
              HasSubstr("may read an element that it has already overwritten"));
}

using SlowValues = Values;

TEST_F(SlowValues, EveryStepOfAFuzzedProgramIsProved) {
  for (int number = 0; number < testing::effort(40, 2000); ++number) {
    Graph graph;
    const UOp sink = fuzz::generate_case(graph, 11, number).sink;
    EXPECT_EQ(judged(sink, static_cast<MathMode>(number % 3), random_actions(number)), "")
        << print_program(sink);
  }
}

}  // namespace
}  // namespace tenet
