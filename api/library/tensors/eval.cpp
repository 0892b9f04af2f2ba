// Computing tensors outside a compiled function.

#include <fmt/ranges.h>

#include <algorithm>

#include "api/library/backends.h"
#include "api/library/recent.h"
#include "api/library/tensors/checks.h"
#include "api/library/tensors/trace.h"
#include "ir/core/symbolic.h"
#include "ir/text/text.h"

namespace tenet::api {
namespace {

/// The programs that ran last, so that a loop which does the same to new tensors compiles once. A thread
/// takes one out to run it.
Recent<std::string, Executable>& recent_programs() {
  // A GPU's driver may have gone by the time the process ends.
  static auto& programs = *new Recent<std::string, Executable>(32);
  return programs;
}

void compute(const Tensors& tensors, const Options& asked) {
  Graph graph;
  Inputs inputs;
  Lowering lowering(graph, [&](const LazyPointer& node, const LazyNode::Definition& definition) {
    const std::optional<Array> elements = definition.op == Op::Const ? std::nullopt : node->elements();
    if (!elements) return UOp();
    const UOp param = lowering.new_param(node->type());
    inputs.emplace(param.arg_as<ParamArg>().name, *elements);
    return param;
  });
  const UOp unchecked = graph.make(Op::Sink, lowering.lower(tensors), numbered_results(tensors.size()));
  const UOp sink = with_extra_results(unchecked, findings_of(lowering.checks()));
  const Options options = limited(asked, lowering.math());
  if (const std::vector<SizeVar> sizes = size_variables(sink); !sizes.empty())
    refuse("the size `{}` has a value only in a call of a compiled function", sizes[0].name);

  std::string key =
      fmt::format("{} {}\n{}",
                  std::tuple(options.backend, options.gpu, fmt::underlying(options.math), options.threads,
                             options.simulate, fmt::underlying(options.allreduce), options.cpu, options.arch,
                             options.disabled_rules, options.disabled_fusions, options.beam),
                  options.actions ? fmt::format("{:?}", *options.actions) : "", print_program(sink));
  // A cached executable would keep this process in its Cluster, or point into Rules that have been freed.
  const bool is_kept = !options.cluster && !options.rules;
  std::shared_ptr<Executable> executable = is_kept ? recent_programs().take(key) : nullptr;
  if (!executable) executable = compile_for(sink, options);
  const std::vector<Array>& results = executable->run(inputs);
  enforce_all(lowering.checks(), results);
  for (size_t i = 0; i < tensors.size(); ++i) Access::node(tensors[i])->keep(results[i].snapshot());
  if (is_kept) recent_programs().put(std::move(key), std::move(executable));
}

}  // namespace

void eval(const Tensors& tensors, const Options& options) {
  Tensors unknown = tensors;
  std::erase_if(unknown, [](const Tensor& x) { return Access::node(x)->elements().has_value(); });
  if (!unknown.empty()) for_caller([&] { compute(unknown, options); });
}

}  // namespace tenet::api
