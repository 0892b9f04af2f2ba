#pragma once

#include <algorithm>
#include <memory>

namespace tenet {

/// A vector of plain values that calls the allocator only when it outgrows `kInline` of them.
template <class T, size_t kInline>
  requires std::is_trivially_copyable_v<T>
class SmallVector {
 public:
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard library looks for this name

  SmallVector() {}  // NOLINT(modernize-use-equals-default): that would let `{}` zero the storage
  SmallVector(std::initializer_list<T> values) { append(values); }
  SmallVector(const SmallVector& other) { append(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this == &other) return *this;
    size_ = 0;
    append(other);
    return *this;
  }
  ~SmallVector() { release(); }

  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](size_t position) { return data_[position]; }
  const T& operator[](size_t position) const { return data_[position]; }
  T& back() { return data_[size_ - 1]; }

  void push_back(T value) {
    if (size_ == capacity_) grow();
    std::construct_at(data_ + size_++, value);
  }
  void pop_back() { --size_; }
  /// Keeps the first `size` values.
  void truncate(size_t size) { size_ = size; }

  bool operator==(const SmallVector& other) const { return std::ranges::equal(*this, other); }

 private:
  void append(const auto& values) {
    for (const T& value : values) push_back(value);
  }

  [[gnu::noinline]] void grow() {
    T* larger = std::allocator<T>().allocate(2 * capacity_);
    std::uninitialized_copy(begin(), end(), larger);
    release();
    data_ = larger;
    capacity_ *= 2;
  }

  void release() {
    if (capacity_ > kInline) std::allocator<T>().deallocate(data_, capacity_);
  }

  alignas(T) std::byte inline_[kInline * sizeof(T)];  // NOLINT(modernize-avoid-c-arrays): raw storage
  T* data_ = reinterpret_cast<T*>(inline_);
  size_t size_ = 0;
  size_t capacity_ = kInline;
};

}  // namespace tenet
