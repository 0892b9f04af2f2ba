#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>

namespace tenet::api {

/// The few values that were put in last. Threads may share one.
template <class Key, class Value>
class Recent {
 public:
  explicit Recent(size_t most) : most_(most) {}

  /// Removes the value and gives it, or gives null.
  std::shared_ptr<Value> take(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found == entries_.end()) return nullptr;
    std::shared_ptr<Value> value = std::move(found->second);
    entries_.erase(found);
    return value;
  }

  void put(Key key, std::shared_ptr<Value> value) {
    std::list<Entry> dropped;  // freed after the lock is
    const std::scoped_lock lock(mutex_);
    entries_.emplace_front(std::move(key), std::move(value));
    if (entries_.size() > most_) dropped.splice(dropped.end(), entries_, std::prev(entries_.end()));
  }

 private:
  using Entry = std::pair<Key, std::shared_ptr<Value>>;

  size_t most_;
  std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace tenet::api
