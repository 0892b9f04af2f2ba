#pragma once

// The `--json` reports. Commands build them from these plain values, so only one file pays for compiling
// the JSON library.

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace tenet {
class FileBatch;
}

namespace tenet::cli {

struct Json {
  using List = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;  ///< written in this order

  Json() = default;  ///< null
  Json(bool flag) : value(flag) {}
  Json(std::signed_integral auto number) : value(int64_t{number}) {}
  Json(std::unsigned_integral auto number) : value(uint64_t{number}) {}
  Json(double number) : value(number) {}
  Json(const char* text) : value(std::string(text)) {}
  Json(std::string_view text) : value(std::string(text)) {}
  Json(std::string text) : value(std::move(text)) {}
  Json(List items) : value(std::move(items)) {}
  Json(Object fields) : value(std::move(fields)) {}

  bool operator==(const Json&) const = default;

  std::variant<std::nullptr_t, bool, int64_t, uint64_t, double, std::string, List, Object> value;
};

inline Json unless_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json or_null(const auto& optional) { return optional ? Json(*optional) : Json(); }

Json list_of(const auto& items, const auto& to_json) {
  Json::List list;
  for (const auto& item : items) list.emplace_back(to_json(item));
  return list;
}

/// These two throw InputError. A whole number is read as unsigned unless it is negative.
Json read_json(const std::string& path);
void write_json(const std::string& path, const Json::Object& fields);

/// The same for any two paths of one file, whether or not it exists.
std::string canonical_path(const std::string& path);

/// On one line.
std::string compact_json(const Json::Object& fields);

/// Rises only if a field is removed or changes its meaning.
inline constexpr int kReportFormat = 1;

/// Writes `format` and then `fields` to `path`; does nothing if that is empty. Throws InputError.
void write_report(const std::string& path, Json::Object fields);

/// The same, but it commits `files` with the report, so that a failure to write any leaves all as they were.
void commit_with_report(FileBatch& files, const std::string& path, Json::Object fields);

}  // namespace tenet::cli
