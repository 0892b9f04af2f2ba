#include "api/cli/explain.h"

namespace tenet::cli {

Json::List fusion_entries(const FusionLog& log) {
  Json::List entries;
  for (const auto& [note, count] : log.notes()) {
    entries.emplace_back(Json::Object{{"class", info(note.fusion).name},
                                      {"happened", note.happened},
                                      {"subject", note.subject},
                                      {"reason", note.reason},
                                      {"count", count}});
  }
  return entries;
}

void explain_fusions(UOp sink, const CompileOptions& options, std::FILE* out, Json::Object& report) {
  FusionLog log(target_of(options), granted_by(options.math));
  CompileOptions observed = options;
  observed.observers.push_back(&log);
  emit(sink, "kernel-graph", observed);

  for (const FusionClass& known : fusion_classes()) {
    fmt::print(out, "{}: {}\n", known.name, known.summary);
    bool has_notes = false;
    for (const auto& [note, count] : log.notes()) {
      if (note.fusion != known.id) continue;
      fmt::print(out, "  {:<4}{}{}: {}\n", note.happened ? "yes" : "no", note.subject,
                 count > 1 ? fmt::format(" ({} times)", count) : "", note.reason);
      has_notes = true;
    }
    if (!has_notes)
      fmt::print(out, "  {}\n", known.is_pending() ? "it has no rule yet" : "nothing here calls for it");
  }
  report.emplace_back("fusions", fusion_entries(log));
}

}  // namespace tenet::cli
