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

}  // namespace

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
