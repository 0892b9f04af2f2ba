#include "verify/validate/tensors/renaming.h"

#include "ir/core/build.h"
#include "ir/core/typing.h"
#include "verify/validate/tensors/elements.h"

namespace tenet {

UOp Renaming::buffer_for(UOp memory) {
  const auto [entry, is_new] = copies_.try_emplace(memory);
  if (!is_new) return entry->second;
  const auto& [dtype, shape, sizes] = type_of(memory);
  entry->second =
      graph_.make(Op::Buffer, {}, BufferArg{Space::Argument, std::ssize(memories_), dtype, shape, sizes});
  memories_.push_back(memory);
  return entry->second;
}

UOp Renaming::load_from(UOp memory, const UOps& indices) {
  return load(element(buffer_for(memory), indices));
}

UOp Renaming::copy(UOp node) {
  const auto is_new = [&](UOp reached) {
    if (is_buffer(reached)) buffer_for(reached);
    return !copies_.contains(reached);
  };
  UOps sources;
  for (const UOp part : toposort(node, is_new)) {
    sources.clear();
    for (const UOp source : part.sources()) sources.push_back(copies_.at(source));
    copies_.emplace(part, part.op() == Op::Range
                              ? graph_.make(Op::Range, {}, RangeArg{ranges_++, part.extent()})
                          : part.op() == Op::Var ? index_variable(graph_, part)
                                                 : graph_.make(part.op(), sources, part.arg()));
  }
  return copies_.at(node);
}

}  // namespace tenet
