#pragma once

#include "passes/context.h"
#include "passes/schedule/nests.h"

namespace tenet {

NodeSet choose_buffers(UOp sink, PassContext& context);
Nests apply_ranges(UOp sink, const NodeSet& buffered, FreshIds& ids, PassContext& context);
Relocations choose_layouts(Nests& program, FreshIds& ids, PassContext& context);
void fuse_rows(Nests& program, FreshIds& ids, PassContext& context);

}  // namespace tenet
