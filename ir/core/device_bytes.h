#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

namespace tenet {

/// Elements that lie on a device, and reach the host only if something there reads them. Nothing writes to
/// them through this, and any number of threads may use one.
class DeviceBytes {
 public:
  virtual ~DeviceBytes() = default;

  /// The first call copies them. Throws as the device's runtime does.
  std::byte* on_host() const {
    const std::scoped_lock lock(mutex_);
    if (!copy_) copy_ = download();
    return copy_.get();
  }
  bool has_reached_host() const {
    const std::scoped_lock lock(mutex_);
    return copy_ != nullptr;
  }

  /// A copy on the same device. Null if these will never change, and so need none.
  virtual std::shared_ptr<const DeviceBytes> lasting_copy() const = 0;

 private:
  virtual std::shared_ptr<std::byte> download() const = 0;

  mutable std::mutex mutex_;
  mutable std::shared_ptr<std::byte> copy_;
};

}  // namespace tenet
