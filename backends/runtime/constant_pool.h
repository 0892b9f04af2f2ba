#pragma once

#include <map>

#include "passes/context.h"

namespace tenet {

/// Lets the compilations of one model hold each weight once. It keeps nothing alive. One thread at a time.
class ConstantPool {
 public:
  /// An array with the same bytes, which is an earlier one if any is still held. Neither may be written
  /// again. It compares the bytes, so it need not know how they were made.
  std::shared_ptr<const Array> shared(const Array& constant);
  /// `weight.in_memory()`, which copies a weight only once. Its file must stay mapped while the pool lives.
  std::shared_ptr<const Array> in_memory(const Array& weight);

  PackedLayouts& layouts() { return layouts_; }

 private:
  PackedLayouts layouts_;
  std::multimap<size_t, std::weak_ptr<const Array>> by_size_;
  std::map<std::pair<const std::byte*, size_t>, std::weak_ptr<const Array>> by_place_;
};

}  // namespace tenet
