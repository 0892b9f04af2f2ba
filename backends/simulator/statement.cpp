#include "backends/simulator/statement.h"

#include <algorithm>
#include <charconv>
#include <ranges>

namespace tenet::simulator {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (at == text.size() || (depth == 0 && separators.find(text[at]) != std::string_view::npos)) {
      if (const std::string_view part = trimmed(text.substr(start, at - start)); !part.empty())
        parts.push_back(part);
      start = at + 1;
    } else {
      depth += text[at] == '{' || text[at] == '[' ? 1 : text[at] == '}' || text[at] == ']' ? -1 : 0;
    }
  }
  return parts;
}

Bits number_of(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  std::string_view digits = text.substr(is_negative ? 1 : 0);
  if (digits.ends_with('U')) digits.remove_suffix(1);
  const bool has_prefix = digits.size() > 1 && digits[0] == '0';
  const bool is_hexadecimal =
      has_prefix && std::string_view("xXfFdD").find(digits[1]) != std::string_view::npos;
  if (is_hexadecimal) digits.remove_prefix(2);
  Bits value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value,
                                            is_hexadecimal ? 16
                                            : has_prefix   ? 8
                                                           : 10);
  if (error != std::errc() || end != digits.end()) fault(Status::InvalidPtx, "`{}` is not a number", text);
  return is_negative ? -value : value;
}

Names::Names() {
  for (const std::string_view name : kSpecialRegisters) declare_registers(name, std::nullopt);
  declare_registers("_", std::nullopt);
  declare_registers(kCarry, std::nullopt);
}

Row Names::add(Bits value) {
  registers_.push_back(value);
  return registers_.size() - 1;
}

void Names::declare_registers(std::string_view name, std::optional<uint64_t> count) {
  if (count) {
    counts_[std::string(name)] = *count;
  } else {
    rows_[std::string(name)] = add(kHostile);
  }
}

void Names::declare_variable(std::string_view name, uint64_t address) {
  rows_[std::string(name)] = constant(address);
}

Row Names::row_named(std::string_view name) {
  const std::string key(name);
  if (const auto found = rows_.find(key); found != rows_.end()) return found->second;
  const size_t stem = key.find_last_not_of("0123456789") + 1;
  const auto family = counts_.find(key.substr(0, stem));
  if (family == counts_.end() || stem == key.size() || number_of(name.substr(stem)) >= family->second)
    fault(Status::InvalidPtx, "`{}` is not declared", name);
  return rows_[key] = add(kHostile);
}

Row Names::constant(Bits value) {
  const auto [entry, is_new] = constants_.try_emplace(value);
  if (is_new) entry->second = add(value);
  return entry->second;
}

Statement::Statement(std::string_view text, Names& names, UsedBytes used_bytes)
    : names_(names), used_bytes_(used_bytes) {
  const size_t head = std::min(text.find_first_of(kBlanks), text.size());
  modifiers_ = split(text.substr(0, head), ".");
  if (modifiers_.empty()) refuse();
  opcode_ = modifiers_.front();
  modifiers_.erase(modifiers_.begin());
  operands_ = split(text.substr(head), ",");
}

bool Statement::take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

std::optional<size_t> Statement::take_one_of(std::initializer_list<std::string_view> modifiers) {
  for (size_t position = 0; const std::string_view modifier : modifiers) {
    if (take(modifier)) return position;
    ++position;
  }
  return std::nullopt;
}

Type Statement::take_type() {
  for (const std::string_view modifier : modifiers_) {
    const std::optional<Type> type = Type::named(modifier);
    if (type && take(modifier)) return *type;
  }
  refuse();
}

std::optional<Type> Statement::last_type() const {
  for (const std::string_view modifier : std::views::reverse(modifiers_)) {
    if (const std::optional<Type> type = Type::named(modifier)) return type;
  }
  return std::nullopt;
}

std::string_view Statement::operand(size_t position) {
  if (position >= operands_.size()) fault(Status::InvalidPtx, "an operand is missing");
  operands_used_ = std::max(operands_used_, position + 1);
  return operands_[position];
}

Row Statement::row_of(std::string_view text) {
  const bool is_number = text[0] == '-' || (text[0] >= '0' && text[0] <= '9');
  return is_number ? names_.constant(number_of(text)) : names_.row_named(text);
}

std::vector<Row> Statement::rows(size_t position) {
  std::string_view text = operand(position);
  if (text.starts_with('{')) text = text.substr(1, text.size() - 2);
  std::vector<Row> all;
  for (const std::string_view part : split(text, ",|")) all.push_back(row_of(part));
  if (all.empty()) refuse();
  return all;
}

std::pair<Row, int64_t> Statement::address(size_t position) {
  const std::string_view text = operand(position);
  const std::vector<std::string_view> parts = split(text.substr(1, text.size() - 2), "+");
  if (!text.starts_with('[') || parts.empty() || parts.size() > 2)
    fault(Status::InvalidPtx, "`{}` is not an address", text);
  return {row_of(parts[0]), parts.size() == 2 ? static_cast<int64_t>(number_of(parts[1])) : 0};
}

void Statement::finish() const {
  if (!modifiers_.empty() || operands_used_ != operands_.size()) refuse();
}

void Statement::refuse() { fault(Status::InvalidPtx, "unknown instruction"); }

}  // namespace tenet::simulator
