#include "support/digest.h"

#include <llvm-c/blake3.h>

namespace tenet {

Digest digest_of(std::initializer_list<std::string_view> parts) {
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  for (const std::string_view part : parts) llvm_blake3_hasher_update(&hasher, part.data(), part.size());
  Digest digest;
  llvm_blake3_hasher_finalize(&hasher, digest.data(), digest.size());
  return digest;
}

}  // namespace tenet
