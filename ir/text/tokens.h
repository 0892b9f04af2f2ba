#pragma once

// The words of `.rules` and `.tenet` files.

#include <vector>

#include "support/source.h"

namespace tenet {

struct Token {
  enum class Kind : uint8_t { Name, Number, String, Symbol, Invalid, End };
  Kind kind;
  std::string text;  ///< a String's value without its quotes; for an Invalid token, what is wrong
  Location where;
};

/// A cursor over the tokens of one statement. A method that meets an Invalid token throws LocatedError,
/// so one bad statement does not hide the errors in the others.
class Tokens {
 public:
  /// The last token must be an End.
  explicit Tokens(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  const Token& peek(size_t ahead = 0) const;
  const Token& next();
  bool at_end() const { return peek().kind == Token::Kind::End; }

  /// Whether the token is the symbol or name `text`.
  bool at(std::string_view text, size_t ahead = 0) const;
  /// Steps past `text` if it comes next.
  bool accept(std::string_view text);

  void expect(std::string_view text);
  const Token& expect_name(std::string_view what);
  void expect_end() const;
  /// Throws "expected <what>, found ..." at the next token.
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  std::vector<Token> tokens_;
  size_t position_ = 0;
};

/// Drops a byte-order mark, and ends a line at each carriage return that has no line feed after it.
void normalize_text(std::string& text);

/// Splits a file into statements. One starts at each line that is not indented, and `#` starts a comment.
/// Names are ASCII; a "string" may hold any UTF-8 and the escapes `\\`, `\"` and `\xHH`.
std::vector<Tokens> split_statements(SourceFile file);

/// `text` as a String token.
std::string quoted_string(std::string_view text);

}  // namespace tenet
