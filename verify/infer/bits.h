#pragma once

#include <bit>
#include <compare>
#include <cstdint>
#include <vector>

namespace tenet::infer {

/// A subset of some numbered examples. Sets that are combined must be of the same examples.
class Bits {
 public:
  Bits() = default;
  Bits(size_t size, bool value) {
    while (size_ < size) push_back(value);
  }

  size_t size() const { return size_; }
  bool operator[](size_t at) const { return ((words_[at / 64] >> (at % 64)) & 1) != 0; }
  auto operator<=>(const Bits&) const = default;

  void push_back(bool value) {
    if (size_ % 64 == 0) words_.push_back(0);
    words_.back() |= uint64_t{value} << (size_++ % 64);
  }

  size_t count() const { return count_shared(*this); }
  size_t count_shared(const Bits& other) const {
    size_t count = 0;
    for (size_t i = 0; i < words_.size(); ++i) count += std::popcount(words_[i] & other.words_[i]);
    return count;
  }
  bool meets(const Bits& other) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      if ((words_[i] & other.words_[i]) != 0) return true;
    }
    return false;
  }

  Bits operator&(Bits other) const {
    for (size_t i = 0; i < words_.size(); ++i) other.words_[i] &= words_[i];
    return other;
  }
  Bits without(Bits other) const {
    for (size_t i = 0; i < words_.size(); ++i) other.words_[i] = words_[i] & ~other.words_[i];
    return other;
  }

 private:
  std::vector<uint64_t> words_;
  size_t size_ = 0;
};

}  // namespace tenet::infer
