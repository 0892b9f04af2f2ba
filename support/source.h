#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "support/error.h"

namespace tenet {

/// A text file that was built into the library. See tenet_embed in cmake/targets.cmake.
struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

struct SourceFile {
  std::string name;
  std::string text;
};

/// A place in a text. It keeps the text alive, so that a message can quote the line.
struct Location {
  std::shared_ptr<const SourceFile> file;
  size_t offset = 0;

  int line() const;    ///< from 1
  int column() const;  ///< from 1, in characters
};

/// As in "rules/mine.rules:7:1".
std::string format_as(const Location& where);

/// Bad input at a known place. `what()` gives the place, the message, and the line with a caret.
class LocatedError : public InputError {
 public:
  LocatedError(const Location& where, std::string_view message);
};

template <class... Args>
[[noreturn]] void fail_at(const Location& where, fmt::format_string<Args...> format, Args&&... args) {
  throw LocatedError(where, fmt::format(format, std::forward<Args>(args)...));
}

/// Runs `action`, and gives `where` to any InputError that has no place yet.
auto located(const Location& where, const auto& action) {
  try {
    return action();
  } catch (const LocatedError&) {
    throw;
  } catch (const InputError& error) {
    throw LocatedError(where, error.what());
  }
}

/// The bytes of a file. Throws InputError, naming the path and the cause.
std::string read_file(const std::string& path);

/// Replaces a file's bytes, making its folder if need be. Throws InputError, naming the path and the cause.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace tenet
