#include "ir/core/calls.h"

#include "ir/core/traverse.h"
#include "ir/named/inlining.h"

namespace tenet {

UOps nodes_outside_callees(std::span<const UOp> roots) {
  return toposort(roots, [](UOp node) { return node.op() != Op::Sink; });
}

// A function's own calls are inlined before it is, so no argument meets another function's body.
UOp with_functions_inlined(UOp sink) {
  return transform(sink, [](UOp node, std::span<const UOp> sources) {
    if (node.op() != Op::Call) return node.with_sources(sources);
    const UOp body = sources[0][node.arg_as<int64_t>()];
    NodeMap arguments;
    for (const UOp leaf : find_all(body, Op::Buffer))
      arguments[leaf] = sources[1 + leaf.arg_as<BufferArg>().id];
    return arguments.empty() ? body : substitute(body, arguments);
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
