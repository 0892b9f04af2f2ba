#pragma once

// How commands name the files of arrays, write them, and show their types.

#include "api/cli/status.h"
#include "support/file_batch.h"

namespace tenet::cli {

/// One .npy file for each name. They stay inside their folder, and are distinct even where case is ignored.
std::vector<std::string> file_names(const std::vector<std::string>& arrays);

void add_npy(FileBatch& files, const std::string& path, const Tensor& x);

/// As in "f32[2, 3]".
inline std::string type_text(const Tensor& x) { return to_string(x.dtype()) + to_string(x.shape()); }

}  // namespace tenet::cli
