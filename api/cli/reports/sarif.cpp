#include "api/cli/reports/sarif.h"

#include <fmt/format.h>

#include <cctype>
#include <filesystem>

namespace tenet::cli {
namespace {

Json text_of(std::string_view text) { return {{"text", text}}; }

/// Code scanning wants paths from the repository's root, which is where CI runs commands.
std::string uri_of(const std::string& file) {
  std::filesystem::path path = std::filesystem::path(file).lexically_normal();
  std::error_code no_folder;
  const std::filesystem::path relative = path.lexically_relative(std::filesystem::current_path(no_folder));
  if (path.is_absolute() && !relative.empty() && *relative.begin() != "..") path = relative;
  std::string uri = path.is_absolute() ? "file://" : "";
  for (const unsigned char byte : path.string()) {
    const bool is_plain = std::isalnum(byte) != 0 ||
                          std::string_view("/-._~").find(static_cast<char>(byte)) != std::string_view::npos;
    uri += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

Json driver(std::span<const SarifCheck> kinds) {
  Json::array_t checks;
  for (const auto& [id, level, summary, help] : kinds) {
    checks.push_back({{"id", id},
                      {"shortDescription", text_of(summary)},
                      {"fullDescription", text_of(fmt::format("{}.", summary))},
                      {"help", text_of(help)},
                      {"defaultConfiguration", {{"level", level}}}});
  }
  return {{"name", "tenet"}, {"version", TENET_VERSION}, {"rules", checks}};
}

}  // namespace

Json sarif_location(const std::string& file, const Json& region) {
  Json place = {{"artifactLocation", {{"uri", uri_of(file)}}}};
  if (!region.is_null()) place["region"] = region;
  return {{"physicalLocation", place}};
}

Json sarif_result(std::string_view check, const char* level, std::string_view message, const Json& location,
                  const Json& fingerprints) {
  return {{"ruleId", check},
          {"level", level},
          {"message", text_of(message)},
          {"locations", Json::array({location})},
          {"partialFingerprints", fingerprints}};
}

Json sarif_log(std::span<const SarifCheck> checks, const Json::array_t& results) {
  const Json run = {
      {"tool", {{"driver", driver(checks)}}}, {"columnKind", "unicodeCodePoints"}, {"results", results}};
  return {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
          {"version", "2.1.0"},
          {"runs", Json::array({run})}};
}

}  // namespace tenet::cli
