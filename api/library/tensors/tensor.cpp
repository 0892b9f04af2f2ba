// Tensors to and from elements, text and files.

#include <cstring>
#include <ostream>

#include "api/library/tensors/lazy.h"
#include "front/formats/npy.h"
#include "front/formats/safetensors.h"
#include "front/formats/tensor_file.h"
#include "ir/eval/arithmetic.h"
#include "ir/ops/sizes.h"
#include "ir/text/constants.h"
#include "support/file_batch.h"
#include "support/file_ending.h"

namespace tenet::api {

Tensor Access::tensor(std::shared_ptr<LazyNode> node) { return {std::move(node), Tensor::Made()}; }

Tensor::Tensor() {
  static const Tensor kEmpty = tensor_of(Array());
  *this = kEmpty;
}

Tensor::Tensor(const Size& size)
    : Tensor(weakened(
          built([&](Graph& graph) { return ops::size_as(graph, Access::size(size), tenet::DType::I64); }))) {}

Tensor Tensor::weak(DType type, const void* number) {
  const LibraryCall call;
  uint64_t bits = 0;
  std::memcpy(&bits, number, byte_size(inner(type)));
  const LazyNode::Definition constant{Op::Const, Scalar::from_bits(inner(type), bits)};
  return Access::tensor(std::make_shared<LazyNode>(TensorType{inner(type)}, constant, true));
}

Tensor Tensor::from_bytes(DType type, const Shape& shape, std::span<const std::byte> bytes) {
  return for_caller([&] {
    const TensorType wanted{inner(type), fixed(shape)};
    if (const int64_t count = element_count(wanted.shape); count * byte_size(wanted.dtype) != bytes.size())
      refuse("{} has {} elements, and {} were given", wanted, count,
             double(bytes.size()) / byte_size(wanted.dtype));
    Array array(wanted.dtype, wanted.shape);
    std::ranges::transform(bytes, array.data(), [&](std::byte byte) {
      return type == DType::Bool && byte != std::byte{0} ? std::byte{1} : byte;
    });
    return tensor_of(array);
  });
}

Tensor Tensor::borrowing(DType type, const Shape& shape, std::shared_ptr<const void> elements) {
  return for_caller([&] {
    if (elements == nullptr && element_count(fixed(shape)) > 0) refuse("there are no elements to borrow");
    auto* first = static_cast<std::byte*>(const_cast<void*>(elements.get()));
    auto give_back = [kept = std::move(elements)](std::byte* /*first*/) mutable {
      in_host([&] { kept.reset(); });
    };
    return tensor_of(Array(inner(type), fixed(shape), {first, std::move(give_back)}));
  });
}

DType Tensor::dtype() const { return outer(Access::node(*this)->type().dtype); }
Shape Tensor::shape() const { return outer(Access::node(*this)->type().all_sizes()); }
int64_t Tensor::rank() const { return std::ssize(Access::node(*this)->type().shape); }

bool Tensor::carries_gradient() const { return Access::node(*this)->carries_gradient(); }

int64_t Tensor::dim(int64_t axis) const {
  return for_caller([&] { return shape()[ops::resolve_axis(axis, rank())].value(); });
}

std::span<const std::byte> Tensor::bytes() const {
  return for_caller([&] {
    const Array elements = elements_of(*this);
    return std::span(elements.data(), elements.byte_count());
  });
}

Tensor Tensor::with_elements_as(DType type) const {
  if (type == dtype()) return *this;
  const LibraryCall call;
  bytes();  // brings them to the host
  const Array from = elements_of(*this);
  Array to(inner(type), from.shape());
  for (int64_t i = 0; i < from.size(); ++i) to.set(i, apply(Op::Cast, to.dtype(), std::array{from.at(i)}));
  return tensor_of(to);
}

Tensor Tensor::only_element() const {
  const TensorType& type = Access::node(*this)->type();
  if (product_of(type.all_sizes()) != 1) refuse("`item` needs a tensor of one element, not {}", type);
  return *this;
}

std::string to_string(const Tensor& x) {
  const LibraryCall call;
  const LazyPointer node = Access::node(x);
  std::string text = format_as(node->type());
  if (node->is_abstract() || !node->type().sizes.empty()) return text;
  constexpr int64_t kMostInFull = 100;
  return for_caller([&] {
    const Array elements = elements_of(x);
    return text + ' ' + tenet::text::spell_lists(elements, elements.size() > kMostInFull);
  });
}

std::ostream& operator<<(std::ostream& stream, const Tensor& x) { return stream << to_string(x); }

NamedTensors load(const std::string& path) {
  return for_caller([&] {
    NamedTensors tensors;
    for (const auto& [name, array] : load_archive(path)) tensors.emplace(name, tensor_of(array));
    return tensors;
  });
}

Tensor load_tensor(const std::string& path, const std::string& name) {
  return for_caller([&] { return tensor_of(tenet::load_tensor(path, name)); });
}

std::string npy_header(const Tensor& x) {
  return for_caller([&] { return tenet::npy_header(elements_of(x)); });
}

void save(const std::string& path, const NamedTensors& tensors) {
  if (!has_ending(path, ".safetensors")) refuse("{}: the name must end in .safetensors", path);
  Tensors all;
  for (const auto& [name, x] : tensors) all.push_back(x);
  eval(all);
  Inputs arrays;
  for (const auto& [name, x] : tensors) arrays.emplace(name, elements_of(x));
  for_caller([&] {
    FileBatch batch;
    batch.add(path, {encode_safetensors(arrays)});
    batch.commit();
  });
}

}  // namespace tenet::api
