#include "support/source.h"

#include <algorithm>

#include "support/file_batch.h"
#include "support/file_bytes.h"

namespace tenet {
namespace {

constexpr size_t kLongestQuote = 200;

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) != 0x80; }

std::string_view text_before(const Location& where) {
  return std::string_view(where.file->text).substr(0, where.offset);
}

size_t line_start(const Location& where) { return text_before(where).rfind('\n') + 1; }

std::string describe(const Location& where, std::string_view message) {
  std::string text = fmt::format("{}: error: {}", where, message);
  if (!where.file) return text;
  const std::string_view rest = std::string_view(where.file->text).substr(line_start(where));
  std::string line(rest.substr(0, rest.find_first_of("\r\n")));
  std::ranges::replace(line, '\t', ' ');
  const bool printable = std::ranges::none_of(line, [](unsigned char byte) { return byte < ' '; });
  if (line.empty() || line.size() > kLongestQuote || !printable) return text;
  return fmt::format("{}\n  {}\n  {:>{}}", text, line, '^', where.column());
}

}  // namespace

int Location::line() const { return 1 + static_cast<int>(std::ranges::count(text_before(*this), '\n')); }

int Location::column() const {
  return 1 + static_cast<int>(
                 std::ranges::count_if(text_before(*this).substr(line_start(*this)), starts_character));
}

std::string format_as(const Location& where) {
  return where.file ? fmt::format("{}:{}:{}", where.file->name, where.line(), where.column()) : "<unknown>";
}

LocatedError::LocatedError(const Location& where, std::string_view message)
    : InputError(describe(where, message)) {}

std::string read_file(const std::string& path) { return std::string(FileBytes(path, UINT64_MAX).view()); }

void write_file(const std::string& path, std::string_view bytes) {
  FileBatch batch;
  batch.add_or_write_through(path, bytes);
  batch.commit();
}

}  // namespace tenet
