#pragma once

#include <functional>
#include <string>

#include "ir/core/array.h"

namespace tenet {

/// A tensor in an archive, not yet read. It refers to the archive's bytes.
struct StoredTensor {
  std::string name;
  std::function<Array()> read;  ///< throws InputError
};

}  // namespace tenet
