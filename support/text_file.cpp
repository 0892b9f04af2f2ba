#include "support/text_file.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/ConvertUTF.h>

#include "support/file_bytes.h"
#include "support/limits.h"

namespace tenet {
namespace {

/// Both languages start with an ASCII character, so UTF-16 shows even without a byte-order mark.
bool is_utf16(std::string_view bytes) {
  return llvm::hasUTF16ByteOrderMark({bytes.data(), bytes.size()}) ||
         (bytes.size() >= 2 && (bytes[0] == '\0') != (bytes[1] == '\0'));
}

SourceFile read_text(const std::string& path, uint64_t most_bytes) {
  const FileBytes file(path, most_bytes);
  const std::string_view bytes = file.view();
  const size_t width = is_utf16(bytes) ? 2 : 1;
  const std::string nul(width, '\0');
  for (size_t at = 0; (at = bytes.find(nul, at)) != std::string_view::npos; ++at) {
    if (at % width == 0) fail("{}: it is not text in UTF-8 or UTF-16: it has a NUL at byte {}", path, at);
  }
  if (width == 1) return {path, std::string(bytes)};
  if (bytes.size() % 2 != 0) fail("{}: it is UTF-16, and ends in the middle of a character", path);
  // LLVM reads unmarked text as little-endian.
  const std::string marked = std::string(bytes[0] == '\0' ? "\xfe\xff" : "").append(bytes);
  std::string text;
  if (!llvm::convertUTF16ToUTF8String(llvm::ArrayRef(marked.data(), marked.size()), text))
    fail("{}: it is not text in UTF-16: it has half of a surrogate pair", path);
  return {path, std::move(text)};
}

}  // namespace

SourceFile read_rules_file(const std::string& path) { return read_text(path, kMaxRulesBytes); }

SourceFile read_program_file(const std::string& path) { return read_text(path, kMaxProgramBytes); }

}  // namespace tenet
