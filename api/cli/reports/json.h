#pragma once

// The `--json` reports.

#include <nlohmann/json.hpp>
#include <string>

namespace tenet {
class FileBatch;
}

namespace tenet::cli {

/// The fields of an object stay in the order in which they were added.
using Json = nlohmann::ordered_json;

inline Json unless_empty(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json or_null(const auto& optional) { return optional ? Json(*optional) : Json(); }

Json list_of(const auto& items, const auto& to_json) {
  Json::array_t list;
  for (const auto& item : items) list.emplace_back(to_json(item));
  return list;
}

/// These two throw InputError.
Json read_json(const std::string& path);
void write_json(const std::string& path, const Json& fields);

/// On one line.
std::string compact_json(const Json& fields);

/// Rises only if a field is removed or changes its meaning.
inline constexpr int kReportFormat = 1;

/// Writes `format` and then `fields` to `path`; does nothing if that is empty. Throws InputError.
void write_report(const std::string& path, const Json& fields);

/// The same, but it commits `files` with the report, so that a failure to write any leaves all as they were.
void commit_with_report(FileBatch& files, const std::string& path, const Json& fields);

}  // namespace tenet::cli
