#include "ir/eval/tensors.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "ir/core/calls.h"
#include "ir/core/computed_sizes.h"
#include "ir/core/control.h"
#include "ir/core/typing.h"
#include "ir/eval/columns.h"
#include "ir/named/inlining.h"
#include "ir/program/mismatch.h"
#include "ir/program/specialize.h"

namespace tenet::eval {
namespace {

/// A larger tensor that only reductions use is computed again for each of them.
constexpr int64_t kLargestSharedTerms = int64_t{1} << 24;

/// For each elementwise node that matters only to reductions, those. Such a node is computed as a Reduce
/// goes, since the products of a matmul would not fit in memory.
std::unordered_map<UOp, std::set<UOp>> find_deferred(std::span<const UOp> order, std::span<const UOp> roots) {
  std::unordered_map<UOp, std::set<UOp>> wanted_by;  // empty where the whole value is wanted
  for (const UOp root : roots) wanted_by[root];
  std::unordered_map<UOp, std::set<UOp>> deferred;
  for (const UOp node : std::views::reverse(order)) {
    std::set<UOp> reduces = std::move(wanted_by.at(node));
    const auto has_its_shape = [&](UOp reduce) { return reduce[0].shape() == node.shape(); };
    if (!has_flag(node.op(), Elementwise) || !std::ranges::all_of(reduces, has_its_shape) ||
        (reduces.size() > 1 && element_count(node.shape()) <= kLargestSharedTerms))
      reduces.clear();
    if (!reduces.empty()) deferred.emplace(node, reduces);
    if (node.op() == Op::Reduce) reduces = {node};
    for (const UOp source : node.sources()) {
      std::set<UOp>& known = wanted_by.try_emplace(source, reduces).first->second;
      if (reduces.empty()) known.clear();
      if (!known.empty()) known.insert(reduces.begin(), reduces.end());
    }
  }
  return deferred;
}

/// The evaluation of a program, or of one call of a function.
class Frame {
 public:
  /// `costly` keeps the results of reductions and calls, for a later frame over the same arguments.
  Frame(const Inputs& inputs, const Cancellation& cancellation, std::vector<Strided> arguments,
        TensorValues* costly = nullptr)
      : inputs_(inputs), cancellation_(cancellation), arguments_(std::move(arguments)), costly_(costly) {}

  std::vector<Strided> run(std::span<const UOp> roots) {
    if (costly_ != nullptr) values_ = *costly_;
    const UOps order =
        toposort(roots, [&](UOp node) { return node.op() != Op::Sink && !values_.contains(node); });
    if (std::ranges::count(order, Op::Measure, &UOp::op) != 0) return run_at_computed_sizes(roots);
    const auto deferred = find_deferred(order, roots);
    for (const UOp root : roots) ++uses_left_[root];
    for (const UOp node : order) {
      if (node.op() == Op::Param) input_of(node, inputs_);  // a bad input should not wait behind long work
      if (is_function_call(node)) results_of_call_[key_of_call(node)].push_back(node);
      const auto found = deferred.find(node);
      for (const UOp source : node.sources())
        uses_left_[source] += found == deferred.end() ? 1 : std::ssize(found->second);
    }

    std::unordered_map<UOp, UOps> waiting;
    for (const UOp node : order) {
      cancellation_.poll();
      if (const auto found = deferred.find(node); found != deferred.end()) {
        for (const UOp reduce : found->second) waiting[reduce].push_back(node);
        continue;
      }
      const UOps& members = waiting[node];
      if (is_function_call(node)) {
        call(node);
      } else {
        values_.emplace(node, value_of(node, members));
      }
      if (costly_ != nullptr && (is_function_call(node) || node.op() == Op::Reduce || node.op() == Op::Named))
        costly_->emplace(node, values_.at(node));
      for (const UOp member : members) release_sources(member);
      release_sources(node);
    }
    return values_of(roots);
  }

 private:
  /// Finds each size in turn, and then evaluates the roots with those numbers written in.
  std::vector<Strided> run_at_computed_sizes(std::span<const UOp> roots) const {
    Graph graph;  // the roots' own may be shared with other threads
    SizeValues sizes;
    TensorValues costly;
    const auto values_at_sizes = [&](std::span<const UOp> tensors) {
      UOps fixed;
      for (const UOp tensor : tensors) fixed.push_back(specialize(graph, tensor, sizes));
      return Frame(inputs_, cancellation_, arguments_, &costly).run(fixed);
    };
    for (const UOp measure : ComputedSizes(roots).needed_by(roots)) {
      const auto [name, least, greatest] = measured_variable(measure);
      const auto count = static_cast<int64_t>(values_at_sizes(measure.sources())[0].dense().at(0).as_int());
      sizes[name] = std::clamp(count, least, greatest);
    }
    return values_at_sizes(roots);
  }

  std::vector<Strided> called(std::span<const UOp> results, std::vector<Strided> arguments) const {
    return Frame(inputs_, cancellation_, std::move(arguments)).run(results);
  }

  static bool is_true(const Strided& condition) { return condition.dense().at(0).bits() != 0; }

  std::vector<Strided> values_of(std::span<const UOp> nodes) const {
    std::vector<Strided> values;
    for (const UOp node : nodes) values.push_back(values_.at(node));
    return values;
  }

  void release_sources(UOp node) {
    for (const UOp source : node.sources()) {
      if (--uses_left_[source] == 0) values_.erase(source);
    }
  }

  /// Runs the function once, for all of its results that are used. The recursion is as deep as calls nest.
  void call(UOp node) {
    const UOps wanted = std::exchange(results_of_call_.at(key_of_call(node)), {});
    if (wanted.empty()) return;
    if (is_loop_call(node)) {
      const std::vector<Strided> values = repeated(LoopCall(node));
      for (const UOp each : wanted) values_.emplace(each, values[result_position(each)]);
      return;
    }
    UOp function = node[0];
    std::span<const UOp> arguments = node.sources().subspan(1);
    if (node.op() == Op::Branch) {
      const BranchCall branch(node.sources());
      function = is_true(values_.at(branch.condition)) ? branch.if_true : branch.if_false;
      arguments = branch.arguments;
    }
    UOps results;
    for (const UOp each : wanted) results.push_back(function[result_position(each)]);
    const std::vector<Strided> values = called(results, values_of(arguments));
    for (size_t i = 0; i < wanted.size(); ++i) values_.emplace(wanted[i], values[i]);
  }

  std::vector<Strided> repeated(const LoopCall& loop) const {
    std::vector<Strided> carried = values_of(loop.carried);
    std::vector<Array> sequences;
    for (const UOp sequence : loop.sequences) sequences.push_back(values_.at(sequence).dense());
    std::vector<Array> collected;
    for (size_t i = carried.size(); i < loop.function.sources().size(); ++i)
      collected.emplace_back(loop.result_type(i).dtype, loop.result_type(i).shape);
    const int64_t steps = loop.steps().value_or(INT64_MAX).constant();
    for (int64_t row = 0; row < steps && (!loop.stops_early || is_true(carried[0])); ++row) {
      cancellation_.poll();
      std::vector<Strided> arguments = carried;
      for (const Array& sequence : sequences) arguments.push_back(Strided::of(sequence.row(row)));
      std::ranges::copy(values_of(loop.invariants), std::back_inserter(arguments));
      const std::vector<Strided> results = called(loop.function.sources(), arguments);
      for (size_t i = 0; i < carried.size(); ++i) carried[i] = Strided::of(results[i].dense());
      for (size_t i = 0; i < collected.size(); ++i)
        collected[i].set_row(row, results[carried.size() + i].dense());
    }
    std::ranges::transform(collected, std::back_inserter(carried), Strided::of);
    return carried;
  }

  Strided value_of(UOp node, std::span<const UOp> deferred) const {
    if (in_space(node, Space::Argument)) return argument(node);
    if (node.sources().empty()) return Strided::of(leaf_value(node));
    if (has_flag(node.op(), Elementwise)) return map_elements(node, values_);
    if (has_flag(node.op(), Annotation)) return values_.at(node[0]);
    if (node.op() == Op::Named) {
      Graph graph;  // the node's own may be shared with other threads
      const UOp body = named_body(graph, node.arg_as<NamedArg>(), node.sources());
      return called({&body, 1}, values_of(node.sources()))[0];
    }
    if (node.op() == Op::Reduce) return Strided::of(reduce_elements(node, deferred, values_, cancellation_));
    return move(node, values_of(node.sources()));
  }

  Strided argument(UOp parameter) const {
    const size_t id = parameter.arg_as<BufferArg>().id;
    if (id >= arguments_.size() ||
        type_of(parameter) != TensorType{arguments_[id].storage.dtype(), arguments_[id].layout.shape})
      fail("a function was given no {} as its argument {}", type_of(parameter), id);
    return arguments_[id];
  }

  Array leaf_value(UOp node) const {
    if (node.op() == Op::Param) return input_of(node, inputs_);
    if (node.op() == Op::Data) return node.arg_as<Array>().in_memory();
    if (node.op() != Op::Const && node.op() != Op::Iota) fail("`{}` is not a tensor op", node.op());
    Array result(node.dtype(), node.shape());
    for (int64_t i = 0; i < result.size(); ++i) {
      result.set(i, node.is_const() ? node.value() : Scalar::from_int(node.dtype(), i));
    }
    return result;
  }

  const Inputs& inputs_;
  const Cancellation& cancellation_;
  std::vector<Strided> arguments_;
  TensorValues* costly_;
  TensorValues values_;
  std::unordered_map<UOp, int64_t> uses_left_;
  std::map<CallKey, UOps> results_of_call_;  ///< until the call is made
};

}  // namespace

std::vector<Array> evaluate_tensors(std::span<const UOp> roots, const Inputs& inputs,
                                    const Cancellation& cancellation) {
  std::vector<Array> results;
  for (const Strided& value : Frame(inputs, cancellation, {}).run(roots)) results.push_back(value.dense());
  return results;
}

Array input_of(UOp param, const Inputs& inputs, const SizeValues& sizes) {
  const std::string& name = param.arg_as<ParamArg>().name;
  const TensorType type{param.dtype(), shape_at(param.sizes(), sizes)};
  const auto found = inputs.find(name);
  if (found == inputs.end() && is_state(param)) return {type.dtype, type.shape};
  if (found == inputs.end()) fail("the input `{}`, of type {}, is missing", name, type);
  if (type_of(found->second) != type) fail_mismatched_input(name, type, type_of(found->second));
  return found->second;
}

}  // namespace tenet::eval
