// Tensors whose elements are on a GPU.

#include "api/library/host.h"
#include "api/library/tensors/lazy.h"
#include "backends/cuda/gpu_bytes.h"

namespace tenet::api {

Tensor Tensor::borrowing(DType type, const Shape& shape, const GpuElements& elements) {
  return for_caller([&] {
    const TensorType wanted = TensorType::of_sizes(inner(type), inner(shape));
    if (!wanted.sizes.empty()) refuse("elements to borrow need fixed sizes, not {}", wanted);
    const GpuChoice gpu{.device = elements.gpu, .simulate = elements.is_simulated};
    const int64_t bytes = element_count(wanted.shape) * byte_size(wanted.dtype);
    if (bytes == 0) return tensor_of(cuda::placed_on(gpu, Array(wanted.dtype, wanted.shape)));
    if (elements.first == nullptr) refuse("there are no elements to borrow");
    auto give_back = [kept = elements.first](const void* /*first*/) mutable {
      in_host([&] { kept.reset(); });
    };
    const std::shared_ptr<const void> owner(elements.first.get(), std::move(give_back));
    return tensor_of(cuda::array_on(std::make_shared<cuda::Block>(gpu, bytes, owner), wanted.dtype,
                                    wanted.shape, {.is_placed = true}));
  });
}

std::optional<GpuElements> Tensor::gpu_elements() const {
  const std::optional<Array> elements = Access::node(*this)->elements();
  const cuda::GpuBytes* bytes = elements ? cuda::gpu_bytes_of(*elements) : nullptr;
  if (bytes == nullptr || !bytes->use().is_placed) return std::nullopt;
  const cuda::Block& block = bytes->block();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver has addresses as numbers
  const auto* first = reinterpret_cast<const void*>(block.lend());
  return GpuElements{block.gpu().device, {std::make_shared<Array>(*elements), first}, block.gpu().simulate};
}

Tensor to_gpu(const Tensor& x, const Options& options) {
  if (Access::node(x)->is_traced()) refuse("`to_gpu` cannot be used within `compile` or `grad`");
  eval({x}, options);
  return for_caller([&] {
    return tensor_of(cuda::placed_on({.device = options.gpu, .simulate = options.simulate}, elements_of(x)));
  });
}

}  // namespace tenet::api
