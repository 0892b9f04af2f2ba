#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>

#include "ir/core/scalar.h"
#include "ir/core/shape.h"

namespace tenet {

class DeviceBytes;

/// The values of a tensor: row-major, in the host's byte order. Its own are aligned to a cache line.
/// Copies share their storage, so write only to an array that you made.
class Array {
 public:
  static constexpr size_t kAlignment = 64;

  Array() : Array(DType::F32, {0}) {}
  /// Filled with zeros. Throws MissingError if there is not enough memory.
  Array(DType dtype, Shape shape);
  /// Values that are held elsewhere. It shares them if each element is aligned, and else copies them.
  Array(DType dtype, Shape shape, std::shared_ptr<std::byte> bytes);
  /// Values on a device. `data` brings them to the host.
  Array(std::shared_ptr<const DeviceBytes> bytes, DType dtype, Shape shape);

  /// Bytes of a mapped file (support/file_bytes.h). They may be unaligned, and the file may change, so
  /// whatever keeps them or reads them through a typed pointer must take `in_memory` first.
  static Array mapped(DType dtype, Shape shape, std::shared_ptr<std::byte> bytes);
  bool is_mapped() const;
  /// A copy if it is mapped, and else the same storage.
  Array in_memory() const;
  /// If it is mapped, lets the system take its memory back.
  void page_out() const;

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return size_; }
  size_t byte_count() const { return size_ * byte_size(dtype_); }

  const std::byte* data() const { return device_ ? downloaded() : bytes_.get(); }
  std::byte* data() { return device_ ? downloaded() : bytes_.get(); }
  /// Null unless it was made there.
  const DeviceBytes* on_device() const { return device_.get(); }

  Scalar at(int64_t position) const;
  /// `value` must have the array's type.
  void set(int64_t position, const Scalar& value);

  /// The same storage under another shape with as many elements.
  Array reshaped(Shape shape) const;
  /// The first elements of the same storage, under a shape with no more of them.
  Array prefix(Shape shape) const;
  /// One position of the first axis, in the same storage on the host.
  Array row(int64_t position) const;
  void set_row(int64_t position, const Array& values);
  /// The same values in storage of their own, on the host.
  Array clone() const;
  /// The same values, safe from whatever may overwrite these, and only to be read. They stay on their device.
  Array snapshot() const;

  /// Same type, shape and values, where all NaNs count as one value and -0 differs from +0.
  bool operator==(const Array& other) const;

 private:
  std::byte* downloaded() const;

  DType dtype_;
  Shape shape_;
  int64_t size_;
  std::shared_ptr<std::byte> bytes_;
  std::shared_ptr<const DeviceBytes> device_;  ///< in place of `bytes_`
};

/// A program's inputs, by name.
using Inputs = std::map<std::string, Array, std::less<>>;

}  // namespace tenet
