#pragma once

// Files that users give by mistake for a model, its data or a tensor.

#include <cstdint>
#include <string>
#include <string_view>

namespace tenet {

/// The Git LFS format keeps every pointer under this many bytes.
inline constexpr uint64_t kLongestLfsPointer = 1024;

/// Throws InputError, saying what the bytes are and what to do, if they are a Git LFS pointer or what
/// `torch.save` writes. The message does not name the file.
void refuse_foreign_bytes(std::string_view bytes);

/// The same for a regular file. It does not open anything else, so a pipe can still be read afterwards.
void refuse_foreign_file(const std::string& path);

}  // namespace tenet
