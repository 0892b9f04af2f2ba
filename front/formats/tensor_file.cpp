#include "front/formats/tensor_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "front/formats/foreign_files.h"
#include "front/formats/npy.h"
#include "front/formats/safetensors.h"
#include "front/formats/zip.h"
#include "front/onnx/model.h"
#include "support/error_context.h"
#include "support/file_bytes.h"
#include "support/file_ending.h"
#include "support/limits.h"
#include "support/suggest.h"

namespace tenet {
namespace {

constexpr size_t kMostNamesShown = 8;

enum class Format : uint8_t { Npy, Npz, Safetensors, Proto };

Format format_of(std::string_view path, std::string_view bytes) {
  refuse_foreign_bytes(bytes);
  if (has_npy_magic(bytes)) return Format::Npy;
  if (has_zip_magic(bytes)) return Format::Npz;
  if (has_ending(path, ".pb")) return Format::Proto;
  // For the rest, the reader that the name suggests gives the best message.
  if (has_ending(path, ".npy")) return Format::Npy;
  if (has_ending(path, ".safetensors") || looks_like_safetensors(bytes)) return Format::Safetensors;
  if (has_ending(path, ".npz")) return Format::Npz;
  fail("it is not a .npy, .npz or .safetensors file, and its name does not end in .pb");
}

std::vector<StoredTensor> list_archive(Format format, std::string_view bytes) {
  std::vector<StoredTensor> tensors = format == Format::Npz ? list_zip(bytes) : list_safetensors(bytes);
  if (tensors.empty()) fail("it holds no tensors");
  std::set<std::string_view> names;
  for (StoredTensor& tensor : tensors) {
    if (format == Format::Npz && tensor.name.ends_with(".npy")) tensor.name.erase(tensor.name.rfind('.'));
    if (!names.insert(tensor.name).second) fail("it holds two tensors named {:?}", tensor.name);
  }
  return tensors;
}

Array values_of(const StoredTensor& tensor) {
  return in_context(fmt::format("tensor {:?}", tensor.name), tensor.read);
}

const StoredTensor& choose(const std::vector<StoredTensor>& tensors, const std::string& name) {
  if (tensors.size() == 1) return tensors[0];
  const auto found = std::ranges::find(tensors, name, &StoredTensor::name);
  if (found != tensors.end()) return *found;
  std::vector<std::string_view> names(tensors.size());
  std::ranges::transform(tensors, names.begin(), &StoredTensor::name);
  const size_t shown = std::min(names.size(), kMostNamesShown);
  fail("it has no tensor {:?}{}\nIt holds {:?}{}", name, did_you_mean(name, names),
       fmt::join(std::span(names).first(shown), ", "),
       shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : "");
}

}  // namespace

Array load_tensor(const std::string& path, const std::string& name) {
  const FileBytes file(path, has_ending(path, ".pb") ? kMaxProtoBytes : kMaxTensorFileBytes);
  return in_context(path, [&] {
    const Format format = format_of(path, file.view());
    if (format == Format::Npy) return decode_npy(file.view());
    if (format == Format::Proto) return onnx::decode_tensor(file.view());
    return values_of(choose(list_archive(format, file.view()), name));
  });
}

Inputs load_archive(const std::string& path) {
  const FileBytes file(path, kMaxTensorFileBytes);
  return in_context(path, [&] {
    const Format format = format_of(path, file.view());
    if (format == Format::Npy || format == Format::Proto)
      fail("it is one tensor with no name, not an archive");
    Inputs tensors;
    for (const StoredTensor& tensor : list_archive(format, file.view()))
      tensors.emplace(tensor.name, values_of(tensor));
    return tensors;
  });
}

}  // namespace tenet
