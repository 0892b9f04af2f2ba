#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <variant>

#include <tenet/base.h>

namespace tenet::api {

template <class T>
concept Element = std::integral<T> || std::same_as<T, float> || std::same_as<T, double>;

template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::same_as<T, bool>) return DType::Bool;
  if constexpr (std::floating_point<T>) return sizeof(T) == 4 ? DType::F32 : DType::F64;
  const int doublings = sizeof(T) == 1 ? 0 : sizeof(T) == 2 ? 1 : sizeof(T) == 4 ? 2 : 3;
  return static_cast<DType>(static_cast<int>(std::is_signed_v<T> ? DType::I8 : DType::U8) + doublings);
}

class Index;

/// Where row-major elements lie in a GPU's memory, for the device's primary context.
struct GpuElements {
  int gpu = 0;                        ///< as in Options
  std::shared_ptr<const void> first;  ///< it keeps them
  bool is_simulated = false;
};

/// An immutable array whose elements are computed when they are first read. Copies are cheap, and any number
/// of threads may use one. Each operation checks types and shapes at once, and throws InputError.
class Tensor {
 public:
  /// Holds no elements.
  Tensor();
  /// A bare number is *weak*, as in NumPy 2: beside a tensor of its own kind or a higher one, it takes that
  /// tensor's type.
  template <Element T>
  Tensor(T number) : Tensor(weak(dtype_of<T>(), &number)) {}  // NOLINT(google-explicit-constructor)
  /// Its value, as a weak i64.
  explicit Tensor(const Size& size);

  /// Copies row-major elements in the host's byte order.
  static Tensor from_bytes(DType type, const Shape& shape, std::span<const std::byte> bytes);
  /// Keeps such elements, which must not change while it or a tensor made from it is in use. It copies them
  /// only if they are not aligned to their own size.
  static Tensor borrowing(DType type, const Shape& shape, std::shared_ptr<const void> elements);
  /// The same on a GPU. It waits for the work on CUDA's legacy default stream. Bools must be 0 or 1.
  static Tensor borrowing(DType type, const Shape& shape, const GpuElements& elements);

  DType dtype() const;
  Shape shape() const;
  int64_t rank() const;
  /// Of an axis that has a fixed size. Here and everywhere, a negative axis counts from the end.
  int64_t dim(int64_t axis) const;
  /// Whether a gradient that is being taken passes through it. None passes through its elements once they are
  /// read.
  bool carries_gradient() const;

  /// These three compute the elements with the default Options, unless `eval` has. The bytes last as long as
  /// any copy of this tensor.
  std::span<const std::byte> bytes() const;
  template <Element T>
  std::vector<T> to_vector() const {
    const Tensor converted = with_elements_as(dtype_of<T>());
    const auto* first = reinterpret_cast<const T*>(converted.bytes().data());
    const size_t count = converted.bytes().size() / sizeof(T);
    return std::vector<T>(first, first + count);  // braces would make two bools of the pointers
  }
  /// Throws InputError unless there is exactly one.
  template <Element T>
  T item() const {
    return only_element().to_vector<T>()[0];
  }

  /// Empty unless it is on a GPU: it came from `to_gpu` or `borrowing`, or a GPU has computed it from such a
  /// tensor. The elements are ready for any stream, and must not be written. This computes nothing.
  std::optional<GpuElements> gpu_elements() const;

  /// NumPy's indexing, as in `x[{0, Slice{}, newaxis, positions}]`.
  Tensor operator[](std::initializer_list<Index> indices) const;
  Tensor operator[](const std::vector<Index>& indices) const;
  Tensor operator[](const Index& index) const;
  /// A tensor like this one, with `values`, cast and broadcast, at those places. Of repeated places the last
  /// wins.
  Tensor with(const std::vector<Index>& indices, const Tensor& values) const;

 private:
  friend Access;
  struct Made {};
  Tensor(std::shared_ptr<void> node, Made /*unused*/) : node_(std::move(node)) {}
  static Tensor weak(DType type, const void* number);
  Tensor with_elements_as(DType type) const;
  Tensor only_element() const;

  std::shared_ptr<void> node_;
};

using Tensors = std::vector<Tensor>;
using NamedTensors = std::map<std::string, Tensor>;

/// Python's `start:stop:step`.
struct Slice {
  std::optional<Size> start = {};
  std::optional<Size> stop = {};
  int64_t step = 1;
};
inline constexpr struct NewAxis {
} newaxis;
inline constexpr struct Ellipsis {
} ellipsis;

/// A position that is out of range is an InputError: at the call if it is known, and otherwise when the
/// result is computed. A tensor of bools is a mask, and is computed at once.
class Index {
 public:
  using Choice = std::variant<Size, Slice, Tensor, NewAxis, Ellipsis>;

  // NOLINTBEGIN(google-explicit-constructor)
  template <Integer T>
  Index(T position) : choice_(Size(position)) {}
  Index(Size position) : choice_(std::move(position)) {}
  Index(Slice slice) : choice_(std::move(slice)) {}
  Index(Tensor positions) : choice_(std::move(positions)) {}
  Index(NewAxis mark) : choice_(mark) {}
  Index(Ellipsis mark) : choice_(mark) {}
  // NOLINTEND(google-explicit-constructor)

  const Choice& choice() const { return choice_; }

 private:
  Choice choice_;
};

/// Row-major elements, by default as a vector.
template <Element T>
Tensor tensor(const std::vector<T>& elements, const std::optional<Shape>& shape = std::nullopt) {
  const Shape sizes = shape.value_or(Shape(1, static_cast<int64_t>(elements.size())));
  if constexpr (std::same_as<T, bool>) {
    const std::vector<uint8_t> flags(elements.begin(), elements.end());
    return Tensor::from_bytes(DType::Bool, sizes, std::as_bytes(std::span(flags)));
  } else {
    return Tensor::from_bytes(dtype_of<T>(), sizes, std::as_bytes(std::span(elements)));
  }
}
template <Element T>
Tensor tensor(std::initializer_list<T> elements, std::initializer_list<Size> shape) {
  return tensor(std::vector<T>(elements), Shape(shape));
}
template <Element T>
Tensor tensor(std::initializer_list<T> elements) {
  return tensor(std::vector<T>(elements));
}

/// Computes the tensors as one program. Each keeps its elements, and lets go of what it was made from.
void eval(const Tensors& tensors, const Options& options = {});

/// A copy on the GPU that `Options::gpu` and `simulate` choose. A GPU's back end reads it there, and leaves
/// its results there too. They reach the host only when something reads them.
Tensor to_gpu(const Tensor& x, const Options& options = {});

/// The type, the shape and the elements, of which long axes show only their ends.
std::string to_string(const Tensor& x);
std::ostream& operator<<(std::ostream& stream, const Tensor& x);

/// Reads a .safetensors or .npz file.
NamedTensors load(const std::string& path);
/// Reads a .npy or .pb file, or from an archive of several tensors the one of this name.
Tensor load_tensor(const std::string& path, const std::string& name = "");
/// A .npy file is this, and then the tensor's `bytes`.
std::string npy_header(const Tensor& x);
/// Writes a .safetensors file, and replaces an earlier one only once the whole is written.
void save(const std::string& path, const NamedTensors& tensors);

}  // namespace tenet::api
