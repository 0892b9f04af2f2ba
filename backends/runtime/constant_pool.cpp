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

std::shared_ptr<const Array> ConstantPool::in_memory(const Array& weight) {
  if (!weight.is_mapped()) return std::make_shared<const Array>(weight);
  std::weak_ptr<const Array>& entry = by_place_[{weight.data(), weight.byte_count()}];
  std::shared_ptr<const Array> copy = entry.lock();
  if (!copy) entry = copy = std::make_shared<const Array>(weight.in_memory());
  return copy;
}

}  // namespace tenet
