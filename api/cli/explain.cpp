#include "api/cli/explain.h"

#include "passes/fusion/explain.h"

namespace tenet::cli {

void explain_fusions(UOp sink, const CompileOptions& options, std::FILE* out, Json::Object& report) {
  FusionLog log(target_of(options), granted_by(options.math));
  CompileOptions observed = options;
  observed.observers.push_back(&log);
  emit(sink, "kernel-graph", observed);

  Json::List entries;
  for (const FusionClass& known : fusion_classes()) {
    fmt::print(out, "{}: {}\n", known.name, known.summary);
    const size_t before = entries.size();
    for (const auto& [note, count] : log.notes()) {
      if (note.fusion != known.id) continue;
      fmt::print(out, "  {:<4}{}{}: {}\n", note.happened ? "yes" : "no", note.subject,
                 count > 1 ? fmt::format(" ({} times)", count) : "", note.reason);
      entries.emplace_back(Json::Object{{"class", known.name},
                                        {"happened", note.happened},
                                        {"subject", note.subject},
                                        {"reason", note.reason},
                                        {"count", count}});
    }
    if (entries.size() == before)
      fmt::print(out, "  {}\n", known.is_pending() ? "it has no rule yet" : "nothing here calls for it");
  }
  report.emplace_back("fusions", std::move(entries));
}

}  // namespace tenet::cli
