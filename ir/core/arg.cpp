#include "ir/core/arg.h"

#include <algorithm>

namespace tenet {
namespace {

struct Hasher {
  size_t seed = 1;

  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void add(T value) {
    seed = hash_combine(seed, static_cast<size_t>(value));
  }
  template <class T>
  void add(const std::vector<T>& values) {
    for (const T& value : values) add(value);
  }
  void add(std::monostate /*unused*/) {}
  void add(const std::string& text) { add(std::hash<std::string>()(text)); }
  void add(const Scalar& value) { add_all(value.dtype(), value.bits()); }
  void add(const Size& size) { add_all(size.constant(), size.terms().size()); }
  void add(const ParamArg& arg) { add_all(arg.name, arg.dtype, arg.shape); }
  void add(const IotaArg& arg) { add_all(arg.dtype, arg.size); }
  void add(const VarArg& arg) { add_all(arg.name, arg.dtype); }
  void add(const BufferArg& arg) { add_all(arg.space, arg.id, arg.dtype, arg.shape); }
  void add(const RangeArg& arg) { add_all(arg.id, arg.extent, arg.role); }
  void add(const PadArg& arg) { add_all(arg.before, arg.after); }
  void add(const ShrinkArg& arg) { add_all(arg.start, arg.size); }
  void add(const ShardArg& arg) { add_all(arg.devices, arg.axis); }
  void add(const NamedArg& arg) { add_all(arg.name, arg.attributes); }
  void add(const ReduceArg& arg) { add_all(arg.kind, arg.axes); }

  /// Weights are large, so only a sample of the elements is hashed.
  void add(const Array& array) {
    add_all(array.dtype(), array.shape());
    const int64_t step = std::max<int64_t>(1, array.size() / 32);
    for (int64_t i = 0; i < array.size(); i += step) add(array.at(i).bits());
    array.page_out();  // the system maps many pages around each one that is read
  }

  void add_all(const auto&... values) { (add(values), ...); }
};

}  // namespace

size_t hash_of(const Arg& arg) {
  Hasher hasher;
  std::visit([&](const auto& value) { hasher.add(value); }, arg);
  return hasher.seed;
}

}  // namespace tenet
