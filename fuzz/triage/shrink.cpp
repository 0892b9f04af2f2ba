#include "fuzz/triage/shrink.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <sstream>

#include "backends/driver/program.h"
#include "fuzz/campaign/child.h"
#include "fuzz/generate/values.h"
#include "fuzz/outside/portable.h"
#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/eval/evaluator.h"
#include "ir/program/specialize.h"
#include "ir/program/state.h"

namespace tenet::fuzz {
namespace {

constexpr int kMostTrials = 600;
/// A trial that hangs costs as much as this many others.
constexpr int kTrialsPerHang = 30;
constexpr double kSecondsPerTrial = 3;
constexpr int64_t kMostPieces = 8;

Array cropped(const Array& array, const Shape& shape, bool keeps_last) {
  Graph graph;
  Ints start(shape.size());
  for (size_t axis = 0; keeps_last && axis < shape.size(); ++axis)
    start[axis] = array.shape()[axis] - shape[axis];
  return evaluate_tensor(graph.make(Op::Shrink, {graph.make(Op::Data, {}, array)}, ShrinkArg{start, shape}))
      .clone();
}

/// `wanted`, with one axis changed if that is what it takes to hold `count` elements.
Shape holding(Shape wanted, int64_t count) {
  for (size_t axis = wanted.size(); axis-- > 0 && element_count(wanted) != count;) {
    const int64_t others = wanted[axis] > 1 ? element_count(wanted) / wanted[axis] : 0;
    if (others > 0 && count % others == 0) wanted[axis] = count / others;
  }
  return wanted;
}

ShrinkArg fitted(ShrinkArg box, const Shape& wanted, const Shape& old_source, const Shape& source) {
  for (size_t axis = 0; axis < source.size(); ++axis) {
    box.size[axis] = box.size[axis] == old_source[axis] ? source[axis] : std::min(wanted[axis], source[axis]);
    box.start[axis] = std::min(box.start[axis], source[axis] - box.size[axis]);
  }
  return box;
}

// The edits that make a case simpler. Each may throw InputError, or give a program that is not valid.

/// The program that gives only these outputs, and the next value of each state that they need.
Case with_outputs(Case sample, UOps results, Names names) {
  const Names& old_names = sample.sink.arg_as<Names>();
  for (size_t done = 0; done < results.size(); ++done) {
    for (const UOp param : find_all(results[done], Op::Param)) {
      const std::string& name = param.arg_as<ParamArg>().name;
      if (!is_state(param) || std::ranges::count(names, name) > 0) continue;
      results.push_back(sample.sink[std::ranges::find(old_names, name) - old_names.begin()]);
      names.push_back(name);
    }
  }
  sample.sink = sample.sink.graph().make(Op::Sink, results, std::move(names));
  return sample;
}

/// With an output for each result of a call that nothing uses.
Case with_unused_results(const Case& sample) {
  const UOps nodes = nodes_outside_callees(sample.sink.sources());
  std::set<UOp> used(nodes.begin(), nodes.end());
  UOps results(sample.sink.sources().begin(), sample.sink.sources().end());
  Names names = sample.sink.arg_as<Names>();
  for (const UOp call : nodes | std::views::filter(is_function_call)) {
    for (const UOp result : all_results(call)) {
      if (!used.insert(result).second) continue;
      names.push_back(fmt::format("unused{}", results.size()));
      results.push_back(result);
    }
  }
  return with_outputs(sample, std::move(results), std::move(names));
}

/// With `replacement` wherever `node` was.
Case with_replaced(Case sample, UOp node, UOp replacement) {
  sample.sink = substitute(sample.sink, {{node, replacement}});
  return sample;
}

/// With a new input, which holds the tensor's value, in its place.
Case with_cut(Case sample, UOp tensor) {
  std::string name = "x0";
  for (int number = 1; sample.inputs.contains(name); ++number) name = fmt::format("x{}", number);
  sample.inputs.emplace(name, evaluate_tensor(tensor, sample.inputs).clone());
  const TensorType type = type_of(tensor);
  const UOp input = make_param(tensor.graph(), name, type);
  return with_replaced(std::move(sample), tensor, input);
}

/// With the state as a plain input.
Case without_state(Case sample, UOp state) {
  sample = with_cut(std::move(sample), state);
  Names names = sample.sink.arg_as<Names>();
  const std::string& name = state.arg_as<ParamArg>().name;
  std::ranges::replace(names, name, "next_" + name);
  sample.sink = state.graph().make(Op::Sink, sample.sink.sources(), std::move(names));
  return sample;
}

/// With each dim fixed at its value.
Case without_dims(Case sample) {
  sample.sink = specialize(sample.sink.graph(), sample.sink, bind_sizes(sample.sink, sample.inputs));
  return sample;
}

/// With `to` for each size that is `from`, and its inputs cut to their first or last elements.
Case with_size_changed(Case sample, int64_t from, int64_t to, bool keeps_last) {
  Graph& graph = sample.sink.graph();
  sample.sink = transform(sample.sink, [&](UOp node, std::span<const UOp> sources) {
    if (node.is_symbolic() || std::holds_alternative<SizeLists>(node.arg()))
      return node.with_sources(sources);
    Shape shape = node.shape();
    std::ranges::replace(shape, from, to);
    switch (node.op()) {
      case Op::Param: {
        ParamArg param = node.arg_as<ParamArg>();
        Array& values = sample.inputs.at(param.name);
        values = cropped(values, param.shape = shape, keeps_last);
        return graph.make(Op::Param, {}, param);
      }
      case Op::Data: return graph.make(Op::Data, {}, cropped(node.arg_as<Array>(), shape, keeps_last));
      case Op::Iota: return graph.make(Op::Iota, {}, IotaArg{node.dtype(), shape[0]});
      case Op::Reshape:
        return graph.make(Op::Reshape, sources, holding(shape, element_count(sources[0].shape())));
      case Op::Expand:
        for (size_t axis = 0; axis < shape.size(); ++axis) {
          if (node[0].shape()[axis] != 1) shape[axis] = sources[0].shape()[axis];
        }
        return graph.make(Op::Expand, sources, shape);
      case Op::Shrink:
        return graph.make(Op::Shrink, sources,
                          fitted(node.arg_as<ShrinkArg>(), shape, node[0].shape(), sources[0].shape()));
      default: return node.with_sources(sources);
    }
  });
  return sample;
}

class Shrinker {
 public:
  Shrinker(FailingCase failing, const Trials& trials) : best_(std::move(failing)), trials_(trials) {}

  FailingCase run() && {
    if (!is_scheduled(sink())) make_plain();
    shrink_program();
    if (!trials_.subject().is_outside() && shrink_actions()) shrink_program();
    shrink_values();
    return std::move(best_);
  }

 private:
  const Case& sample() const { return best_.sample; }
  UOp sink() const { return best_.sample.sink; }

  /// Throws InputError if the case is not one that may be run.
  void check(Case& candidate) const {
    check_program(candidate.sink);
    candidate.inputs = inputs_used_by(candidate.sink, candidate.inputs);
    evaluate(candidate.sink, candidate.inputs);
    if (trials_.subject().is_outside() && !is_portable(candidate.sink.sources(), candidate.inputs))
      fail("ONNX does not define it");
  }

  /// Keeps what `edit` makes, if that still fails.
  bool attempt(const std::function<Case()>& edit) {
    if (trials_left_ <= 0) return false;
    Case candidate;
    try {
      check(candidate = edit());
    } catch (const InputError&) {
      return false;
    }
    const auto parts = [](const Case& one) {
      return std::tie(one.sink, one.inputs, one.actions, one.random_actions);
    };
    if (parts(candidate) == parts(sample())) return false;
    const double timeout = trials_.subject().timeout;
    const std::optional<Fault> fault = trials_.run_safely(
        candidate, best_.fault.kind == FaultKind::Hang ? std::min(timeout, kSecondsPerTrial) : timeout);
    trials_left_ -= fault && fault->kind == FaultKind::Hang ? kTrialsPerHang : 1;
    if (!fault || fault->kind != best_.fault.kind) return false;
    best_ = {std::move(candidate), *fault};
    return true;
  }

  bool attempt_change(const std::function<void(Case&)>& change) {
    return attempt([&] {
      Case changed = sample();
      change(changed);
      return changed;
    });
  }

  /// Tries to do without later runs, calls, dims and states.
  void make_plain() {
    Inputs earlier = sample().inputs;
    const UOp program = sink();
    for (const std::vector<Inputs> runs = runs_of(program, earlier);
         const Inputs& later : std::span(runs).subspan(1)) {
      if (attempt([&] { return without_dims(sample()); })) break;
      earlier = with_next_states(program, later, evaluate(program, earlier));
      attempt_change([&](Case& one) { one.inputs = earlier; });
    }
    attempt([&] { return without_dims(sample()); });
    const auto fix_sizes = [](Case& one) { one.sink = at_computed_sizes(one.sink, one.inputs); };
    attempt_change(fix_sizes);
    const auto inlined = [](Case one) {
      one.sink = with_calls_inlined(one.sink);
      return one;
    };
    // A step computes all its results, so the fault may lie in one that inlining would drop.
    if (!attempt([&] { return inlined(sample()); }))
      attempt([&] { return inlined(with_unused_results(sample())); });
    attempt_change(fix_sizes);
    for (const UOp param : find_all(sink(), Op::Param)) {
      if (is_state(param)) attempt([&] { return without_state(sample(), param); });
    }
  }

  void shrink_program() {
    if (is_scheduled(sink())) {
      while (bypass_an_op(toposort(sink()))) {
      }
      return;
    }
    while (take_fewer_outputs() || cut_a_tensor() || bypass_an_op(nodes_outside_callees(sink().sources())) ||
           shrink_a_size() || attempt([&] { return without_dims(sample()); })) {
    }
  }

  /// The smallest part that fails by itself, or else all but one output.
  bool take_fewer_outputs() {
    const UOp program = sink();
    for (const UOp tensor : nodes_outside_callees(program.sources())) {
      if (tensor.sources().empty() || !tried_as_output_.insert(tensor).second) continue;
      Case alone = with_outputs(sample(), {tensor}, {"y"});
      if (op_count(alone.sink) < op_count(program) && attempt([&] { return alone; })) return true;
    }
    for (size_t dropped = 0; program.sources().size() > 1 && dropped < program.sources().size(); ++dropped) {
      UOps results(program.sources().begin(), program.sources().end());
      Names names = program.arg_as<Names>();
      results.erase(results.begin() + dropped);
      names.erase(names.begin() + dropped);
      Case fewer = with_outputs(sample(), results, names);
      if (fewer.sink.sources().size() == results.size() && attempt([&] { return fewer; })) return true;
    }
    return false;
  }

  bool cut_a_tensor() {
    const UOps tensors = nodes_outside_callees(sink().sources());
    return std::ranges::any_of(std::views::reverse(tensors), [&](UOp tensor) {
      if (is_state(tensor)) return attempt([&] { return without_state(sample(), tensor); });
      return tensor.op() != Op::Param && !tensor.is_const() &&
             attempt([&] { return with_cut(sample(), tensor); });
    });
  }

  /// Puts an operand in the place of its user.
  bool bypass_an_op(const UOps& nodes) {
    return std::ranges::any_of(std::views::reverse(nodes), [&](UOp node) {
      if (!is_tensor_op(node.op()) || node.dtype() == DType::Void) return false;
      UOps nearby(node.sources().begin(), node.sources().end());
      // A cast and its inverse, or a broadcast and a reduction, only go together.
      for (const UOp source : node.sources()) {
        if (is_tensor_op(source.op())) std::ranges::copy(source.sources(), std::back_inserter(nearby));
      }
      return std::ranges::any_of(nearby, [&](UOp source) {
        return type_of(source) == type_of(node) &&
               attempt([&] { return with_replaced(sample(), node, source); });
      });
    });
  }

  static int64_t elements_in(UOp program) {
    int64_t count = 0;
    for (const UOp node : toposort(program)) count += element_count(node.shape());
    return count;
  }

  bool shrink_a_size() {
    std::set<int64_t, std::greater<>> sizes;
    for (const UOp node : toposort(sink())) sizes.insert(node.shape().begin(), node.shape().end());
    bool has_shrunk = false;
    for (int64_t size : sizes) {
      const auto shrinks_to = [&](int64_t smaller) {
        const auto still_fails = [&](bool keeps_last) {
          return attempt([&] {
            Case resized = with_size_changed(sample(), size, smaller, keeps_last);
            return elements_in(resized.sink) < elements_in(sink()) ? resized : sample();
          });
        };
        return smaller >= 1 && smaller < size && (still_fails(false) || still_fails(true));
      };
      for (bool goes_on = true; goes_on; has_shrunk |= goes_on) {
        const std::set<int64_t> steps{1, 2, (size + 1) / 2, size - size / 4, size - 1};
        const auto taken = std::ranges::find_if(steps, shrinks_to);
        goes_on = taken != steps.end();
        if (goes_on) size = *taken;
      }
    }
    return has_shrunk;
  }

  /// A line of actions for each kernel.
  std::string actions_taken() const {
    const auto work = [&] {
      try {
        std::string lines;
        for (const ProgramSpec& program : get_programs(sink(), trials_.subject().options_for(sample())))
          lines += fmt::format("{}\n", fmt::join(program.actions, " "));
        return lines;
      } catch (const std::exception&) {
        return std::string();
      }
    };
    const Child::Reply reply = isolated(work, trials_.subject().timeout);
    return std::holds_alternative<std::string>(reply) ? std::get<std::string>(reply) : "";
  }

  bool take_actions(const std::string& script) {
    return attempt_change([&](Case& one) {
      one.actions = script;
      one.random_actions.reset();
    });
  }

  /// Gives whether the case now names its actions, so that a smaller program keeps them.
  bool shrink_actions() {
    if (take_actions("")) return true;
    std::istringstream lines(actions_taken());
    for (std::string line; std::getline(lines, line) && !(!line.empty() && take_actions(line));) {
    }
    if (!sample().actions) return false;
    std::vector<Action> kept = parse_actions(*sample().actions);
    for (size_t dropped = kept.size(); dropped-- > 0;) {
      std::vector<Action> fewer = kept;
      fewer.erase(fewer.begin() + dropped);
      if (take_actions(fmt::to_string(fmt::join(fewer, " ")))) kept = std::move(fewer);
    }
    return true;
  }

  /// Makes whole inputs, and then parts of them, all zeros or all ones.
  void shrink_values() {
    for (const UOp param : find_all(sink(), Op::Param)) {
      const std::string& name = param.arg_as<ParamArg>().name;
      const int64_t size = sample().inputs.at(name).size();
      const auto fill = [&](int64_t begin, int64_t end) {
        const Array& now = sample().inputs.at(name);
        const auto is_plain = [&](int64_t i) {
          return now.at(i).bits() == 0 || now.at(i) == Scalar::from_int(now.dtype(), 1);
        };
        if (std::ranges::all_of(std::views::iota(begin, end), is_plain)) return true;
        return std::ranges::any_of(std::array{0, 1}, [&](int value) {
          return attempt_change([&](Case& one) {
            Array& values = one.inputs.at(name) = one.inputs.at(name).clone();
            for (int64_t i = begin; i < end; ++i) values.set(i, Scalar::from_int(values.dtype(), value));
          });
        });
      };
      if (fill(0, size)) continue;
      const int64_t pieces = std::min(size, kMostPieces);
      for (int64_t piece = 0; pieces > 1 && piece < pieces; ++piece)
        fill(size * piece / pieces, size * (piece + 1) / pieces);
    }
  }

  FailingCase best_;
  const Trials& trials_;
  int trials_left_ = kMostTrials;
  std::set<UOp> tried_as_output_;
};

}  // namespace

FailingCase shrink(const FailingCase& failing, const Trials& trials) {
  FailingCase shrunk = Shrinker(failing, trials).run();
  // Its trials had less time than a case has, so what they took for a hang may only be slow.
  if (shrunk.fault.kind != FaultKind::Hang) return shrunk;
  const std::optional<Fault> fault = trials.run_safely(shrunk.sample, trials.subject().timeout);
  return fault && fault->kind == FaultKind::Hang ? FailingCase{std::move(shrunk.sample), *fault} : failing;
}

}  // namespace tenet::fuzz
