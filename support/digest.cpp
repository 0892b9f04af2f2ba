#include "support/digest.h"

#include <llvm/Support/BLAKE3.h>

namespace tenet {

Digest digest_of(std::initializer_list<std::string_view> parts) {
  llvm::BLAKE3 hasher;
  for (const std::string_view part : parts) hasher.update(part);
  return hasher.final();
}

}  // namespace tenet
