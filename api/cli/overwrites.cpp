#include "api/cli/overwrites.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "api/cli/arrays.h"
#include "api/cli/model.h"
#include "api/viewer/inspection.h"
#include "support/file_ending.h"

namespace tenet::cli {
namespace {

/// The files that one command reads, and those that it has so far said it will write.
class FileUses {
 public:
  FileUses& reads(const std::vector<std::string>& paths, const std::string& role) {
    for (const std::string& path : paths) read(path, role);
    return *this;
  }

  FileUses& reads_model(const std::string& path) {
    if (read(path, "the model") && has_ending(path, ".onnx")) models_.push_back(path);
    return *this;
  }

  FileUses& reads_rules(const std::vector<std::string>& paths, const std::string& role = "the rules") {
    for (const std::string& path : paths)
      reads({path}, role).reads(viewer::used_files(path), "a file that the rules use");
    return *this;
  }

  FileUses& reads_inputs(const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) {
      const auto [name, path] = split_input_entry(entry);
      read(path, name ? fmt::format("the input {:?}", *name) : "an input", name);
    }
    return *this;
  }

  FileUses& reads(const ModelFlags& flags) {
    return reads_inputs(flags.inputs).reads_model(flags.path).reads_rules(flags.rule_files);
  }

  /// Nothing is written to the empty path. `state` names the input whose file this one may replace.
  FileUses& writes(std::string_view flag, const std::string& path,
                   const std::optional<std::string>& state = {}) {
    if (path.empty()) return *this;
    std::error_code absent;
    if (std::filesystem::is_regular_file(path, absent)) {
      for (const Read& file : all_read()) {
        if ((!state || state != file.input) && std::filesystem::equivalent(path, file.path, absent))
          refuse(flag, path, file);
      }
    }
    // Several reports may follow one another into a pipe or a device.
    if (path.starts_with("/dev/") || std::filesystem::is_other(path, absent)) return *this;
    const auto whole = std::filesystem::weakly_canonical(std::filesystem::absolute(path, absent), absent);
    const auto [earlier, is_new] = written_.emplace(whole, flag);
    // Two links in an output folder may lead to one file, but each is replaced.
    if (!is_new && earlier->second != flag)
      fail("{}: {} and {} name the same file", path, earlier->second, flag);
    return *this;
  }

  /// For a folder whose files get their names, all with this ending, only as the work goes on.
  FileUses& writes_into(std::string_view flag, const std::string& folder, std::string_view ending) {
    std::error_code absent;
    if (!std::filesystem::is_directory(folder, absent)) return *this;
    for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
      if (entry.path().extension() == ending) writes(flag, entry.path());
    }
    return *this;
  }

 private:
  struct Read {
    std::string path;
    std::string role;
    std::optional<std::string> input;
  };

  /// Gives false for a pipe or a missing file, which cannot be overwritten.
  bool read(const std::string& path, const std::string& role, const std::optional<std::string>& input = {}) {
    std::error_code absent;
    if (!std::filesystem::is_regular_file(path, absent)) return false;
    read_.push_back({path, role, input});
    return true;
  }

  /// Listing a model's external data means parsing it, so that waits until an existing file is to be written.
  const std::vector<Read>& all_read() {
    for (const std::string& model : std::exchange(models_, {}))
      reads(viewer::external_files(model), "the model's external data");
    return read_;
  }

  [[noreturn]] static void refuse(std::string_view flag, const std::string& path, const Read& file) {
    fail("{}: {} would overwrite {}{}; write somewhere else", path, flag, file.role,
         file.path == path ? "" : fmt::format(" ({})", file.path));
  }

  std::vector<Read> read_;
  std::vector<std::string> models_;
  std::map<std::string, std::string> written_;  ///< the flag that names each
};

FileUses uses_of(const ModelFlags& flags) { return FileUses().reads(flags).writes("--json", flags.report); }

}  // namespace

void check_files(const BenchFlags& flags) { uses_of(flags.model); }

void check_files(const CheckFlags& /*flags*/) {}

void check_files(const EquivFlags& flags) {
  FileUses()
      .reads_model(flags.first)
      .reads_model(flags.second)
      .reads_inputs(flags.inputs)
      .writes("--json", flags.report)
      .writes("--junit", flags.junit)
      .writes("--sarif", flags.sarif)
      .writes_into("--output-dir", flags.output_dir, ".npy")
      .writes_into("--smt-lib", flags.smt_lib, ".smt2");
}

void check_files(const CompileFlags& flags) {
  FileUses uses = uses_of(flags.model);
  if (!flags.standalone.empty())
    uses.writes("--standalone", flags.standalone + ".h").writes("--standalone", flags.standalone + ".c");
}

void check_files(const FuzzFlags& flags) {
  FileUses()
      .reads(flags.merged, "a report that is to be merged")
      .reads({flags.known_failures}, "the known failures")
      .reads(flags.replayed, "a program that is to be replayed")
      .writes("--json", flags.report)
      .writes("--junit", flags.junit);
}

void check_files(const RuleFlags& flags) {
  FileUses().reads_rules(flags.files).reads_rules(flags.preludes, "a prelude").writes("--json", flags.report);
}

void check_files(const InfoFlags& flags) {
  FileUses().reads_model(flags.path).writes("--json", flags.report);
}

void check_files(const OptimizeFlags& flags) {
  FileUses()
      .reads_model(flags.path)
      .reads_rules(flags.rule_files)
      .writes("-o", flags.output)
      .writes("--json", flags.report);
}

void check_files(const ProveFlags& flags) {
  FileUses()
      .reads(flags.isle.empty() ? std::vector<std::string>() : viewer::isle_files(flags.isle), "the rules")
      .reads_rules(flags.files)
      .reads_rules(flags.preludes, "a prelude")
      .writes("--json", flags.report)
      .writes("--junit", flags.junit)
      .writes("--sarif", flags.sarif)
      .writes("--markdown", flags.markdown)
      .writes_into("--smt-lib", flags.prover.smt_lib, ".smt2");
}

void check_files(const RunFlags& flags) { uses_of(flags.model); }

void check_files(const SimplifyFlags& flags) {
  FileUses().reads_rules(flags.rule_files).writes("--json", flags.report);
}

void check_files(const ViewFlags& flags) { uses_of(flags.model).writes("-o", flags.output); }

void check_output_files(const RunFlags& flags, const BoundModel& model) {
  if (flags.output_dir.empty()) return;
  FileUses uses = uses_of(flags.model);
  const std::vector<std::string> names = model.outputs();
  const std::vector<std::string> states = model.states();
  const std::vector<std::string> files = file_names(names);
  for (size_t i = 0; i < names.size(); ++i) {
    const bool is_next_state = std::ranges::count(states, names[i]) > 0;
    uses.writes("--output-dir", std::filesystem::path(flags.output_dir) / files[i],
                is_next_state ? std::optional(names[i]) : std::nullopt);
  }
}

}  // namespace tenet::cli
