#pragma once

#include <map>

#include "ir/core/array.h"

namespace tenet {

/// Lets the compilations of one model hold each packed weight once. It compares their bytes, so it need not
/// know how they were made. It keeps nothing alive. One thread at a time.
class ConstantPool {
 public:
  /// An array with the same bytes, which is an earlier one if any is still held. Neither may be written
  /// again.
  std::shared_ptr<const Array> shared(const Array& constant);

 private:
  std::multimap<size_t, std::weak_ptr<const Array>> by_size_;
};

}  // namespace tenet
