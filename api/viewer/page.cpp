#include "api/viewer/page.h"

#include <absl/strings/escaping.h>
#include <zlib.h>

#include "api/viewer/drawings.h"

namespace tenet {

std::span<const EmbeddedFile> viewer_files();

namespace viewer {
namespace {

using cli::Json;
using cli::list_of;
using cli::or_null;

Json::Object entry_of(const Step& step, Drawings& drawings) {
  Json::Object calls;
  for (const auto& [node, kernel] : step.calls) calls.emplace_back(fmt::format("n{}", node), kernel);
  return {{"name", step.name},
          {"part", step.part},
          {"kernel", or_null(step.kernel)},
          {"text", or_null(step.text)},
          {"nodes", step.nodes},
          {"svg", step.dot ? or_null(drawings.svg_of(*step.dot)) : Json()},
          {"calls", std::move(calls)},
          {"validation", step.validation}};
}

Json::Object entry_of(const Kernel& kernel) {
  return {{"name", kernel.name},
          {"actions", Json::List(kernel.actions.begin(), kernel.actions.end())},
          {"source", or_null(kernel.source)},
          {"launch", kernel.launch},
          {"operations", kernel.operations},
          {"bytes", kernel.bytes},
          {"calls", kernel.calls},
          {"seconds", or_null(kernel.seconds)}};
}

Json::Object entry_of(const UsedRule& used, const api::Proof& proof) {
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

std::string page_of(Trace trace, std::span<const api::Proof> proofs, Json::Object fields) {
  Drawings drawings(trace.texts);
  fields.emplace_back("steps",
                      list_of(trace.steps, [&](const Step& step) { return entry_of(step, drawings); }));
  fields.emplace_back("kernels",
                      list_of(trace.kernels, [](const Kernel& kernel) { return entry_of(kernel); }));
  fields.emplace_back("rewrites", list_of(trace.rewrites, [](const Rewrite& rewrite) {
                        return Json::List{rewrite.rule, rewrite.step, rewrite.before, rewrite.after,
                                          rewrite.legend};
                      }));
  Json::List rules;
  for (size_t i = 0; i < trace.rules.size(); ++i) rules.emplace_back(entry_of(trace.rules[i], proofs[i]));
  fields.emplace_back("rules", std::move(rules));
  fields.emplace_back("texts", Json::List(trace.texts.all().begin(), trace.texts.all().end()));

  return fmt::format(fmt::runtime(files_ending(".html")), fmt::arg("style", files_ending(".css")),
                     fmt::arg("script", files_ending(".js")),
                     fmt::arg("trace", packed(cli::compact_json(fields))));
}

}  // namespace viewer
}  // namespace tenet
