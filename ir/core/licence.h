#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

namespace tenet {

/// A permission to change the bits of float results in one named way. See docs/semantics.md.
enum class Licence : uint8_t {
  Reorder,
  Contract,
  Rescale,
  Reassoc,
  Reciprocal,
  NoNans,
  NoSignedZeros,
  Quantize,  ///< retired: nothing grants it, but stored rules may name it
};

inline constexpr size_t kLicenceCount = static_cast<size_t>(Licence::Quantize) + 1;

class Licences {
 public:
  constexpr Licences() = default;
  constexpr Licences(std::initializer_list<Licence> licences) {
    for (const Licence licence : licences) add(licence);
  }

  constexpr void add(Licence licence) { bits_ |= 1U << static_cast<unsigned>(licence); }
  constexpr void add_all(Licences others) { bits_ |= others.bits_; }
  constexpr void remove(Licence licence) { bits_ &= ~Licences{licence}.bits_; }
  constexpr bool has(Licence licence) const { return covers({licence}); }
  constexpr bool covers(Licences needed) const { return (needed.bits_ & ~bits_) == 0; }
  constexpr bool empty() const { return bits_ == 0; }
  bool operator==(const Licences&) const = default;

 private:
  unsigned bits_ = 0;
};

enum class MathMode : uint8_t { Exact, Default, Fast };

Licences granted_by(MathMode mode);

std::string_view name_of(Licence licence);
std::vector<std::string_view> names_of(Licences licences);
std::string_view name_of(MathMode mode);
std::optional<Licence> licence_named(std::string_view name);

}  // namespace tenet
