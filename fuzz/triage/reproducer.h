#pragma once

// A case as a .tenet file. Its inputs have their values as defaults, and comments say how it was compiled.

#include "fuzz/campaign/subject.h"
#include "support/source.h"

namespace tenet::fuzz {

/// `remarks` head the file, as comments.
std::string write_reproducer(const Case& sample, const Subject& subject, std::vector<std::string> remarks);

/// Reads any .tenet program, and sets in `subject` what its comments say. An input with no default gets
/// random values, of which the integers are small, as they are often positions. Throws InputError.
Case read_reproducer(Graph& graph, SourceFile file, Subject& subject);

}  // namespace tenet::fuzz
