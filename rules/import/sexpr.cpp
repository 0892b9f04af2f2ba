#include "rules/import/sexpr.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tenet {
namespace {

constexpr size_t kMaxNesting = 200;

/// Where the comment that starts at `at` ends. They nest.
size_t end_of_block_comment(std::string_view text, size_t at) {
  for (int depth = 0; at < text.size(); ++at) {
    const std::string_view pair = text.substr(at, 2);
    if (pair != "(;" && pair != ";)") continue;
    depth += pair == "(;" ? 1 : -1;
    if (++at; depth == 0) return at + 1;
  }
  return std::string::npos;
}

size_t end_of_string(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
  return at < text.size() ? at + 1 : std::string::npos;
}

}  // namespace

std::string format_as(const Sexpr& form) {
  if (form.kind == Sexpr::Kind::List) return fmt::format("({})", fmt::join(form.items, " "));
  return form.is_atom() ? form.text : fmt::format("\"{}\"", form.text);
}

std::vector<Sexpr> parse_sexprs(const Location& start, size_t end) {
  const std::string_view text = std::string_view(start.file->text).substr(0, end);
  std::vector<Sexpr> open = {{Sexpr::Kind::List}};
  for (size_t at = start.offset; (at = text.find_first_not_of(" \t\r\n\f", at)) < text.size();) {
    const auto refuse = [&](std::string_view message) { fail_at({start.file, at}, "{}", message); };
    size_t next = at + 1;
    if (text[at] == ';') {
      next = std::min(text.find('\n', at), text.size());
    } else if (text.substr(at, 2) == "(;" && text.substr(at, 3) != "(;;") {
      next = end_of_block_comment(text, at);
      if (next == std::string::npos) refuse("this comment has no `;)`");
    } else if (text[at] == '(') {
      if (open.size() > kMaxNesting) refuse("the brackets nest too deep");
      open.push_back({.kind = Sexpr::Kind::List, .offset = at});
    } else if (text[at] == ')') {
      if (open.size() == 1) refuse("this `)` closes nothing");
      open[open.size() - 2].items.push_back(std::move(open.back()));
      open.pop_back();
    } else if (text[at] == '"') {
      next = end_of_string(text, at);
      if (next == std::string::npos) refuse("this string has no closing quote");
      open.back().items.push_back(
          {Sexpr::Kind::String, std::string(text.substr(at + 1, next - at - 2)), {}, at});
    } else {
      if (text[at] != '@') next = std::min(text.find_first_of(" \t\r\n\f();\"@", at), text.size());
      open.back().items.push_back({Sexpr::Kind::Atom, std::string(text.substr(at, next - at)), {}, at});
    }
    at = next;
  }
  if (open.size() > 1) fail_at({start.file, open[1].offset}, "this `(` is never closed");
  return std::move(open[0].items);
}

}  // namespace tenet
