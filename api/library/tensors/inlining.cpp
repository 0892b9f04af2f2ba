#include "api/library/tensors/inlining.h"

#include <tenet/ops.h>

#include <algorithm>

#include "api/library/tensors/promotion.h"
#include "api/library/tensors/trace.h"
#include "ir/core/calls.h"
#include "ir/core/computed_sizes.h"
#include "ir/core/traverse.h"
#include "ir/program/random_key.h"

namespace tenet::api {
namespace {

Tensor key_for_each_call() {
  const State key(tensor_of(new_random_key()));
  Tensor current = key.get();
  // A step of Knuth's linear congruential generator, whose period is 2^64.
  key.set(current * uint64_t{6364136223846793005} + uint64_t{1442695040888963407});
  return current;
}

Tensor argument_for(UOp param, const NamedTensors& arguments) {
  const std::string& name = param.arg_as<ParamArg>().name;
  const auto given = arguments.find(name);
  if (given == arguments.end()) {
    if (name == kRandomKey) return key_for_each_call();
    fail("the input `{}`, of type {}, is missing", name, type_of(param));
  }
  if (const TensorType& type = Access::node(given->second)->type(); type != type_of(param))
    fail("the input `{}` must be {}, not {}", name, type_of(param), type);
  return converted(given->second, given->second.dtype());
}

}  // namespace

bool any_traced(const NamedTensors& tensors) {
  return std::ranges::any_of(tensors,
                             [](const auto& entry) { return Access::node(entry.second)->is_traced(); });
}

NamedTensors inlined(UOp sink, std::span<const DataCheck> checks, const NamedTensors& arguments,
                     const Options& options) {
  const MathLimit limit(promise_of(options));
  const UOp whole =
      with_named_ops_inlined(with_only_control_left(with_extra_results(sink, findings_of(checks))));
  if (!ComputedSizes(whole.sources()).empty())
    fail("a program that computes a size cannot be called within a transform");
  Lowering lowering(sink.graph(), nullptr);
  for (const UOp param : find_all(whole, Op::Param)) lowering.replace(param, argument_for(param, arguments));
  const Tensors results = lowering.lift(whole.sources(), checks);
  NamedTensors outputs;
  for (size_t i = 0; i < results.size(); ++i) outputs.emplace(sink.arg_as<Names>()[i], results[i]);
  return outputs;
}

}  // namespace tenet::api
