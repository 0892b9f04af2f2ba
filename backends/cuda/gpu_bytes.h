#pragma once

// Arrays whose elements are on a GPU. These functions throw as `Driver::refuse` does.

#include <atomic>

#include "backends/cuda/stream.h"
#include "ir/core/array.h"
#include "ir/core/device_bytes.h"

namespace tenet::cuda {

/// Memory on a GPU, which may outlive the program that filled it. No work on it is ever pending.
class Block {
 public:
  Block(const GpuChoice& choice, int64_t bytes);
  /// Another library's, which `owner` keeps. It waits for that library's work on the default stream.
  Block(const GpuChoice& choice, int64_t bytes, std::shared_ptr<const void> owner);
  Block(const Block&) = delete;
  ~Block();

  const GpuChoice& gpu() const { return gpu_; }
  Address address() const { return address_; }
  /// For another library, whose work on the default stream must then end before the block is freed.
  Address lend() const;

  /// Adds a copy of its first bytes to the work of a stream, which may be another GPU's.
  void copy_to(Address to, int64_t bytes, const Stream& stream) const;
  void fill_from(const Block& source) const;
  void upload(const std::byte* from) const;
  void download(std::byte* to) const;
  int64_t byte_count() const { return bytes_; }

 private:
  /// One for each GPU, which serves all its blocks in turn.
  struct Copier;
  static std::shared_ptr<Copier> copier_of(const GpuChoice& choice);
  /// Waits for the work that `enqueue` adds.
  void with_stream(const std::function<void(Stream&)>& enqueue) const;

  GpuChoice gpu_;
  int64_t bytes_;
  std::shared_ptr<Copier> copier_;
  std::shared_ptr<const void> owner_;
  Address address_ = 0;
  mutable std::atomic<bool> is_lent_ = false;
};

class GpuBytes final : public DeviceBytes {
 public:
  struct Use {
    /// The caller put it on the GPU, or an input that it came from. Otherwise it passes for the host's.
    bool is_placed = false;
    /// It is a program's state, which the next run changes.
    bool is_live = false;
  };

  GpuBytes(std::shared_ptr<const Block> block, Use use) : block_(std::move(block)), use_(use) {}

  const Block& block() const { return *block_; }
  Use use() const { return use_; }
  std::shared_ptr<const DeviceBytes> lasting_copy() const override;

 private:
  std::shared_ptr<std::byte> download() const override;

  std::shared_ptr<const Block> block_;
  Use use_;
};

/// Null unless the array is on a GPU.
inline const GpuBytes* gpu_bytes_of(const Array& array) {
  return dynamic_cast<const GpuBytes*>(array.on_device());
}

Array array_on(std::shared_ptr<const Block> block, DType dtype, Shape shape, GpuBytes::Use use);

/// A copy that is placed on this GPU.
Array placed_on(const GpuChoice& choice, const Array& array);

}  // namespace tenet::cuda
