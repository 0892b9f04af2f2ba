#include "ir/text_file.h"

#include <filesystem>

#include "ir/file_bytes.h"
#include "ir/limits.h"

namespace tenet {
namespace {

enum class Encoding : uint8_t { Utf8, Utf16Little, Utf16Big };

/// Both languages start with an ASCII character, so UTF-16 shows even without a byte-order mark.
Encoding encoding_of(std::string_view bytes) {
  if (bytes.size() < 2) return Encoding::Utf8;
  if (bytes.starts_with("\xff\xfe") || (bytes[0] != '\0' && bytes[1] == '\0')) return Encoding::Utf16Little;
  if (bytes.starts_with("\xfe\xff") || (bytes[0] == '\0' && bytes[1] != '\0')) return Encoding::Utf16Big;
  return Encoding::Utf8;
}

[[noreturn]] void fail_at_nul(const std::string& path, size_t offset) {
  fail("{}: it is not text in UTF-8 or UTF-16: it has a NUL at byte {}", path, offset);
}

std::string from_utf16(std::string_view bytes, Encoding encoding, const std::string& path) {
  const size_t high = encoding == Encoding::Utf16Big ? 0 : 1;
  std::u16string units;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    units += static_cast<char16_t>(static_cast<uint8_t>(bytes[at + high]) << 8 |
                                   static_cast<uint8_t>(bytes[at + 1 - high]));
    if (units.back() == 0) fail_at_nul(path, at);
  }
  if (bytes.size() % 2 != 0) fail("{}: it is UTF-16, and ends in the middle of a character", path);
  try {
    // This is the standard library's one conversion that is neither deprecated nor tied to a locale.
    return std::filesystem::path(units).string();
  } catch (const std::filesystem::filesystem_error&) {
    fail("{}: it is not text in UTF-16: it has half of a surrogate pair", path);
  }
}

SourceFile read_text(const std::string& path, uint64_t most_bytes) {
  const FileBytes file(path, most_bytes);
  const std::string_view bytes = file.view();
  if (const Encoding encoding = encoding_of(bytes); encoding != Encoding::Utf8)
    return {path, from_utf16(bytes, encoding, path)};
  if (const size_t at = bytes.find('\0'); at != std::string_view::npos) fail_at_nul(path, at);
  return {path, std::string(bytes)};
}

}  // namespace

SourceFile read_rules_file(const std::string& path) { return read_text(path, kMaxRulesBytes); }

SourceFile read_program_file(const std::string& path) { return read_text(path, kMaxProgramBytes); }

}  // namespace tenet
