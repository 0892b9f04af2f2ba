#include "api/viewer/page.h"

#include <absl/strings/escaping.h>
#include <zlib.h>

namespace tenet {

std::span<const EmbeddedFile> viewer_files();

namespace viewer {
namespace {

using cli::Json;

Json rule_entry(const UsedRule& used, const api::Proof& proof) {
  return {{"name", proof.rule},
          {"text", proof.definition.text},
          {"where", format_as(used.rule->where())},
          {"types", proof.definition.types},
          {"licences", proof.definition.licences},
          {"verdict", to_string(proof.verdict)},
          {"scope", proof.scope},
          {"failure", proof.verdict > api::Verdict::Bounded ? Json(proof.text) : Json()},
          {"uses", used.uses}};
}

/// Deflated, in base64. A browser can undo both, and no name in it can end its element.
std::string packed(const std::string& text) {
  uLongf size = compressBound(text.size());
  std::vector<Bytef> bytes(size);
  if (compress(bytes.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size()) != Z_OK)
    throw std::bad_alloc();
  return absl::Base64Escape({reinterpret_cast<const char*>(bytes.data()), size});
}

std::string files_ending(std::string_view ending) {
  std::string joined;
  for (const EmbeddedFile& file : viewer_files()) {
    if (file.path.ends_with(ending)) joined += file.text;
  }
  return joined;
}

}  // namespace

std::string page_of(Trace trace, std::span<const api::Proof> proofs, Json fields) {
  Json& rules = fields["rules"] = Json::array();
  for (size_t i = 0; i < trace.rules.size(); ++i) rules.push_back(rule_entry(trace.rules[i], proofs[i]));
  fields["steps"] = std::move(trace.steps);
  fields["kernels"] = std::move(trace.kernels);
  fields["rewrites"] = std::move(trace.rewrites);
  fields["texts"] = trace.texts.all();
  return fmt::format(fmt::runtime(files_ending(".html")), fmt::arg("style", files_ending(".css")),
                     fmt::arg("script", files_ending(".js")),
                     fmt::arg("trace", packed(cli::compact_json(fields))));
}

}  // namespace viewer
}  // namespace tenet
