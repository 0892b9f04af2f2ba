#include "rules/language/type_ranges.h"

#include <algorithm>

#include "support/suggest.h"

namespace tenet {
namespace {

constexpr size_t kMaxTypeNames = 4;
constexpr std::array<std::string_view, 5> kClasses = {"ints", "signed", "unsigned", "floats", "any"};

bool belongs_to(DType type, std::string_view word) {
  if (word == "ints") return is_machine_int(type);
  if (word == "signed") return is_signed(type);
  if (word == "unsigned") return is_unsigned(type);
  if (word == "floats") return is_float(type);
  return word == "any" || word == name_of(type);
}

void start_named_range(Tokens& tokens, std::vector<TypeWords>& ranges) {
  const Token& name = tokens.expect_name("a name for the type");
  if (!ranges.empty() && ranges[0].name.empty())
    fail_at(name.where, "name every type, as in `T in ints, U in ints`");
  if (dtype_named(name.text) || std::ranges::count(kClasses, name.text) != 0 ||
      std::ranges::count(ranges, name.text, &TypeWords::name) != 0) {
    fail_at(name.where, "`{}` already names a type", name.text);
  }
  if (ranges.size() == kMaxTypeNames) fail_at(name.where, "a rule names at most {} types", kMaxTypeNames);
  ranges.push_back({name.text});
  tokens.expect("in");
}

/// Reads the end of `u1..u8`, and adds each width after the first.
void add_widths(const Token& first, Tokens& tokens, std::vector<std::string>& words) {
  const DType from = any_dtype_named(first.text).value_or(DType::Void);
  const DType to = any_dtype_named(tokens.expect_name("a type").text).value_or(DType::Void);
  if (!is_machine_int(from) || !is_machine_int(to) || is_signed(from) != is_signed(to) ||
      bit_width(from) > bit_width(to))
    fail_at(first.where, "a range of types runs over widths, as in `u1..u8`");
  for (int width = bit_width(from) + 1; width <= bit_width(to); ++width)
    words.emplace_back(name_of(integer_type(width, is_signed(from))));
}

}  // namespace

std::vector<DType> types_named(std::string_view word) {
  if (const std::optional<DType> type = any_dtype_named(word)) return {*type};
  std::vector<DType> types(kMachineTypes.begin(), kMachineTypes.end());
  types.push_back(DType::Index);
  std::erase_if(types, [&](DType type) { return !belongs_to(type, word); });
  return types;
}

bool TypeWords::admits(DType type) const {
  return std::ranges::any_of(words, [&](const std::string& word) { return belongs_to(type, word); });
}

TypeRange TypeWords::range() const {
  TypeRange range = {name};
  for (const std::string& word : words) {
    for (const DType type : types_named(word)) {
      if (std::ranges::count(range.types, type) == 0) range.types.push_back(type);
    }
  }
  return range;
}

std::vector<TypeWords> parse_for(Tokens& tokens) {
  std::vector<TypeWords> ranges;
  if (!tokens.accept("for")) return ranges;
  do {
    if (tokens.at("in", 1)) start_named_range(tokens, ranges);
    if (ranges.empty()) ranges.emplace_back();
    const Token& word = tokens.expect_name("a type");
    if (types_named(word.text).empty()) {
      std::vector<std::string_view> names(kClasses.begin(), kClasses.end());
      for (const DType type : types_named("any")) names.push_back(name_of(type));
      fail_at(word.where, "`{}` is neither a type nor one of ints, signed, unsigned, floats and any{}",
              word.text, did_you_mean(word.text, names));
    }
    ranges.back().words.push_back(word.text);
    if (tokens.accept("..")) add_widths(word, tokens, ranges.back().words);
  } while (tokens.accept(","));
  return ranges;
}

std::string describe(std::span<const TypeChoice> types) {
  if (types[0].name.empty()) return std::string(name_of(types[0].dtype));
  std::string text;
  for (const auto& [name, dtype] : types)
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", name, dtype);
  return text;
}

std::optional<DType> type_named(std::string_view name, std::span<const TypeChoice> types) {
  const auto choice = std::ranges::find(types, name, &TypeChoice::name);
  return choice == types.end() ? any_dtype_named(name) : choice->dtype;
}

bool changes_sign(const Expr& expr) {
  return expr.kind == Expr::Kind::Call && expr.op != Op::Call && expr.operands.size() == 1 &&
         (expr.text == "signed" || expr.text == "unsigned");
}

std::optional<DType> type_spelt(const Expr& expr, std::span<const TypeChoice> types) {
  if (expr.kind == Expr::Kind::Name) return type_named(expr.text, types);
  const std::optional<DType> inner = changes_sign(expr) ? type_spelt(expr.operands[0], types) : std::nullopt;
  if (!inner || inner == DType::Index || inner == DType::Void) return std::nullopt;
  return integer_type(bit_width(*inner), expr.text == "signed");
}

}  // namespace tenet
