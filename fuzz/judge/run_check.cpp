#include "fuzz/judge/run_check.h"

#include <algorithm>

#include "backends/driver/control_flow.h"
#include "fuzz/generate/values.h"
#include "fuzz/judge/judge.h"
#include "fuzz/judge/probes.h"
#include "ir/analysis/spec.h"
#include "ir/core/build.h"
#include "ir/core/calls.h"
#include "ir/core/control.h"
#include "ir/core/traverse.h"
#include "ir/eval/compare.h"
#include "ir/eval/evaluator.h"
#include "ir/program/specialize.h"
#include "passes/devices/place.h"

#include "support/suggest.h"

namespace tenet::fuzz {
namespace {

/// What was found of some elements.
struct Assessment {
  std::optional<std::string> mismatch;
  int64_t unjudged = 0;
};

/// One for each output that lacks the evaluator's bits, by its position.
using Assessments = std::map<size_t, Assessment>;

/// The compiled probes of a program, which a loop's step needs many times.
using ProbeCache = std::unordered_map<UOp, std::unique_ptr<Executable>>;

UOp program_of(UOp tensor, const std::string& name) {
  return tensor.graph().make(Op::Sink, {tensor}, Names{name});
}

class RunChecker {
 public:
  RunChecker(UOp sink, Inputs inputs, std::span<const Array> results, CompileOptions options,
             CheckProgress progress, ProbeCache& probes)
      : sink_(is_scheduled(sink) ? sink : with_calls_inlined(sink)),
        inputs_(std::move(inputs)),
        results_(results),
        options_(std::move(options)),
        probes_(probes),
        progress_(std::move(progress)) {
    // A part of the program may lack the inputs whose shapes give the sizes.
    for (const auto& [name, value] : bind_sizes(sink, inputs_)) inputs_.emplace(name, size_entry(value));
    options_.observers.clear();
  }

  std::vector<OutputCheck> run() {
    begin("evaluating the model", std::ssize(nodes_outside_callees(sink_.sources())));
    expected_ = evaluate(sink_, inputs_, {.cancellation = {[&] { advance(); }}});
    std::vector<OutputCheck> checks;
    for (size_t i = 0; i < results_.size(); ++i) {
      checks.push_back({results_[i] == expected_[i], compare(results_[i], expected_[i], 0).error});
      if (!checks.back().has_evaluators_bits) differing_.push_back(i);
    }
    if (differing_.empty()) return checks;
    for (auto& [output, found] : judged_outputs()) {
      checks[output].mismatch = std::move(found.mismatch);
      checks[output].unjudged = found.unjudged;
    }
    return checks;
  }

 private:
  void begin(std::string_view step, int64_t total) {
    step_ = step;
    done_ = 0;
    total_ = total;
    tell();
  }
  void advance() {
    done_ = std::min(done_ + 1, total_);
    tell();
  }
  void tell() const {
    if (progress_) progress_(step_, done_, total_);
  }

  Assessments judged_outputs() {
    if (options_.math == MathMode::Exact || is_scheduled(sink_)) return by_whole_program();
    std::optional<Assessments> found;
    if (!devices::uses_devices(sink_)) found = by_parts(probe_of_kernels(sink_, options_));
    const auto is_open = [](const auto& entry) {
      return !entry.second.mismatch && entry.second.unjudged > 0;
    };
    if (found && (options_.math != MathMode::Default || std::ranges::none_of(*found, is_open))) return *found;

    // With every sum known, default math leaves nothing else open, even inside a kernel.
    const std::optional<Assessments> finer = by_parts(probe_of_reductions(sink_));
    if (!found) return finer ? *finer : by_whole_program();
    for (auto& entry : *found) {
      if (finer && is_open(entry)) entry.second = finer->at(entry.first);
    }
    return *found;
  }

  Assessments by_whole_program() {
    begin("checking the outputs", std::ssize(differing_));
    Assessments found;
    for (const size_t i : differing_) {
      const Array& result = results_[i];
      const UOp program = program_of(sink_[i], shown_name(sink_.arg_as<Names>()[i]));
      Assessment& made = found[i];
      if (options_.math == MathMode::Exact) {
        // The evaluator need not run again.
        const UOp known = sink_.graph().make(Op::Data, {}, expected_[i]);
        made = judged(program.with_sources({&known, 1}), {}, result);
      } else {
        made = judged(program, inputs_, result);
      }
      // After many layers a bound can be wide enough to hold anything, so it is not enough for a pass.
      if (!made.mismatch && compare(result, expected_[i], tolerance_for(result.dtype())).mismatch)
        made.unjudged = result.size();
      advance();
    }
    return found;
  }

  Assessment judged(UOp program, Inputs inputs, const Array& actual) const {
    Judge judge(program, std::move(inputs), standard_of(options_.math, options_.extra_rules), cancellation_);
    std::optional<std::string> objection = judge.objection(0, actual);
    return {std::move(objection), judge.take_counts().unjudged};
  }

  /// Nothing unless the probe's outputs have the bits of the run's, since its values then say nothing of
  /// them.
  std::optional<Assessments> by_parts(const Probe& probe) {
    begin("running the kernels again", 1);
    std::unique_ptr<Executable>& executable = probes_[probe.sink];
    if (!executable) executable = compile(probe.sink, options_);
    const std::vector<Array>& values = executable->run(inputs_);
    if (!std::ranges::all_of(differing_, [&](size_t i) { return values[i] == results_[i]; }))
      return std::nullopt;
    Inputs inputs = inputs_;
    UOps held;
    for (size_t i = 0; i < values.size(); ++i) {
      std::string name = fmt::format("result {}", i);
      while (!inputs.emplace(name, values[i]).second) name += '_';
      held.push_back(make_param(sink_.graph(), name, type_of(probe.sink[i])));
    }

    UOps outputs;
    for (const size_t i : differing_) outputs.push_back(sink_[i]);
    const auto tapped_behind = [&](std::span<const UOp> roots) {
      UOps tensors = toposort(roots);
      std::erase_if(tensors, [&](UOp tensor) { return !probe.taps.contains(tensor); });
      return tensors;
    };
    const UOps tensors = tapped_behind(outputs);
    begin("checking the kernels", std::ssize(tensors));
    std::unordered_map<UOp, Assessment> of_tensor;
    for (const UOp tensor : tensors) {
      const Tap& tap = probe.taps.at(tensor);
      const std::string name =
          tap.result < results_.size()
              ? shown_name(sink_.arg_as<Names>()[tap.result])
              : fmt::format("the intermediate `{}` of type {} at ", tensor.op(), type_of(tensor));
      const Array actual = evaluate_tensor(tapped_tensor(tensor, tap, held[tap.result]), inputs);
      of_tensor[tensor] = judged_part(program_of(tensor, name), tap.result, actual, probe, held, inputs);
      advance();
    }

    Assessments found;
    for (const size_t i : differing_) {
      std::vector<Assessment> parts;
      for (const UOp tensor : tapped_behind(sink_.sources().subspan(i, 1)))
        parts.push_back(of_tensor.at(tensor));
      const auto tap = probe.taps.find(sink_[i]);
      if (tap == probe.taps.end() || tap->second.result != i || tap->second.axes != all_axes(sink_[i])) {
        const UOp program = program_of(sink_[i], shown_name(sink_.arg_as<Names>()[i]));
        parts.push_back(judged_part(program, i, results_[i], probe, held, inputs));
      }
      Assessment& whole = found[i];
      for (const Assessment& part : parts) {
        if (!whole.mismatch) whole.mismatch = part.mismatch;
        whole.unjudged += part.unjudged;
      }
    }
    return found;
  }

  /// Holds the probe's `result` against the program's one tensor, which is cut wherever an earlier result
  /// stands for a part of it. A result that its kernel did not depend on is no cut: a rule went around it.
  Assessment judged_part(UOp program, size_t result, const Array& actual, const Probe& probe,
                         const UOps& held, const Inputs& all_inputs) const {
    const std::vector<bool> is_behind = probe.results_behind(result);
    const auto is_cut = [&](UOp node) {
      const auto tap = probe.taps.find(node);
      return node != program[0] && tap != probe.taps.end() && is_behind[tap->second.result];
    };
    const auto rebuilt = [&](UOp node, std::span<const UOp> sources) {
      UOps parts(sources.begin(), sources.end());
      for (size_t i = 0; i < parts.size(); ++i) {
        if (!is_cut(node[i])) continue;
        const Tap& tap = probe.taps.at(node[i]);
        parts[i] = tapped_tensor(node[i], tap, held[tap.result]);
      }
      return node.with_sources(parts);
    };
    const UOp part = transform(program, rebuilt, std::not_fn(is_cut));
    return judged(part, inputs_used_by(part, all_inputs), actual);
  }

  UOp sink_;
  Inputs inputs_;
  std::span<const Array> results_;
  CompileOptions options_;
  ProbeCache& probes_;
  std::vector<Array> expected_;
  std::vector<size_t> differing_;  ///< the outputs that lack the evaluator's bits

  CheckProgress progress_;
  Cancellation cancellation_{[this] { tell(); }};
  std::string_view step_;
  int64_t done_ = 0;
  int64_t total_ = 0;
};

/// Checks each run of one piece of a program with control flow, on the values that the piece was really
/// given.
class CheckedPiece final : public Executable {
 public:
  CheckedPiece(UOp sink, const CompileOptions& options, const CheckProgress& progress, Assessment& found)
      : sink_(sink), options_(options), progress_(progress), found_(found) {
    const auto checked = [&](UOp inner, const CompileOptions& own) {
      return std::make_unique<CheckedPiece>(inner, own, progress, found);
    };
    piece_ = is_split_ ? load_in_pieces(sink, options, checked) : compile(sink, options);
  }

  const std::vector<Array>& run(const Inputs& inputs) override {
    const std::vector<Array>& results = piece_->run(inputs);
    if (is_split_) return results;
    for (OutputCheck& check : RunChecker(sink_, inputs, results, options_, progress_, probes_).run()) {
      if (!found_.mismatch) found_.mismatch = std::move(check.mismatch);
      found_.unjudged += check.unjudged;
    }
    return results;
  }

 private:
  UOp sink_;
  bool is_split_ = has_control_flow(sink_);
  CompileOptions options_;
  const CheckProgress& progress_;
  Assessment& found_;
  std::unique_ptr<Executable> piece_;
  ProbeCache probes_;
};

std::vector<OutputCheck> check_pieces(UOp sink, const Inputs& inputs, std::span<const Array> results,
                                      CompileOptions options, const CheckProgress& progress) {
  const auto tell = [&] {
    if (progress) progress("evaluating the model", 0, 1);
  };
  const std::vector<Array> expected = evaluate(sink, inputs, {.cancellation = {tell}});
  options.observers.clear();
  Assessment of_pieces;
  std::optional<CheckedPiece> whole;
  std::vector<Array> again;
  std::vector<OutputCheck> checks;
  for (size_t i = 0; i < results.size(); ++i) {
    OutputCheck& check =
        checks.emplace_back(results[i] == expected[i], compare(results[i], expected[i], 0).error);
    if (check.has_evaluators_bits) continue;
    if (options.math == MathMode::Exact) {
      const UOp known = sink.graph().make(Op::Data, {}, expected[i]);
      const UOp program = program_of(known, shown_name(sink.arg_as<Names>()[i]));
      check.mismatch = Judge(program, {}, Standard::Exact).objection(0, results[i]);
      continue;
    }
    if (!whole) again = whole.emplace(sink, options, progress, of_pieces).run(inputs);
    check.mismatch = of_pieces.mismatch;
    check.unjudged = of_pieces.unjudged;
    // The pieces say nothing of another run, nor of how the program was cut into them.
    if (again[i] != results[i] ||
        compare(results[i], expected[i], tolerance_for(results[i].dtype())).mismatch)
      check.unjudged = results[i].size();
  }
  return checks;
}

}  // namespace

std::vector<OutputCheck> check_run(UOp sink, const Inputs& inputs, std::span<const Array> results,
                                   const CompileOptions& options, const CheckProgress& progress) {
  if (has_control_flow(sink) && !devices::uses_devices(sink))
    return check_pieces(sink, inputs, results, options, progress);
  ProbeCache probes;
  return RunChecker(sink, inputs, results, options, progress, probes).run();
}

}  // namespace tenet::fuzz
