#include "api/cli/report.h"

#include <nlohmann/json.hpp>

#include "ir/source.h"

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

}  // namespace

Json read_json(const std::string& path) {
  const std::string text = read_file(path);
  try {
    return from_document(Document::parse(text), 0);
  } catch (const std::exception& error) {
    fail("{}: it cannot be read as JSON: {}", path, error.what());
  }
}

void write_json(const std::string& path, const Json::Object& fields) {
  // Names come from users' files, which need not be valid UTF-8.
  write_file(path, ToDocument()(fields).dump(2, ' ', false, Document::error_handler_t::replace) + "\n");
}

void write_report(const std::string& path, Json::Object fields) {
  if (path.empty()) return;
  fields.emplace(fields.begin(), "format", kReportFormat);
  write_json(path, fields);
}

}  // namespace tenet::cli
