#include "api/cli/reports/json.h"

#include "support/file_batch.h"
#include "support/source.h"

namespace tenet::cli {
namespace {

/// A negative indent gives one line.
std::string dumped(const Json& fields, int indent = 2) {
  // Names come from users' files, which need not be valid UTF-8.
  return fields.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

Json read_json(const std::string& path) {
  // Copying a value recurses, so a deep one would overflow the stack.
  const auto check_depth = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    constexpr int kDeepest = 64;
    if (depth > kDeepest) fail("it nests more than {} deep", kDeepest);
    return true;
  };
  const std::string text = read_file(path);
  try {
    return Json::parse(text, check_depth);
  } catch (const std::exception& error) {
    fail("{}: it cannot be read as JSON: {}", path, error.what());
  }
}

void write_json(const std::string& path, const Json& fields) { write_file(path, dumped(fields)); }

std::string compact_json(const Json& fields) { return dumped(fields, -1); }

void write_report(const std::string& path, const Json& fields) {
  FileBatch alone;
  commit_with_report(alone, path, fields);
}

void commit_with_report(FileBatch& files, const std::string& path, const Json& fields) {
  Json report = {{"format", kReportFormat}};
  report.update(fields);
  if (!path.empty()) files.add_or_write_through(path, dumped(report));
  files.commit();
}

}  // namespace tenet::cli
