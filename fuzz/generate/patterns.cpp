#include "fuzz/generate/patterns.h"

#include <algorithm>

#include "backends/driver/program.h"
#include "backends/llvm/renderer.h"
#include "fuzz/campaign/coverage.h"
#include "fuzz/generate/values.h"
#include "ir/core/build.h"
#include "ir/eval/evaluator.h"
#include "passes/context.h"
#include "passes/kernel_graph.h"
#include "verify/replay/drawing.h"

namespace tenet::fuzz {
namespace {

constexpr int kMostDraws = 400;
constexpr int kMostCompilations = 6;
constexpr int64_t kMostFoldSteps = 4096;

/// Turns the expression of a Scene into a program, in which each variable is an input with several values.
class Staging {
 public:
  Staging(Graph& graph, Random& random, const Scene& scene, bool is_tame)
      : graph_(graph),
        random_(random),
        scene_(scene),
        is_tame_(is_tame),
        are_related_(random.percent(50)),
        length_(random.pick({1, 5, 8, 17, 33, 67})) {}

  /// Throws InputError if the program would not be valid.
  Case staged(UOp root) {
    const UOps nodes = toposort(root);
    const auto needs_kernel = [](UOp node) { return node.dtype() == DType::Index || node.op() == Op::Fold; };
    if (std::ranges::any_of(nodes, needs_kernel))
      element_ = graph_.make(Op::Range, {}, RangeArg{1000, length_});
    for (const UOp node : nodes) {
      if (trip_count(node.bound_ranges()) * trip_count(node.free_ranges()) > kMostFoldSteps)
        fail("the fold is too long");
    }
    const UOp value = transform(root, [&](UOp node, std::span<const UOp> sources) {
      if (node.op() == Op::Var) return stand_in(node.arg_as<VarArg>(), scene_.point().at(node));
      if (node.op() == Op::Data) return input(node.arg_as<Array>());
      return graph_.make(node.op(), sources, node.arg());
    });
    return {graph_.make(Op::Sink, {element_ ? stored(value) : value}, Names{"y"}), inputs_};
  }

 private:
  UOp input(const Array& values) {
    const std::string name = fmt::format("x{}", inputs_.size());
    inputs_.emplace(name, values);
    return graph_.make(Op::Param, {}, ParamArg{name, values.dtype(), values.shape()});
  }

  /// Its first value is the drawn one.
  UOp loaded(DType type, Scalar drawn, int64_t spread) {
    Array values = random_array(random_, type, {length_}, is_tame_ ? Style::Whole : Style::Ordinary,
                                is_tame_ ? 0 : length_ / 2);
    for (int64_t i = 0; i < length_ && is_integer(type); ++i) {
      if (i == 0 || random_.percent(50))
        values.set(i,
                   Scalar::from_int(type, drawn.as_int() + (i == 0 ? 0 : random_.between(-spread, spread))));
    }
    if (!is_integer(type) && !is_tame_) values.set(0, drawn);
    return element_ ? load(element(input(values), UOps{element_})) : input(values);
  }

  UOp variable(const VarArg& var, Scalar drawn) {
    const bool is_bounded = var.min && var.max;
    if (var.dtype == DType::Index && !is_bounded) return cast(loaded(DType::I16, drawn, 9), DType::Index);
    if (!is_bounded) return loaded(var.dtype, drawn, 2);
    // A guard seldom needs bounds as close as the drawn ones, and a single value would be folded away.
    const DType held = var.dtype == DType::Index ? DType::I64 : var.dtype;
    const Wide least = std::max(Wide{*var.min} - random_.pick({0, 0, 0, 1, 9, 1000}), min_value(held));
    const Wide greatest = std::min(Wide{*var.max} + random_.pick({0, 1, 1, 9, 1000}), max_value(held));
    const UOp raised = binary(Op::Max, loaded(held, drawn, 3), graph_.constant(held, least));
    const UOp clamped = binary(Op::Min, raised, graph_.constant(held, greatest));
    return held == var.dtype ? clamped : cast(clamped, var.dtype);
  }

  /// Some guards hold only of indices that have terms in common, and some rules take a sum apart.
  UOp stand_in(const VarArg& var, Scalar drawn) {
    if (var.dtype != DType::Index || !are_related_) return variable(var, drawn);
    const auto index = [&](Wide value) { return graph_.constant(DType::Index, value); };
    while (common_.size() < 2)
      common_.push_back(cast(loaded(DType::U8, Scalar::from_int(DType::U8, 0), 9), DType::Index));
    random_.shuffle(common_);
    const UOp value = index(drawn.as_int());
    if (random_.percent(15)) return value;
    if (random_.percent(15))
      return common_[0] * index(random_.pick({4, 6, 16, 60})) + binary(Op::Min, common_[1], index(1));
    return common_[0] + common_[1] + (random_.percent(80) ? value : variable(var, drawn));
  }

  UOp stored(UOp value) {
    if (value.dtype() == DType::Index) value = cast(value, DType::I64);
    const UOp buffer = FreshIds(graph_).buffer(Space::Global, {value.dtype(), {length_}});
    const UOp nest = loop(store(element(buffer, UOps{element_}), value), UOps{element_});
    return call_kernel(UOps{nest}, buffer, std::identity());
  }

  Graph& graph_;
  Random& random_;
  const Scene& scene_;
  bool is_tame_;
  bool are_related_;
  int64_t length_;
  UOps common_;
  UOp element_;  ///< the kernel's loop, if there is one
  Inputs inputs_;
};

/// For a target that has every rule, so that the case does not depend on the machine.
bool fires(const Rule& rule, const Case& sample) {
  GoalRecorder recorder;
  render(sample.sink, LlvmRenderer(), sample.applied_to({.observers = {&recorder}, .target = Target()}));
  return recorder.reached().contains(&rule - shipped_rules().data());
}

/// Runs only the rewriter's phases, so it is much quicker than `fires`, and seldom wrong.
bool fires_in_rehearsal(const Rule& rule, const Case& sample) {
  GoalRecorder recorder;
  PassContext context({.licences = granted_by(sample.math), .observers = {&recorder}});
  const UOp root = is_scheduled(sample.sink) ? sample.sink[0][1][0] : context.simplify_tensors(sample.sink);
  context.select_cheap_ops(context.simplify(root));
  return recorder.reached().contains(&rule - shipped_rules().data());
}

}  // namespace

std::optional<Case> case_for_rule(Graph& graph, Random& random, const Rule& rule, MathMode math) {
  // No error bound is worked out for a kernel, so it gets no licence that the rule does not need.
  if (rule.needs().empty()) math = MathMode::Exact;
  const RuleInstance& instance = rule.instances()[random.below(std::ssize(rule.instances()))];
  GuardSearch search(instance, !rule.needs().empty(), random.bits());
  std::optional<Case> last;
  for (int draw = 0, compilations = 0; draw < kMostDraws && compilations < kMostCompilations; ++draw) {
    const std::optional<Assignment> values = search.draw(Spread::Narrow);
    if (!values) continue;
    Scene scene(instance, *values, Spread::Narrow);
    const UOp root = scene.build(instance.pattern);
    if (!root) continue;
    try {
      Case sample = Staging(graph, random, scene, math != MathMode::Exact).staged(root);
      sample.math = math;
      check_program(sample.sink);
      if (!fires_in_rehearsal(rule, sample)) continue;
      ++compilations;
      const bool has_fired = fires(rule, sample);
      evaluate(sample.sink, sample.inputs);
      last = sample;
      if (has_fired) break;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): an index leaves 64 bits, so draw again
    }
  }
  return last;
}

}  // namespace tenet::fuzz
