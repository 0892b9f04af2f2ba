// The class Tensor: its operators, its indexing, and DLPack.

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <array>

#include "api/python/arguments.h"
#include "support/float_environment.h"

namespace tenet::python {
namespace {

using Code = nb::dlpack::dtype_code;
using Foreign = nb::ndarray<nb::ro, nb::c_contig>;

constexpr std::pair kHost{nb::device::cpu::value, 0};

/// In the order of DType.
constexpr std::array<std::pair<Code, uint8_t>, 13> kLayouts = {{{Code::Bool, 8},
                                                                {Code::Int, 8},
                                                                {Code::Int, 16},
                                                                {Code::Int, 32},
                                                                {Code::Int, 64},
                                                                {Code::UInt, 8},
                                                                {Code::UInt, 16},
                                                                {Code::UInt, 32},
                                                                {Code::UInt, 64},
                                                                {Code::Float, 16},
                                                                {Code::Bfloat, 16},
                                                                {Code::Float, 32},
                                                                {Code::Float, 64}}};

bool is_sequence(nb::handle value) { return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()); }

/// NumPy imports `numpy.ma` at its first use, so until then no array is masked.
bool has_masked_elements(nb::handle value) {
  const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy.ma");
  return module.is_valid() && nb::hasattr(value, "_mask") && nb::cast<bool>(module.attr("is_masked")(value));
}

/// Whether nested lists hold a tensor, whose gradient NumPy would lose. It throws at a masked element, whose
/// mask NumPy would lose.
bool holds_tensors(nb::handle value, int depth = 0) {
  constexpr int kMostAxes = 64;
  if (PyFloat_CheckExact(value.ptr()) || PyLong_CheckExact(value.ptr())) return false;
  if (has_masked_elements(value))
    throw nb::type_error("a tensor has no masked elements; use the array's `filled` or `compressed`");
  if (!is_sequence(value)) return nb::isinstance<Tensor>(value) || nb::isinstance<Size>(value);
  if (depth == kMostAxes) throw InputError("the lists are nested too deeply for a tensor");
  bool found = false;
  for (const nb::handle part : value) found |= holds_tensors(part, depth + 1);
  return found;
}

nb::object as_array(nb::handle value) {
  const DefaultFloatEnvironment environment;
  if (!nb::hasattr(value, "__dlpack__")) return nb::module_::import_("numpy").attr("asarray")(value);
  // PyTorch can hold a negation as a flag, which DLPack would lose.
  nb::object array = nb::hasattr(value, "resolve_neg") ? value.attr("resolve_neg")() : nb::borrow(value);
  if (!nb::hasattr(array, "__dlpack_device__") ||
      nb::cast<int>(array.attr("__dlpack_device__")()[0]) != nb::device::cuda::value)
    return array;
  if (nb::hasattr(array, "contiguous")) array = array.attr("contiguous")();
  // The array's library then puts the work of the caller's stream before that of the legacy default stream.
  return array.attr("__dlpack__")("stream"_a = 1);
}

Tensor from_array(nb::handle value, bool may_borrow) {
  Foreign array;
  if (!nb::try_cast(as_array(value), array))
    throw nb::type_error(
        nb::str("cannot make a tensor of a {}").format(value.type().attr("__name__")).c_str());
  const auto* layout =
      std::ranges::find(kLayouts, std::pair(static_cast<Code>(array.dtype().code), array.dtype().bits));
  if (layout == kLayouts.end()) throw nb::type_error("a tensor holds bools, integers or real floats");
  const auto type = static_cast<DType>(layout - kLayouts.begin());
  const Shape shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  if (array.device_type() == nb::device::cuda::value) {
    const GpuElements elements{array.device_id(), {std::make_shared<Foreign>(array), array.data()}};
    const LongCall call;
    const Tensor borrowed = Tensor::borrowing(type, shape, elements);
    return may_borrow ? borrowed : to_gpu(borrowed, {.gpu = elements.gpu});
  }
  if (array.device_type() != nb::device::cpu::value)
    throw nb::type_error("an array must be on the CPU or on a CUDA device");
  // A bool that NumPy has made by a view may be any byte.
  if (!may_borrow || type == DType::Bool)
    return Tensor::from_bytes(type, shape, {static_cast<const std::byte*>(array.data()), array.nbytes()});
  return Tensor::borrowing(type, shape, {std::make_shared<Foreign>(array), array.data()});
}

/// As `tensor_from`. Like NumPy, it refuses a list of numbers if the type is an integer that cannot hold one.
Tensor tensor_for(nb::handle value, DType type) {
  const auto [code, bits] = kLayouts[static_cast<size_t>(type)];
  if ((code != Code::Int && code != Code::UInt) || !is_sequence(value) || holds_tensors(value))
    return tensor_from(value);
  const std::string name = (code == Code::Int ? "int" : "uint") + std::to_string(bits);
  try {
    const DefaultFloatEnvironment environment;
    return from_array(nb::module_::import_("numpy").attr("asarray")(value, name), false);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_OverflowError)) throw;
    throw InputError(nb::str(error.value()).c_str());
  }
}

/// For the conversions that other libraries make unasked, as `np.sin(x)` and `math.sin(x)` do.
Tensor without_gradient(Tensor&&) = delete;
const Tensor& without_gradient(const Tensor& x) {
  if (x.carries_gradient()) {
    throw nb::type_error(
        "a tensor that is being differentiated cannot become an array or a float, which would lose its "
        "gradient; use Tenet's functions, or read it with `numpy()` or `item()`");
  }
  return x;
}

std::span<const std::byte> bytes_of(const Tensor& x) {
  const LongCall call;
  return x.bytes();
}

std::vector<size_t> sizes_of(const Tensor& x) {
  std::vector<size_t> sizes;
  for (const Size& size : x.shape()) sizes.push_back(size.value());
  return sizes;
}

/// DLPack's type and number of the device. A simulated GPU's memory is of no use to another library.
std::pair<int, int> device_of(const Tensor& x) {
  const std::optional<GpuElements> elements = x.gpu_elements();
  return elements && !elements->is_simulated ? std::pair(nb::device::cuda::value, elements->gpu) : kHost;
}

/// An array over the memory of `x` on the host or on its GPU, with `nb::ro` unless it may be written.
template <class... ReadOnly>
nb::object exported(const Tensor& x, std::pair<int, int> device = kHost) {
  void* data = const_cast<void*>(device == kHost ? bytes_of(x).data() : x.gpu_elements()->first.get());
  const std::vector<size_t> shape = sizes_of(x);
  const auto [code, bits] = kLayouts[static_cast<size_t>(x.dtype())];
  return nb::cast(nb::ndarray<nb::array_api, ReadOnly...>(data, shape.size(), shape.data(), nb::cast(x),
                                                          nullptr, {static_cast<uint8_t>(code), bits, 1},
                                                          device.first, device.second));
}

/// The elements are ready for whatever stream the options name.
nb::object as_capsule(const Tensor& x, const nb::kwargs& options) {
  const auto option = [&](const char* name) { return options.attr("get")(name); };
  std::pair<int, int> device = device_of(x);
  const bool is_valid = option("dl_device").is_none() || nb::try_cast(option("dl_device"), device);
  if (!is_valid || (device != kHost && device != device_of(x)))
    throw nb::buffer_error("a tensor can be exported only to the CPU, or to the GPU that it is on");
  const auto copy = [&] {
    return device == kHost ? Tensor::from_bytes(x.dtype(), x.shape(), bytes_of(x))
                           : to_gpu(x, {.gpu = device.second});
  };
  const nb::object array =
      nb::bool_(option("copy")) ? exported<>(copy(), device) : exported<nb::ro>(x, device);
  for (const char* served : {"dl_device", "copy", "stream"}) options.attr("pop")(served, nb::none());
  return array.attr("__dlpack__")(**options);
}

nb::object as_numpy(const Tensor& x) {
  if (x.dtype() == DType::BF16) throw nb::type_error("NumPy has no bf16; use astype(f32) first");
  return nb::module_::import_("numpy").attr("from_dlpack")(exported<nb::ro>(x));
}

nb::object as_python(const Tensor& x, const char* method) {
  const DefaultFloatEnvironment environment;
  return as_numpy(x.dtype() == DType::BF16 ? astype(x, DType::F32) : x).attr(method)();
}

Size position_from(nb::handle value) {
  if (nb::isinstance<Size>(value)) return nb::cast<Size>(value);
  const Py_ssize_t position = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return position;
}

Index index_from(nb::handle value) {
  if (value.is_none()) return newaxis;
  if (value.is(nb::ellipsis())) return ellipsis;
  if (nb::isinstance<nb::slice>(value)) {
    const auto bound = [&](const char* name) {
      return value.attr(name).is_none() ? std::nullopt : std::optional(position_from(value.attr(name)));
    };
    return Slice{bound("start"), bound("stop"), bound("step").value_or(1).value()};
  }
  const bool is_position =
      nb::isinstance<Size>(value) ||
      (PyIndex_Check(value.ptr()) != 0 && !PyBool_Check(value.ptr()) && !nb::hasattr(value, "__dlpack__"));
  return is_position ? Index(position_from(value)) : Index(tensor_from(value));
}

std::vector<Index> indices_from(nb::handle key) {
  if (!nb::isinstance<nb::tuple>(key)) return {index_from(key)};
  std::vector<Index> indices;
  for (const nb::handle part : key) indices.push_back(index_from(part));
  return indices;
}

void bind_operators(nb::class_<Tensor>& type) {
  using Binary = Tensor (*)(const Tensor&, const Tensor&);
  const auto bind = [&](const char* name, const char* reflected, Binary op) {
    type.def(name, [op](const Tensor& a, const TensorLike& b) { return op(a, b); }, nb::is_operator());
    if (reflected != nullptr)
      type.def(reflected, [op](const Tensor& b, const TensorLike& a) { return op(a, b); });
  };
  bind("__add__", "__radd__", api::operator+);
  bind("__sub__", "__rsub__", api::operator-);
  bind("__mul__", "__rmul__", api::operator*);
  bind("__truediv__", "__rtruediv__", api::operator/);
  bind("__floordiv__", "__rfloordiv__", floor_divide);
  bind("__mod__", "__rmod__", api::operator%);
  bind("__pow__", "__rpow__", api::pow);
  bind("__matmul__", "__rmatmul__", matmul);
  bind("__and__", "__rand__", api::operator&);
  bind("__or__", "__ror__", api::operator|);
  bind("__xor__", "__rxor__", api::operator^);
  bind("__lshift__", "__rlshift__", api::operator<<);
  bind("__rshift__", "__rrshift__", api::operator>>);
  bind("__lt__", nullptr, api::operator<);
  bind("__le__", nullptr, api::operator<=);
  bind("__gt__", nullptr, api::operator>);
  bind("__ge__", nullptr, api::operator>=);
  bind("__eq__", nullptr, api::operator==);
  bind("__ne__", nullptr, api::operator!=);
  type.def("__neg__", [](const Tensor& x) { return -x; })
      .def("__invert__", [](const Tensor& x) { return ~x; })
      .def("__abs__", [](const Tensor& x) { return abs(x); });
  // NumPy's operators then leave a mixed operation to these.
  type.attr("__array_priority__") = 100;
}

void bind_conversions(nb::class_<Tensor>& type) {
  const auto number = [](const Tensor& x) { return as_python(x, "item"); };
  type.def(
          "__dlpack__",
          [](const Tensor& x, const nb::kwargs& options) { return as_capsule(without_gradient(x), options); },
          nb::sig("def __dlpack__(self, **options: typing.Any) -> typing.Any"))
      .def("__dlpack_device__", device_of)
      .def("numpy", as_numpy, nb::sig("def numpy(self) -> NDArray[typing.Any]"),
           "A read-only array over the same memory.")
      .def(
          "__array__",
          [](const Tensor& x, nb::handle dtype, nb::handle copy) {
            const DefaultFloatEnvironment environment;
            return nb::module_::import_("numpy").attr("array")(as_numpy(without_gradient(x)), dtype,
                                                               "copy"_a = copy);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none(),
          nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None) -> "
                  "NDArray[typing.Any]"))
      .def("item", number, nb::sig("def item(self) -> typing.Any"))
      .def(
          "tolist", [](const Tensor& x) { return as_python(x, "tolist"); },
          nb::sig("def tolist(self) -> typing.Any"))
      .def("__bool__",
           [=](const Tensor& x) {
             const DefaultFloatEnvironment environment;
             return nb::bool_(number(x));
           })
      .def("__int__", [=](const Tensor& x) { return nb::int_(number(x)); })
      .def("__float__", [=](const Tensor& x) { return nb::float_(number(without_gradient(x))); })
      .def("__format__",
           [=](nb::handle_t<Tensor> x, const std::string& format) {
             const DefaultFloatEnvironment environment;
             return format.empty() ? nb::str(x)
                                   : nb::str(number(nb::cast<Tensor>(x)).attr("__format__")(format));
           })
      .def("__repr__", [](const Tensor& x) { return to_string(x); }, WithoutGil());
}

void bind_copying(nb::class_<Tensor>& type) {
  using Pickled = std::tuple<DType, std::vector<size_t>, nb::bytes>;
  type.def("__copy__", [](const Tensor& x) { return x; })
      .def("__deepcopy__", [](const Tensor& x, nb::handle /*memo*/) { return x; })
      .def("__getstate__",
           [](const Tensor& x) {
             const std::span<const std::byte> bytes = bytes_of(without_gradient(x));
             return Pickled(x.dtype(), sizes_of(x), nb::bytes(bytes.data(), bytes.size()));
           })
      .def("__setstate__", [](Tensor* self, const Pickled& pickled) {
        const auto& [dtype, shape, bytes] = pickled;
        new (self) Tensor(Tensor::from_bytes(dtype, Shape(shape.begin(), shape.end()),
                                             {static_cast<const std::byte*>(bytes.data()), bytes.size()}));
      });
}

}  // namespace

Tensor tensor_from(nb::handle value, bool may_borrow) {
  if (nb::isinstance<Tensor>(value)) return nb::cast<Tensor>(value);
  if (nb::isinstance<Size>(value)) return Tensor(nb::cast<Size>(value));
  if (PyBool_Check(value.ptr())) return value.is(Py_True);
  if (PyFloat_CheckExact(value.ptr())) return nb::cast<double>(value);
  if (holds_tensors(value)) {
    Tensors parts;
    for (const nb::handle part : value) parts.push_back(tensor_from(part));
    return stack(parts);
  }
  if (!PyLong_CheckExact(value.ptr())) return from_array(value, may_borrow);
  if (int64_t number = 0; nb::try_cast(value, number)) return number;
  if (uint64_t number = 0; nb::try_cast(value, number)) return number;
  throw InputError("the number " + std::string(nb::str(value).c_str()) + " does not fit in 64 bits");
}

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor> type(module, "Tensor",
                          "An immutable array whose elements are computed when they are first read.");
  type.def_prop_ro("dtype", &Tensor::dtype)
      .def_prop_ro("ndim", &Tensor::rank)
      .def_prop_ro(
          "shape",
          [](const Tensor& x) {
            nb::list sizes;
            for (const Size& size : x.shape())
              sizes.append(size.is_fixed() ? nb::cast(size.value()) : nb::cast(size));
            return nb::tuple(sizes);
          },
          nb::sig("def shape(self) -> tuple[typing.Any, ...]"))
      .def_prop_ro("T", [](const Tensor& x) { return transpose(x); })
      .def("astype", astype, "dtype"_a)
      .def("__len__", [](const Tensor& x) { return x.dim(0); })
      .def(
          "__iter__",
          [](const Tensor& x) {
            nb::list rows;
            for (int64_t row = 0; row < x.dim(0); ++row) rows.append(x[row]);
            return nb::iter(rows);
          },
          nb::sig("def __iter__(self) -> collections.abc.Iterator[Tensor]"))
      .def(
          "__getitem__", [](const Tensor& x, nb::handle key) { return x[indices_from(key)]; }, "key"_a.none())
      .def(
          "updated",
          [](const Tensor& x, nb::handle key, const TensorLike& values) {
            return x.with(indices_from(key), tensor_for(values.value, x.dtype()));
          },
          "key"_a.none(), "values"_a, "What `x[key] = values` would leave in an array.");
  bind_operators(type);
  bind_conversions(type);
  bind_copying(type);

  module.def(
      "tensor",
      [](const TensorLike& data, std::optional<DType> dtype) {
        const Tensor x = dtype ? tensor_for(data.value, *dtype) : Tensor(data);
        return astype(x, dtype.value_or(x.dtype()));
      },
      "data"_a, "dtype"_a = nb::none(),
      "A tensor with a copy of the data, by default of NumPy's type for it.");
  module.def(
      "from_dlpack", [](const TensorLike& array) { return tensor_from(array.value, true); }, "array"_a,
      "A tensor over the memory of a contiguous array, which must not change while it is in use.");
  module.def("operand", [](const TensorLike& value) { return Tensor(value); });
}

}  // namespace tenet::python
