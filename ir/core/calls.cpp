#include "ir/core/calls.h"

#include <algorithm>

#include "ir/core/scan.h"
#include "ir/core/traverse.h"
#include "ir/named/inlining.h"
#include "ir/ops/loops.h"

namespace tenet {

UOps nodes_outside_callees(std::span<const UOp> roots) {
  return toposort(roots, [](UOp node) { return node.op() != Op::Sink; });
}

bool is_function_call(UOp node) {
  return node.op() == Op::Scan || (node.op() == Op::Call && std::holds_alternative<int64_t>(node.arg()));
}

size_t result_position(UOp call) {
  return call.op() == Op::Scan ? call.arg_as<Ints>()[0] : call.arg_as<int64_t>();
}

std::vector<TensorType> argument_types(UOp call) {
  std::vector<TensorType> types;
  for (const UOp operand : call.sources().subspan(1)) types.push_back(type_of(operand));
  if (call.op() != Op::Scan) return types;
  const Scan scan(call);
  std::ranges::transform(scan.sequences, types.begin() + std::ssize(scan.carried), row_type);
  return types;
}

CallKey key_of_call(UOp call) {
  CallKey key{{call.sources().begin(), call.sources().end()}, {}};
  if (call.op() == Op::Scan) key.second.assign(call.arg_as<Ints>().begin() + 1, call.arg_as<Ints>().end());
  return key;
}

UOps applied(UOp function, std::span<const UOp> arguments) {
  const UOp whole = transform(
      function,
      [&](UOp node, std::span<const UOp> sources) {
        return node.op() == Op::Buffer ? arguments[node.arg_as<BufferArg>().id] : node.with_sources(sources);
      },
      [&](UOp node) { return node == function || node.op() != Op::Sink; });
  return {whole.sources().begin(), whole.sources().end()};
}

UOp with_only_loops_left(UOp sink) {
  return transform(sink, [](UOp node, std::span<const UOp> sources) {
    if (node.op() != Op::Call) return node.with_sources(sources);
    return applied(sources[0], sources.subspan(1))[result_position(node)];
  });
}

UOp with_functions_inlined(UOp sink) {
  return transform(with_only_loops_left(sink), [](UOp node, std::span<const UOp> sources) {
    return node.op() == Op::Scan ? ops::unrolled(node.with_sources(sources)) : node.with_sources(sources);
  });
}

UOp with_calls_inlined(UOp sink) {
  return transform(with_functions_inlined(sink), [](UOp node, std::span<const UOp> sources) {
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
