#include "ir/text/foreign_spellings.h"

#include <fmt/format.h>
#include <llvm/Support/ConvertUTF.h>

#include <array>

namespace tenet {
namespace {

struct Spelling {
  std::string_view foreign;
  std::string_view ours;
  std::string_view name = {};  ///< for a character that would not be recognised by its look
};

constexpr auto kSpellings = std::to_array<Spelling>({
    {"&&", "`and`"},
    {"||", "`or`"},
    {"!", "`not`"},
    {"?", "`where(c, a, b)`", "`c ? a : b`"},
    {"/*", "`#` before each line of a comment"},
    {"'", "`\"`"},
    {"\x1b[", "nothing", "this colour code from a terminal"},
    {"\u2212", "`-`", "this typographic minus sign (U+2212)"},
    {"\u2010", "`-`", "this typographic hyphen (U+2010)"},
    {"\u2011", "`-`", "this no-break hyphen (U+2011)"},
    {"\u2013", "`-`", "this en dash (U+2013)"},
    {"\u2014", "`-`", "this em dash (U+2014)"},
    {"\u2018", "`\"`", "this typographic quote (U+2018)"},
    {"\u2019", "`\"`", "this typographic quote (U+2019)"},
    {"\u201c", "`\"`", "this typographic quote (U+201C)"},
    {"\u201d", "`\"`", "this typographic quote (U+201D)"},
    {"\u201e", "`\"`", "this typographic quote (U+201E)"},
    {"\u00a0", "a plain space", "this no-break space (U+00A0)"},
    {"\u202f", "a plain space", "this no-break space (U+202F)"},
    {"\u2009", "a plain space", "this thin space (U+2009)"},
    {"\u3000", "a plain space", "this wide space (U+3000)"},
    {"\u200b", "nothing", "this zero-width space (U+200B)"},
    {"\ufeff", "nothing", "this byte-order mark (U+FEFF)"},
    {"\u2026", "`..`"},
    {"\u00d7", "`*`"},
    {"\u00b7", "`*`"},
    {"\u2217", "`*`"},
    {"\u00f7", "`/` or `//`"},
    {"\u2264", "`<=`"},
    {"\u2265", "`>=`"},
    {"\u2260", "`!=`"},
    {"\u2192", "`=>` in a rule, or `->` in a function,"},
    {"\u21d2", "`=>`"},
    {"\u2227", "`and`"},
    {"\u2228", "`or`"},
    {"\u00ac", "`not`"},
    {"\u221e", "`inf`"},
});

}  // namespace

std::string advice_on_spelling(std::string_view text) {
  for (const auto& [foreign, ours, name] : kSpellings) {
    if (foreign[0] != text[0] || !text.starts_with(foreign)) continue;
    return name.empty() ? fmt::format("write {} for `{}`", ours, foreign)
                        : fmt::format("write {} for {}", ours, name);
  }
  return "";
}

std::string describe_unexpected(std::string_view text) {
  if (text[0] > ' ' && text[0] <= '~') return fmt::format("unexpected character `{}`", text[0]);
  const auto* bytes = reinterpret_cast<const llvm::UTF8*>(text.data());
  const std::string_view character = text.substr(0, llvm::getUTF8SequenceSize(bytes, bytes + text.size()));
  if (character.size() > 1)
    return fmt::format("unexpected character {:?}; only comments and strings may go beyond ASCII", character);
  return fmt::format("unexpected byte 0x{:02x}", bytes[0]);
}

}  // namespace tenet
