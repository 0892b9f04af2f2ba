#include "ir/text/tokens.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "ir/text/foreign_spellings.h"
#include "support/limits.h"

namespace tenet {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::array<std::string_view, 11> kPairs = {"=>", "==", "!=", "<=", ">=", "<<",
                                                     ">>", "//", "**", "..", "->"};
constexpr std::string_view kSingles = "+-*/%&|^~<>()[]{},:;=";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_word(char c) { return is_letter(c) || is_digit(c); }

/// A token and the number of bytes that it takes.
struct Lexeme {
  Token::Kind kind;
  size_t length;
  std::string text;
};

Lexeme verbatim(Token::Kind kind, std::string_view rest, size_t length) {
  return {kind, length, std::string(rest.substr(0, length))};
}

/// Takes everything that could belong to a number; Scalar::parse judges it once its type is known.
Lexeme scan_number(std::string_view rest) {
  const std::string_view exponents = rest.starts_with("0x") || rest.starts_with("0X") ? "pP" : "eE";
  size_t length = 1;
  for (; length < rest.size(); ++length) {
    const char c = rest[length];
    const bool sign = (c == '+' || c == '-') && exponents.find(rest[length - 1]) != std::string_view::npos;
    const bool point = c == '.' && !rest.substr(length).starts_with("..");
    if (!is_word(c) && !sign && !point) break;
  }
  return verbatim(Token::Kind::Number, rest, length);
}

Lexeme scan_string(std::string_view line) {
  std::string value;
  for (size_t i = 1; i < line.size(); ++i) {
    if (line[i] == '"') return {Token::Kind::String, i + 1, std::move(value)};
    const std::string_view escape = line.substr(i, 4);
    unsigned char byte = 0;
    if (line[i] != '\\') {
      // Weights make strings of gigabytes, which should be copied in one step.
      const auto* end =
          std::find_if(line.begin() + i, line.end(), [](char c) { return c == '"' || c == '\\'; });
      value.append(line.begin() + i, end);
      i = end - line.begin() - 1;
    } else if (escape.starts_with("\\\\") || escape.starts_with("\\\"")) {
      value += line[++i];
    } else if (escape.size() == 4 && escape[1] == 'x' &&
               std::from_chars(&escape[2], &escape[3] + 1, byte, 16).ptr == &escape[3] + 1) {
      value += static_cast<char>(byte);
      i += 3;
    } else {
      return {Token::Kind::Invalid, line.size(), R"(a string's escapes are \\, \" and \xHH)"};
    }
  }
  return {Token::Kind::Invalid, line.size(), "this string has no closing quote"};
}

bool is_c_spelling(std::string_view rest) {
  return rest.starts_with("&&") || rest.starts_with("||") || rest.starts_with("/*");
}

/// `rest` runs to the end of its line.
Lexeme scan(std::string_view rest) {
  const char first = rest[0];
  if (is_letter(first))
    return verbatim(Token::Kind::Name, rest, std::ranges::find_if_not(rest, is_word) - rest.begin());
  if (is_digit(first) || (first == '.' && rest.size() > 1 && is_digit(rest[1]))) return scan_number(rest);
  if (first == '"') return scan_string(rest);
  if (std::ranges::find(kPairs, rest.substr(0, 2)) != kPairs.end())
    return verbatim(Token::Kind::Symbol, rest, 2);
  if (kSingles.find(first) != std::string_view::npos && !is_c_spelling(rest))
    return verbatim(Token::Kind::Symbol, rest, 1);
  const std::string advice = advice_on_spelling(rest);
  return {Token::Kind::Invalid, rest.size(), advice.empty() ? describe_unexpected(rest) : advice};
}

/// Calls `visit(lexeme, offset, starts_statement)` for each token.
void scan_all(std::string_view text, const auto& visit) {
  for (size_t start = 0; start < text.size();) {
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    for (size_t at = 0; (at = line.find_first_not_of(" \t\r\f", at)) < line.size() && line[at] != '#';) {
      Lexeme lexeme = scan(line.substr(at));
      const size_t length = lexeme.length;
      visit(std::move(lexeme), start + at, at == 0);
      at += length;
    }
    start += line.size() + 1;
  }
}

/// A token takes far more memory than its text, so they are counted before any is kept.
void check_token_count(const SourceFile& file) {
  if (file.text.size() <= kMaxTokens) return;
  size_t count = 0;
  scan_all(file.text, [&](const Lexeme& /*lexeme*/, size_t /*offset*/, bool /*starts_statement*/) {
    if (++count > kMaxTokens)
      fail("{}: it has more than the limit of {} names, numbers and symbols", file.name, kMaxTokens);
  });
}

std::string_view advice_on(const Token& found, std::string_view expected) {
  if (found.kind != Token::Kind::Symbol) return "";
  if (found.text == "//") return "; a comment starts with `#`";
  if (found.text == "->") return "; a rule is written `pattern => result`";
  const bool may_compare = found.text == "=" && !expected.starts_with("`:`") && !expected.starts_with("a ");
  return may_compare ? "; equality is written `==`" : "";
}

}  // namespace

const Token& Tokens::peek(size_t ahead) const {
  const Token& token = tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
  if (token.kind == Token::Kind::Invalid) fail_at(token.where, "{}", token.text);
  return token;
}

const Token& Tokens::next() {
  const Token& token = peek();
  ++position_;
  return token;
}

bool Tokens::at(std::string_view text, size_t ahead) const {
  const Token& token = peek(ahead);
  // Reading the shipped rules is part of every compilation, and most tests here fail on the first character.
  return (token.kind == Token::Kind::Symbol || token.kind == Token::Kind::Name) && token.text[0] == text[0] &&
         token.text == text;
}

bool Tokens::accept(std::string_view text) {
  if (!at(text)) return false;
  ++position_;
  return true;
}

void Tokens::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(fmt::format("`{}`", text));
}

const Token& Tokens::expect_name(std::string_view what) {
  if (peek().kind != Token::Kind::Name) fail_expecting(what);
  return next();
}

void Tokens::expect_end() const {
  if (!at_end()) fail_expecting("the end of the statement");
}

void Tokens::fail_expecting(std::string_view what) const {
  if (at_end()) fail_at(peek().where, "expected {}, found the end of the statement", what);
  fail_at(peek().where, "expected {}, found `{}`{}", what, peek().text, advice_on(peek(), what));
}

void normalize_text(std::string& text) {
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  for (size_t at = 0; (at = text.find('\r', at)) != std::string::npos; ++at) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
}

std::vector<Tokens> split_statements(SourceFile file) {
  normalize_text(file.text);
  check_token_count(file);
  const auto source = std::make_shared<const SourceFile>(std::move(file));

  std::vector<Tokens> statements;
  std::vector<Token> tokens;
  size_t last_end = 0;
  const auto finish_statement = [&] {
    if (tokens.empty()) return;
    tokens.push_back({Token::Kind::End, "", {source, last_end}});
    statements.emplace_back(
        std::vector(std::move_iterator(tokens.begin()), std::move_iterator(tokens.end())));
    tokens.clear();
  };
  scan_all(source->text, [&](Lexeme lexeme, size_t offset, bool starts_statement) {
    if (starts_statement) finish_statement();
    tokens.push_back({lexeme.kind, std::move(lexeme.text), {source, offset}});
    last_end = offset + lexeme.length;
  });
  finish_statement();
  return statements;
}

std::string quoted_string(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += static_cast<unsigned char>(c) < ' ' ? fmt::format("\\x{:02x}", c) : std::string(1, c);
  }
  return result + '"';
}

}  // namespace tenet
