#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <ranges>

namespace tenet::fuzz {

/// Draws that are the same with every standard library, which those of <random>'s distributions are not.
/// C++ leaves the order of most operands open, so never draw twice among the operands of one call.
class Random {
 public:
  Random(uint64_t seed, uint64_t stream) : engine_(seeded(seed, stream)) {}

  uint64_t bits() { return engine_(); }
  /// From 0 to `limit` - 1.
  int64_t below(int64_t limit) { return static_cast<int64_t>(bits() % static_cast<uint64_t>(limit)); }
  /// Both ends included.
  int64_t between(int64_t least, int64_t greatest) { return least + below(greatest - least + 1); }
  bool percent(int chance) { return below(100) < chance; }
  /// From 0 up to, but not including, 1.
  double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  auto pick(const std::ranges::random_access_range auto& items) { return items[below(std::ssize(items))]; }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[below(std::ssize(items))];
  }

  /// Each choice comes up in proportion to the weight before it.
  template <class T>
  T pick_weighted(std::initializer_list<std::pair<int, T>> choices) {
    int total = 0;
    for (const auto& choice : choices) total += choice.first;
    const auto* choice = choices.begin();
    for (int64_t ticket = below(total); ticket >= choice->first; ++choice) ticket -= choice->first;
    return choice->second;
  }

  void shuffle(std::ranges::random_access_range auto& items) {
    for (int64_t left = std::ssize(items); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

 private:
  static std::mt19937_64 seeded(uint64_t seed, uint64_t stream) {
    std::seed_seq words{seed & 0xffffffff, seed >> 32, stream & 0xffffffff, stream >> 32};
    return std::mt19937_64(words);
  }

  std::mt19937_64 engine_;
};

}  // namespace tenet::fuzz
