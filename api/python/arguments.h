#pragma once

// What the bindings take from Python.

#include <nanobind/nanobind.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <tenet/tenet.h>

#include <chrono>

namespace tenet::python {

namespace nb = nanobind;
using namespace nb::literals;

/// A Python number is weak. An array is copied, unless it `may_borrow`.
Tensor tensor_from(nb::handle value, bool may_borrow = false);

/// Anything that `tensor_from` takes. It converts late, so that its errors reach the caller.
struct TensorLike {
  nb::object value;
  operator Tensor() const { return tensor_from(value); }  // NOLINT(google-explicit-constructor)
};

/// A number, a sequence of them or None.
using AxesLike = std::optional<std::variant<int64_t, Ints>>;
using SizeLike = std::variant<int64_t, Size>;
/// One size, or a sequence.
using ShapeLike = std::variant<int64_t, Size, std::vector<SizeLike>>;

Size size_from(const SizeLike& size);
Shape shape_from(const ShapeLike& shape);

/// While one lives other Python threads run, and Ctrl-C stops compiling or running.
class LongCall {
 public:
  LongCall();

 private:
  std::chrono::steady_clock::time_point last_look_ = std::chrono::steady_clock::now();
  Watch watch_;
  nb::gil_scoped_release release_;
};

using WithoutGil = nb::call_guard<LongCall>;

void bind_tensor(nb::module_& module);
void bind_ops(nb::module_& module);

}  // namespace tenet::python

template <>
struct nanobind::detail::type_caster<tenet::python::TensorLike> {
  // NOLINTNEXTLINE(readability-identifier-naming): nanobind's names
  NB_TYPE_CASTER(tenet::python::TensorLike,
                 const_name<tenet::Tensor>() + const_name(" | numpy.typing.ArrayLike"))

  bool from_python(handle source, uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.value = borrow(source);
    return true;
  }
};
