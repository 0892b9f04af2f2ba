#pragma once

// `.rules` and `.tenet` files as editors save them.

#include "support/source.h"

namespace tenet {

/// These read UTF-8, or UTF-16 in either byte order, and give UTF-8. They throw InputError, naming the path,
/// if the file cannot be read, is not text, or is over the limit for its kind.
SourceFile read_rules_file(const std::string& path);
SourceFile read_program_file(const std::string& path);

}  // namespace tenet
