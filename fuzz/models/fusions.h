#pragma once

// The groups of nodes that optimisers fuse, and their near misses.

#include "fuzz/models/model_draft.h"

namespace tenet::fuzz {

/// Adds as much as it can of the pattern of one of Tenet's own graph rules.
void add_rule_pattern(ModelDraft& draft);

/// The same for a chain of operators that runtimes fuse.
void add_fused_chain(ModelDraft& draft);

/// Adds an operator and then the same again, or one like it, which is what most peephole rules merge.
void add_repeated_operator(ModelDraft& draft, const std::string& type);

}  // namespace tenet::fuzz
