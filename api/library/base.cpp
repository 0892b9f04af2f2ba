#include <cstdlib>

#include "api/library/access.h"
#include "fuzz/judge/differential.h"

namespace tenet::api {

static_assert(static_cast<int>(DType::F64) == static_cast<int>(tenet::DType::F64));

void rethrow_for_caller() {
  try {
    throw;
  } catch (const tenet::InputError& error) {
    throw InputError(error.what());
  } catch (const tenet::MissingError& error) {
    throw MissingError(error.what());
  } catch (const tenet::fuzz::Declined& error) {
    throw InputError(error.what());
  } catch (const InternalError& error) {
    throw Error(error.what());
  }
}

// The XDG specification says to ignore a relative path.
std::string user_cache(const std::string& name) {
  for (const auto& [variable, below] : {std::pair("XDG_CACHE_HOME", ""), std::pair("HOME", "/.cache")}) {
    const char* base = std::getenv(variable);
    if (base != nullptr && *base == '/') return fmt::format("{}{}/tenet/{}", base, below, name);
  }
  return "";
}

std::string to_string(DType type) { return std::string(name_of(inner(type))); }

tenet::Size Access::size(const Size& size) {
  return size.is_fixed() ? size.fixed_ : *std::static_pointer_cast<const tenet::Size>(size.symbolic_);
}

Size Access::size(const tenet::Size& size) {
  Size result = size.constant();
  if (!size.is_fixed()) result.symbolic_ = std::make_shared<tenet::Size>(size);
  return result;
}

Size Size::variable(std::string name, int64_t least, int64_t greatest) {
  return for_caller([&] { return Access::size(tenet::Size(SizeVar{std::move(name), least, greatest})); });
}

int64_t Size::value() const {
  if (!is_fixed()) refuse("the size {} is symbolic, so it has no one value", Access::size(*this));
  return fixed_;
}

Size operator+(const Size& a, const Size& b) {
  return for_caller([&] { return Access::size(Access::size(a) + Access::size(b)); });
}
Size operator-(const Size& a, const Size& b) { return a + b * Size(-1); }
Size operator*(const Size& a, const Size& b) {
  return for_caller([&] { return Access::size(Access::size(a) * Access::size(b)); });
}
bool operator==(const Size& a, const Size& b) {
  if (a.is_fixed() && b.is_fixed()) return a.value() == b.value();
  const std::optional<bool> is_equal =
      for_caller([&] { return compare_equal(Access::size(a), Access::size(b)); });
  if (is_equal) return *is_equal;
  refuse("whether the size {} equals {} is not known until the function is called", Access::size(a),
         Access::size(b));
}

Sizes inner(const Shape& shape) {
  Sizes sizes;
  for (const Size& size : shape) sizes.push_back(Access::size(size));
  return sizes;
}

Shape outer(const Sizes& sizes) {
  Shape shape;
  for (const tenet::Size& size : sizes) shape.push_back(Access::size(size));
  return shape;
}

tenet::Shape fixed(const Shape& shape) {
  tenet::Shape sizes;
  for (const Size& size : shape) sizes.push_back(size.value());
  return sizes;
}

std::string to_string(const Shape& shape) { return tenet::to_string(inner(shape)); }

}  // namespace tenet::api
