#include "backends/tuning/tuning.h"

#include "backends/driver/compile_cache.h"
#include "backends/driver/encoding.h"
#include "backends/tuning/kernel_trials.h"
#include "ir/text/text.h"
#include "passes/opt/heuristics/search.h"

namespace tenet {

ActionChooser searched_actions(const CompileOptions& options, const Backend& backend, PassOptions passes) {
  passes.observers.clear();
  const auto store = std::make_shared<const DiskStore>(options.cache_directory, options.cache_bytes);
  const Digest settings = digest_of_settings(options, backend.version(), passes.target);

  const auto picks_for = [=](UOp kernel, const std::vector<bool>& constant) {
    // A graph of its own keeps the trials, and their arrays, out of the program's.
    Graph graph;
    const UOp copy = copy_into(graph, kernel);
    const Digest key = digest_of(
        {bytes_of(settings), "picks", std::string(constant.begin(), constant.end()), print_program(copy)});
    Picks picks;
    if (const std::optional<std::string> kept = store->find(key)) {
      Decoder(*kept).read(picks);
      return picks;
    }
    KernelTrials runs(copy, constant, options);
    const Trials trials{[&](const auto& actions) { return runs.seconds(actions); },
                        [&](const auto& actions) { return runs.is_right(actions); }};
    PassContext context(passes);
    picks = search_actions(copy, constant, options.beam, trials, context);
    Encoder entry;
    entry.add(picks);
    store->insert(key, entry.bytes());
    return picks;
  };
  return [picks_for](KernelEditor& editor, const std::vector<bool>& constant) {
    // A kernel that writes a constant runs only once.
    Decisions decisions(constant[0] ? Picks() : picks_for(editor.kernel(), constant));
    apply_decisions(editor, constant, decisions);
  };
}

}  // namespace tenet
