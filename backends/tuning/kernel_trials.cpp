#include "backends/tuning/kernel_trials.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "ir/core/build.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/eval/compare.h"
#include "ir/program/specialize.h"
#include "passes/kernel.h"

namespace tenet {
namespace {

constexpr double kSecondsPerTrial = 0.02;
constexpr int kFewestRuns = 3;
constexpr int kMostRuns = 30;

/// Whole numbers from -2 to 5, so that most sums are exact in any order, and positions are mostly in range.
Array made_up(DType type, const Shape& shape, size_t seed) {
  Array array(type, shape);
  for (int64_t i = 0; i < array.size(); ++i) {
    const Wide value = static_cast<Wide>(hash_combine(hash_combine(seed, i), 1) % 8) - 2;
    array.set(i, type == DType::Bool ? Scalar::from_bool(value > 0) : Scalar::from_int(type, value));
  }
  return array;
}

bool may_round_differently(UOp kernel, Licences licences) {
  return licences.has(Licence::Reassoc) || std::ranges::any_of(find_all(kernel, Op::Fold), [&](UOp fold) {
           return may_reorder(fold, licences) &&
                  !is_associative(combiner(fold.arg_as<ReduceKind>()), fold.dtype());
         });
}

}  // namespace

KernelTrials::KernelTrials(UOp kernel, const std::vector<bool>& constant, CompileOptions options)
    : options_(std::move(options)) {
  options_.beam = 0;
  options_.observers.clear();
  options_.cache_directory.clear();
  Graph& graph = kernel.graph();
  SizeValues sizes;
  for (const SizeVar& variable : size_variables(kernel))
    inputs_[variable.name] = size_entry(sizes[variable.name] = variable.greatest);

  // Rules may have left some arguments unused.
  UOps arguments(constant.size(), graph.make(Op::Data, {}, Array(DType::U8, {1})));
  const std::string result = "argument 0";
  for (const UOp buffer : find_all(kernel, Op::Buffer)) {
    if (!in_space(buffer, Space::Argument)) continue;
    const auto& [space, id, dtype, shape, symbolic] = buffer.arg_as<BufferArg>();
    if (id == 0 && buffer.is_symbolic()) {
      arguments[0] = FreshIds(graph).buffer(Space::Global, type_of(buffer));
    } else if (id > 0 && constant[id] && !buffer.is_symbolic()) {
      arguments[id] = graph.make(Op::Data, {}, made_up(dtype, shape, id));
    } else {
      const std::string name = fmt::format("argument {}", id);
      arguments[id] = graph.make(Op::Param, {}, ParamArg{name, dtype, shape, symbolic, id == 0});
      inputs_[name] = made_up(dtype, shape_at(buffer.sizes(), sizes), id);
    }
  }
  const UOp call = graph.make(Op::Call, concatenated(UOps{kernel}, arguments));
  program_ = graph.make(Op::Sink, {graph.make(Op::After, {arguments[0], call})}, Names{result});
  if (may_round_differently(kernel, granted_by(options_.math)))
    tolerance_ = std::max(tolerance_for(arguments[0].dtype()), tolerance_for(DType::F32));

  const Target target = target_of(options_);
  if (target.has_groups()) return;
  const Shape rows{2 * target.cores * target.l2_bytes / 4096, 1024};
  const UOp sums = graph.make(Op::Reduce, {graph.make(Op::Param, {}, ParamArg{"x", DType::I32, rows})},
                              ReduceArg{ReduceKind::Sum, {1}});
  sweep_ = compile(graph.make(Op::Sink, {sums}, Names{"y"}), {.threads = target.cores});
  swept_["x"] = made_up(DType::I32, rows, 0);
}

std::unique_ptr<Executable> KernelTrials::compiled(const std::vector<Action>& actions) const {
  CompileOptions options = options_;
  options.actions = fmt::to_string(fmt::join(actions, " "));
  return compile(program_, options);
}

double KernelTrials::seconds(const std::vector<Action>& actions) {
  const std::unique_ptr<Executable> executable = compiled(actions);
  double least = HUGE_VAL;
  double spent = 0;
  for (int runs = 0; runs < kFewestRuns || (runs < kMostRuns && spent < kSecondsPerTrial); ++runs) {
    if (sweep_) sweep_->run(swept_);
    double taken = 0;
    for (const KernelTime& call : executable->profile(inputs_)) taken += call.seconds;
    least = std::min(least, taken);
    spent += taken;
  }
  return least;
}

bool KernelTrials::is_right(const std::vector<Action>& actions) {
  if (!expected_) expected_ = compiled({})->run(inputs_)[0];
  const Array actual = compiled(actions)->run(inputs_)[0];
  if (actual == *expected_) return true;
  if (tolerance_ == 0)
    fail<InternalError>("these actions change a kernel's result: {}", fmt::join(actions, " "));
  return !compare(actual, *expected_, tolerance_).mismatch;
}

}  // namespace tenet
