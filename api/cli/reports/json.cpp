#include "api/cli/reports/json.h"

#include <nlohmann/json.hpp>

#include "support/file_batch.h"
#include "support/source.h"

namespace tenet::cli {
namespace {

using Document = nlohmann::ordered_json;

struct ToDocument {
  Document operator()(const auto& scalar) const { return scalar; }
  Document operator()(const Json::List& items) const {
    Document list = Document::array();
    for (const Json& item : items) list.push_back(std::visit(*this, item.value));
    return list;
  }
  Document operator()(const Json::Object& fields) const {
    Document object = Document::object();
    for (const auto& [name, field] : fields) object[name] = std::visit(*this, field.value);
    return object;
  }
};

Json from_document(const Document& document, int depth) {
  constexpr int kDeepest = 64;
  if (depth > kDeepest) fail("it nests more than {} deep", kDeepest);
  if (document.is_array()) {
    Json::List items;
    for (const Document& item : document) items.push_back(from_document(item, depth + 1));
    return items;
  }
  if (document.is_object()) {
    Json::Object fields;
    for (const auto& [name, field] : document.items())
      fields.emplace_back(name, from_document(field, depth + 1));
    return fields;
  }
  if (document.is_boolean()) return document.get<bool>();
  if (document.is_number_unsigned()) return document.get<uint64_t>();
  if (document.is_number_integer()) return document.get<int64_t>();
  if (document.is_number()) return document.get<double>();
  return document.is_string() ? Json(document.get<std::string>()) : Json();
}

/// A negative indent gives one line.
std::string text_of(const Json::Object& fields, int indent = 2) {
  // Names come from users' files, which need not be valid UTF-8.
  return ToDocument()(fields).dump(indent, ' ', false, Document::error_handler_t::replace) + "\n";
}

}  // namespace

Json read_json(const std::string& path) {
  const std::string text = read_file(path);
  try {
    return from_document(Document::parse(text), 0);
  } catch (const std::exception& error) {
    fail("{}: it cannot be read as JSON: {}", path, error.what());
  }
}

void write_json(const std::string& path, const Json::Object& fields) { write_file(path, text_of(fields)); }

std::string canonical_path(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

std::string compact_json(const Json::Object& fields) { return text_of(fields, -1); }

void write_report(const std::string& path, Json::Object fields) {
  FileBatch alone;
  commit_with_report(alone, path, std::move(fields));
}

void commit_with_report(FileBatch& files, const std::string& path, Json::Object fields) {
  fields.emplace(fields.begin(), "format", kReportFormat);
  if (!path.empty()) files.add_or_write_through(path, text_of(fields));
  files.commit();
}

}  // namespace tenet::cli
