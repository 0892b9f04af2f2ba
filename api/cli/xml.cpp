#include "api/cli/xml.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace tenet::cli {
namespace {

/// The bytes of the character that starts `text`, or 0 if that is not UTF-8 or XML may not hold it.
size_t character_length(std::string_view text) {
  const auto byte = [&](size_t at) { return static_cast<unsigned char>(text[at]); };
  if (byte(0) < 0x80) return byte(0) >= ' ' || byte(0) == '\n' || byte(0) == '\t' ? 1 : 0;
  const auto length = static_cast<size_t>(std::countl_one(byte(0)));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = byte(0) & (0x7fU >> length);
  for (size_t at = 1; at < length; ++at) {
    if (std::countl_one(byte(at)) != 1) return 0;
    code = code << 6 | (byte(at) & 0x3fU);
  }
  const bool is_allowed = length == 2 ? code >= 0x80
                          : length == 3
                              ? (code >= 0x800 && code < 0xd800) || (code >= 0xe000 && code < 0xfffe)
                              : code >= 0x10000 && code <= 0x10ffff;
  return is_allowed ? length : 0;
}

}  // namespace

std::string xml_escaped(std::string_view text) {
  std::string xml;
  while (!text.empty()) {
    const size_t length = character_length(text);
    switch (text[0]) {
      case '&': xml += "&amp;"; break;
      case '<': xml += "&lt;"; break;
      case '>': xml += "&gt;"; break;
      case '"': xml += "&quot;"; break;
      default: xml += length == 0 ? "\uFFFD" : text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return xml;
}

}  // namespace tenet::cli
