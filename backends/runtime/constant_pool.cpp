#include "backends/runtime/constant_pool.h"

#include <cstring>

namespace tenet {

std::shared_ptr<const Array> ConstantPool::shared(const Array& constant) {
  const size_t bytes = constant.byte_count();
  for (auto [entry, end] = by_size_.equal_range(bytes); entry != end;) {
    std::shared_ptr<const Array> known = entry->second.lock();
    if (known && std::memcmp(known->data(), constant.data(), bytes) == 0) return known;
    entry = known ? std::next(entry) : by_size_.erase(entry);
  }
  auto fresh = std::make_shared<const Array>(constant);
  by_size_.emplace(bytes, fresh);
  return fresh;
}

}  // namespace tenet
