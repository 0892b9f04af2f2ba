#pragma once

#include "rules/language/type_ranges.h"

namespace tenet {

/// What a `.rules` file offers to others.
struct Prelude {
  RuleContext context;             ///< as it is at the end of the file
  std::vector<TypeWords> types;    ///< of its last table
  std::vector<std::string> names;  ///< that `read_preludes` was given
};

/// Reads each in turn, as `use` does. A name is that of a shipped prelude, or else a path. A later file may
/// call and hide the functions of an earlier one. Throws InputError.
Prelude read_preludes(std::span<const std::string> names);

/// The files that a `.rules` file brings in with `use`, directly or not. Throws InputError.
std::vector<std::string> used_files(const std::string& path);

}  // namespace tenet
