#include "backends/cuda/gpu_bytes.h"

#include <map>

namespace tenet::cuda {

struct Block::Copier {
  explicit Copier(const GpuChoice& choice) : stream(choice) {}

  std::mutex mutex;
  Stream stream;
};

std::shared_ptr<Block::Copier> Block::copier_of(const GpuChoice& choice) {
  static std::mutex mutex;
  static auto& copiers = *new std::map<std::pair<bool, int>, std::weak_ptr<Copier>>;
  const std::scoped_lock lock(mutex);
  std::weak_ptr<Copier>& known = copiers[{choice.simulate, choice.device}];
  std::shared_ptr<Copier> copier = known.lock();
  if (!copier) known = copier = std::make_shared<Copier>(choice);
  return copier;
}

Block::Block(const GpuChoice& choice, int64_t bytes)
    : gpu_(choice), bytes_(bytes), copier_(copier_of(choice)) {
  with_stream([&](Stream& stream) { address_ = stream.allocate(bytes); });
}

Block::Block(const GpuChoice& choice, int64_t bytes, std::shared_ptr<const void> owner)
    : gpu_(choice),
      bytes_(bytes),
      copier_(copier_of(choice)),
      owner_(std::move(owner)),
      address_(reinterpret_cast<Address>(owner_.get())) {
  with_stream([](Stream& stream) { stream.driver().synchronize(StreamHandle()); });
}

Block::~Block() {
  if (owner_) return;
  copier_->stream.tolerate([&] {
    with_stream([&](Stream& stream) {
      if (is_lent_) stream.driver().synchronize(StreamHandle());
      stream.deallocate(address_);
    });
  });
}

void Block::with_stream(const std::function<void(Stream&)>& enqueue) const {
  const std::scoped_lock lock(copier_->mutex);
  const Stream::Use use(copier_->stream);
  enqueue(copier_->stream);
  copier_->stream.wait();
}

Address Block::lend() const {
  is_lent_ = true;
  return address_;
}

void Block::copy_to(Address to, int64_t bytes, const Stream& stream) const {
  if (bytes == 0) return;
  ContextHandle own = copier_->stream.context();
  own == stream.context()
      ? stream.driver().copy(to, address_, bytes, stream.handle())
      : stream.driver().copy_from_peer(to, stream.context(), address_, own, bytes, stream.handle());
}

void Block::fill_from(const Block& source) const {
  with_stream([&](Stream& stream) { source.copy_to(address_, bytes_, stream); });
}

void Block::upload(const std::byte* from) const {
  if (bytes_ > 0)
    with_stream([&](Stream& stream) { stream.driver().upload(address_, from, bytes_, stream.handle()); });
}

void Block::download(std::byte* to) const {
  if (bytes_ > 0)
    with_stream([&](Stream& stream) { stream.driver().download(to, address_, bytes_, stream.handle()); });
}

std::shared_ptr<const DeviceBytes> GpuBytes::lasting_copy() const {
  if (!use_.is_live) return nullptr;
  const auto copy = std::make_shared<Block>(block_->gpu(), block_->byte_count());
  copy->fill_from(*block_);
  return std::make_shared<GpuBytes>(copy, Use{.is_placed = use_.is_placed});
}

std::shared_ptr<std::byte> GpuBytes::download() const {
  const auto copy = std::make_shared<Array>(DType::U8, Shape{block_->byte_count()});
  block_->download(copy->data());
  return {copy, copy->data()};
}

Array array_on(std::shared_ptr<const Block> block, DType dtype, Shape shape, GpuBytes::Use use) {
  return {std::make_shared<GpuBytes>(std::move(block), use), dtype, std::move(shape)};
}

Array placed_on(const GpuChoice& choice, const Array& array) {
  const auto block = std::make_shared<Block>(choice, array.byte_count());
  const GpuBytes* source = gpu_bytes_of(array);
  if (source != nullptr && source->block().gpu().simulate == choice.simulate) {
    block->fill_from(source->block());
  } else {
    block->upload(array.data());
  }
  return array_on(block, array.dtype(), array.shape(), {.is_placed = true});
}

}  // namespace tenet::cuda
