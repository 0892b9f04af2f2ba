#include "ir/core/array.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "ir/core/device_bytes.h"
#include "support/file_bytes.h"

namespace tenet {
namespace {

static_assert(std::endian::native == std::endian::little, "at() and set() copy a value's low bytes");

/// Huge pages spare a large tensor most of its page faults, and strided reads most of their TLB misses.
void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

/// calloc leaves large blocks untouched until they are used, which an aligned allocation plus memset cannot.
std::shared_ptr<std::byte> allocate_zeros(size_t bytes) {
  size_t space = bytes + Array::kAlignment;
  void* start = std::calloc(space, 1);
  if (start == nullptr) fail<MissingError>("not enough memory for a tensor of {} bytes", bytes);
  prefer_huge_pages(start, space);
  const std::shared_ptr<void> owner(start, std::free);
  return {owner, static_cast<std::byte*>(std::align(Array::kAlignment, bytes, start, space))};
}

/// Calls `use` with a zero of the unsigned type that holds an element. A copy of that known size is one
/// instruction.
auto with_bits_of(DType type, const auto& use) {
  switch (byte_size(type)) {
    case 1: return use(uint8_t{});
    case 2: return use(uint16_t{});
    case 4: return use(uint32_t{});
    case 8: return use(uint64_t{});
    default: return use(WideBits{});
  }
}

}  // namespace

Array::Array(DType dtype, Shape shape)
    : dtype_(dtype),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      bytes_(allocate_zeros(byte_count())) {}

Array::Array(DType dtype, Shape shape, std::shared_ptr<std::byte> bytes)
    : dtype_(dtype), shape_(std::move(shape)), size_(element_count(shape_)), bytes_(std::move(bytes)) {
  if (size_ == 0) bytes_ = allocate_zeros(0);
  if (reinterpret_cast<uintptr_t>(data()) % byte_size(dtype) != 0) *this = clone();
}

Array Array::mapped(DType dtype, Shape shape, std::shared_ptr<std::byte> bytes) {
  Array array(dtype, {0});
  array.size_ = element_count(shape);
  array.shape_ = std::move(shape);
  array.bytes_ = std::move(bytes);
  return array;
}

bool Array::is_mapped() const { return tenet::is_mapped(bytes_); }

Array Array::in_memory() const {
  if (!is_mapped()) return *this;
  // A part at a time, so that a mapped file and its copy are never both in memory.
  constexpr size_t kPart = size_t{4} << 20;
  Array copy(dtype_, shape_);
  for (size_t done = 0; done < byte_count(); done += kPart) {
    const size_t count = std::min(kPart, byte_count() - done);
    std::memcpy(copy.data() + done, data() + done, count);
    tenet::page_out({bytes_, bytes_.get() + done}, count);
  }
  return copy;
}

void Array::page_out() const { tenet::page_out(bytes_, byte_count()); }

Array::Array(std::shared_ptr<const DeviceBytes> bytes, DType dtype, Shape shape)
    : dtype_(dtype), shape_(std::move(shape)), size_(element_count(shape_)), device_(std::move(bytes)) {}

std::byte* Array::downloaded() const { return device_->on_host(); }

Scalar Array::at(int64_t position) const {
  return Scalar::from_bits(dtype_, with_bits_of(dtype_, [&](auto bits) -> WideBits {
                             std::memcpy(&bits, data() + position * sizeof(bits), sizeof(bits));
                             return bits;
                           }));
}

void Array::set(int64_t position, const Scalar& value) {
  if (value.dtype() != dtype_) fail<InternalError>("stored {} in an array of {}", value.dtype(), dtype_);
  with_bits_of(dtype_, [&](auto bits) {
    bits = static_cast<decltype(bits)>(value.all_bits());
    std::memcpy(data() + position * sizeof(bits), &bits, sizeof(bits));
  });
}

Array Array::reshaped(Shape shape) const {
  if (element_count(shape) != size_) fail("cannot reshape {} to {}", to_string(shape_), to_string(shape));
  Array result = *this;
  result.shape_ = std::move(shape);
  return result;
}

Array Array::prefix(Shape shape) const {
  Array result = *this;
  result.size_ = element_count(shape);
  if (result.size_ > size_) fail("{} has no prefix of shape {}", to_string(shape_), to_string(shape));
  result.shape_ = std::move(shape);
  return result;
}

Array Array::row(int64_t position) const {
  auto* start = const_cast<std::byte*>(data()) + byte_count() / shape_.at(0) * position;
  const std::shared_ptr<const void> owner = device_ ? std::shared_ptr<const void>(device_) : bytes_;
  return {dtype_, Shape(shape_.begin() + 1, shape_.end()), std::shared_ptr<std::byte>(owner, start)};
}

void Array::set_row(int64_t position, const Array& values) {
  if (values.dtype_ != dtype_ || !std::ranges::equal(values.shape_, std::span(shape_).subspan(1)))
    fail<InternalError>("{} is no row of {}", to_string(values.shape_), to_string(shape_));
  std::memcpy(data() + values.byte_count() * position, values.data(), values.byte_count());
}

Array Array::clone() const {
  Array result(dtype_, shape_);
  std::memcpy(result.data(), data(), byte_count());
  return result;
}

Array Array::snapshot() const {
  if (!device_) return clone();
  std::shared_ptr<const DeviceBytes> copy = device_->lasting_copy();
  return copy ? Array(std::move(copy), dtype_, shape_) : *this;
}

bool Array::operator==(const Array& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return false;
  if (data() == other.data() || std::memcmp(data(), other.data(), byte_count()) == 0) return true;
  for (int64_t i = 0; i < size_; ++i) {
    if (at(i) != other.at(i)) return false;
  }
  return true;
}

}  // namespace tenet
