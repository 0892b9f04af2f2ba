#include "ir/core/calls.h"

#include <algorithm>

#include "ir/core/build.h"
#include "ir/core/computed_sizes.h"
#include "ir/core/control.h"
#include "ir/core/traverse.h"
#include "ir/named/inlining.h"
#include "ir/ops/control.h"
#include "ir/program/specialize.h"

namespace tenet {
namespace {

UOp with_arguments(UOp function, std::span<const UOp> arguments) {
  return transform(
      function,
      [&](UOp node, std::span<const UOp> sources) {
        return node.op() == Op::Buffer ? arguments[node.arg_as<BufferArg>().id] : node.with_sources(sources);
      },
      [&](UOp node) { return node == function || node.op() != Op::Sink; });
}

}  // namespace

UOps nodes_outside_callees(std::span<const UOp> roots) {
  return toposort(roots, [](UOp node) { return node.op() != Op::Sink; });
}

bool is_function_call(UOp node) {
  return is_loop_call(node) || node.op() == Op::Branch ||
         (node.op() == Op::Call && std::holds_alternative<int64_t>(node.arg()));
}

std::span<const UOp> callees_of(UOp node) {
  return node.sources().first(node.op() == Op::Branch                       ? 2
                              : is_loop_call(node) || node.op() == Op::Call ? 1
                                                                            : 0);
}

std::vector<TensorType> argument_types(UOp call) {
  std::vector<TensorType> types;
  for (const UOp operand :
       call.op() == Op::Branch ? BranchCall(call.sources()).arguments : call.sources().subspan(1))
    types.push_back(type_of(operand));
  if (!is_loop_call(call)) return types;
  const LoopCall loop(call);
  std::ranges::transform(loop.sequences, types.begin() + std::ssize(loop.carried), row_type);
  return types;
}

size_t result_position(UOp call) {
  return is_loop_call(call) ? call.arg_as<Ints>()[0] : call.arg_as<int64_t>();
}

UOps all_results(UOp call) {
  UOps results;
  for (Arg arg = call.arg(); results.size() < call[0].sources().size();) {
    (is_loop_call(call) ? std::get<Ints>(arg)[0] : std::get<int64_t>(arg)) = std::ssize(results);
    results.push_back(call.graph().make(call.op(), call.sources(), arg));
  }
  return results;
}

CallKey key_of_call(UOp call) {
  CallKey key{{call.sources().begin(), call.sources().end()}, {}};
  if (is_loop_call(call)) (key.second = call.arg_as<Ints>())[0] = static_cast<int64_t>(call.op());
  return key;
}

UOps applied(UOp function, std::span<const UOp> arguments) {
  UOp whole = with_arguments(function, arguments);
  if (const ComputedSizes own(function.sources()); !own.empty()) {
    const auto renamed = [&](SizeVar variable) -> std::optional<Size> {
      if (!own.defines(variable)) return std::nullopt;
      variable.name += fmt::format(" #{}", whole.id());
      return Size(variable);
    };
    whole = with_arguments(replace_sizes(function.graph(), function, renamed), arguments);
  }
  return {whole.sources().begin(), whole.sources().end()};
}

UOp with_only_control_left(UOp sink) {
  return transform(sink, [](UOp node, std::span<const UOp> sources) {
    if (node.op() != Op::Call) return node.with_sources(sources);
    return applied(sources[0], sources.subspan(1))[result_position(node)];
  });
}

UOp with_functions_inlined(UOp sink, const std::function<bool(UOp)>& chosen) {
  std::map<CallKey, UOps> results;
  return transform(with_only_control_left(sink), [&](UOp original, std::span<const UOp> sources) {
    const UOp node = original.with_sources(sources);
    if (!is_function_call(node) || (chosen && !chosen(node))) return node;
    const auto [entry, is_new] = results.try_emplace(key_of_call(node));
    if (is_new) entry->second = ops::written_out(node);
    return entry->second[result_position(node)];
  });
}

UOp with_calls_inlined(UOp sink) { return with_named_ops_inlined(with_functions_inlined(sink)); }

UOp with_named_ops_inlined(UOp root) {
  return transform(root, [](UOp node, std::span<const UOp> sources) {
    return node.op() == Op::Named ? inline_named(node.arg_as<NamedArg>(), sources)
                                  : node.with_sources(sources);
  });
}

UOp without_annotations(UOp root) {
  return transform(root, [](UOp node, std::span<const UOp> sources) {
    return has_flag(node.op(), Annotation) ? sources[0] : node.with_sources(sources);
  });
}

}  // namespace tenet
