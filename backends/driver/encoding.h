#pragma once

// Values as bytes, for keys and entries. Different values of one type have different bytes, and neither's
// are a prefix of the other's. Only the build that wrote them reads them, so the format is free to change.

#include <tuple>

#include "backends/driver/image.h"

namespace tenet {

template <class T, class... Types>
concept OneOf = (std::same_as<std::remove_const_t<T>, Types> || ...);

/// A binding must name every field, so a new one cannot be left out. Other types may list their own.
template <class T>
auto fields_of(T& value) {
  if constexpr (requires { value.fields(); }) {
    return value.fields();
  } else if constexpr (OneOf<T, Formula>) {
    auto& [a] = value;
    return std::tie(a);
  } else if constexpr (OneOf<T, IotaArg, PadArg, ShrinkArg, ShardArg, ReduceArg, NamedArg, Size::Term,
                             Formula::Step, Launch, Pitch>) {
    auto& [a, b] = value;
    return std::tie(a, b);
  } else if constexpr (OneOf<T, RangeArg, SizeVar>) {
    auto& [a, b, c] = value;
    return std::tie(a, b, c);
  } else if constexpr (OneOf<T, VarArg, Slot>) {
    auto& [a, b, c, d] = value;
    return std::tie(a, b, c, d);
  } else if constexpr (OneOf<T, ParamArg, BufferArg>) {
    auto& [a, b, c, d, e] = value;
    return std::tie(a, b, c, d, e);
  } else {
    static_assert(OneOf<T, Image, LaunchSpec>);
    auto& [a, b, c, d, e, f, g, h, i] = value;
    return std::tie(a, b, c, d, e, f, g, h, i);
  }
}

class Encoder {
 public:
  const std::string& bytes() const { return bytes_; }

  void add_all(const auto&... values) { (add(values), ...); }

  template <class T>
  void add(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (OneOf<T, std::string, std::string_view>) {
      add(value.size());
      bytes_ += value;
    } else if constexpr (std::ranges::sized_range<T>) {
      add(value.size());
      for (const auto& element : value) add(element);
    } else if constexpr (requires { value.has_value(); }) {
      add(value.has_value());
      if (value) add(*value);
    } else if constexpr (OneOf<T, Scalar>) {
      add_all(value.dtype(), value.bits());
    } else if constexpr (OneOf<T, Size>) {
      add_all(value.constant(), value.terms());
    } else if constexpr (OneOf<T, Size::Factor>) {
      add_all(static_cast<const SizeVar&>(value), value.operation != nullptr);
      if (value.operation) add_all(value.operation->op, value.operation->left, value.operation->right);
    } else if constexpr (!OneOf<T, std::monostate>) {
      std::apply([this](const auto&... fields) { this->add_all(fields...); }, fields_of(value));
    }
  }

 private:
  std::string bytes_;
};

/// Reads what an Encoder wrote of numbers, strings, lists and structs of them.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  void read(T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    } else if constexpr (OneOf<T, std::string>) {
      value = take(length());
    } else if constexpr (std::ranges::sized_range<T>) {
      [[maybe_unused]] const size_t count = length();
      if constexpr (requires { value.resize(count); }) value.resize(count);
      for (auto& element : value) read(element);
    } else {
      std::apply([this](auto&... fields) { (this->read(fields), ...); }, fields_of(value));
    }
  }

 private:
  size_t length() {
    size_t count = 0;
    read(count);
    return count;
  }

  std::string_view take(size_t count) {
    if (count > rest_.size()) fail<InternalError>("an encoded value ends early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace tenet
