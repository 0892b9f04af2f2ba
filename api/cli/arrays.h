#pragma once

// How commands name the files of arrays, and show their values.

#include "ir/arg.h"

namespace tenet::cli {

/// One .npy file for each name. They stay inside their folder, and are distinct even where case is ignored.
Names file_names(const Names& arrays);

/// As in "[1, 2, ...]".
std::string first_values(const Array& array);

}  // namespace tenet::cli
