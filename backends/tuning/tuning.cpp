#include "backends/tuning/tuning.h"

#include "backends/driver/compile_cache.h"
#include "backends/driver/encoding.h"
#include "backends/tuning/kernel_trials.h"
#include "ir/text/text.h"
#include "passes/opt/heuristics/search.h"

namespace tenet {
namespace {

class Tuner {
 public:
  Tuner(const CompileOptions& options, const Backend& backend, PassOptions passes)
      : options_(options),
        passes_(std::move(passes)),
        store_(options.cache_directory, options.cache_bytes),
        settings_(digest_of_settings(options, backend, passes_.target)) {
    passes_.observers.clear();
  }

  Picks picks_for(UOp kernel, const std::vector<bool>& constant) const {
    // A graph of its own keeps the trials, and their arrays, out of the program's.
    Graph graph;
    const UOp copy = copy_into(graph, kernel);
    const Digest key = digest_of(
        {bytes_of(settings_), "picks", std::string(constant.begin(), constant.end()), print_program(copy)});
    Picks picks;
    if (const std::optional<std::string> kept = store_.find(key)) {
      Decoder(*kept).read(picks);
      return picks;
    }
    KernelTrials runs(copy, constant, options_);
    const Trials trials{[&](const auto& actions) { return runs.seconds(actions); },
                        [&](const auto& actions) { return runs.is_right(actions); }};
    PassContext context(passes_);
    picks = search_actions(copy, constant, options_.beam, trials, context);
    Encoder entry;
    entry.add(picks);
    store_.insert(key, entry.bytes());
    return picks;
  }

 private:
  CompileOptions options_;
  PassOptions passes_;
  DiskStore store_;
  Digest settings_;
};

}  // namespace

ActionChooser searched_actions(const CompileOptions& options, const Backend& backend, PassOptions passes) {
  return [tuner = std::make_shared<const Tuner>(options, backend, std::move(passes))](
             KernelEditor& editor, const std::vector<bool>& constant) {
    // A kernel that writes a constant runs only once.
    Decisions decisions(constant[0] ? Picks() : tuner->picks_for(editor.kernel(), constant));
    apply_decisions(editor, constant, decisions);
  };
}

}  // namespace tenet
