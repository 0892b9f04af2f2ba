#include "front/formats/foreign_files.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "front/formats/zip.h"
#include "support/error.h"
#include "support/file_bytes.h"

namespace tenet {
namespace {

bool is_torch_file(std::string_view bytes) {
  // The older format is a series of pickles. The first holds this number, after an opening of a few bytes.
  constexpr std::string_view kPickledMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  constexpr size_t kLongestOpening = 11;
  if (bytes.starts_with('\x80'))
    return bytes.substr(0, kLongestOpening + kPickledMagic.size()).find(kPickledMagic) !=
           std::string_view::npos;
  if (!has_zip_magic(bytes)) return false;
  try {
    return std::ranges::any_of(list_zip(bytes),
                               [](const StoredTensor& member) { return member.name.ends_with("/data.pkl"); });
  } catch (const InputError&) {
    return false;  // the file's own reader says what is wrong with it
  }
}

}  // namespace

void refuse_foreign_bytes(std::string_view bytes) {
  if (bytes.starts_with("version https://git-lfs"))
    fail("it is a Git LFS pointer, not the file itself; run `git lfs pull`");
  if (is_torch_file(bytes)) {
    fail(
        "it is a PyTorch file, as `torch.save` writes, and Tenet does not run its pickled code. Export a "
        "model with `torch.onnx.export`, and save tensors with `numpy.save` or "
        "`safetensors.torch.save_file`");
  }
}

void refuse_foreign_file(const std::string& path) {
  std::error_code reported_by_the_reader;
  if (std::filesystem::is_regular_file(path, reported_by_the_reader) && access(path.c_str(), R_OK) == 0)
    refuse_foreign_bytes(FileBytes(path, UINT64_MAX).view());
}

}  // namespace tenet
