#include "api/cli/overwrites.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "api/cli/arrays.h"
#include "api/cli/bench.h"
#include "api/cli/check.h"
#include "api/cli/compile.h"
#include "api/cli/equiv.h"
#include "api/cli/fuzz.h"
#include "api/cli/infer.h"
#include "api/cli/info.h"
#include "api/cli/prove.h"
#include "api/cli/report.h"
#include "api/cli/run.h"
#include "api/cli/simplify.h"
#include "api/cli/view.h"
#include "front/file_ending.h"
#include "front/onnx/external_files.h"
#include "ir/error.h"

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

  FileUses& reads(const ModelOptions& options) {
    for (const std::string& entry : options.inputs) {
      const auto [name, path] = split_input_entry(entry);
      read(path, name ? fmt::format("the input {:?}", *name) : "an input", name);
    }
    return reads_model(options.path).reads(options.rule_files, "the rules");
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
    const auto [earlier, is_new] = written_.emplace(canonical_path(path), flag);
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

  /// A model is searched for its data only once some file is to be replaced.
  const std::vector<Read>& all_read() {
    for (const std::string& model : std::exchange(models_, {}))
      reads(onnx::external_files(model), "the model's external data");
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

FileUses uses_of(const ModelOptions& options) {
  return FileUses().reads(options).writes("--json", options.report);
}

}  // namespace

void check_files(const BenchOptions& options) { uses_of(options.model); }

void check_files(const CheckOptions& /*options*/) {}

void check_files(const CompareOptions& options) {
  FileUses()
      .reads_model(options.first)
      .reads_model(options.second)
      .writes("--json", options.report)
      .writes_into("--output-dir", options.output_dir, ".npy")
      .writes_into("--smt-lib", options.smt_lib, ".smt2");
}

void check_files(const EmitOptions& options) {
  FileUses uses = uses_of(options.model);
  if (!options.standalone.empty())
    uses.writes("--standalone", options.standalone + ".h").writes("--standalone", options.standalone + ".c");
}

void check_files(const FuzzOptions& options) {
  FileUses()
      .reads(options.merged, "a report that is to be merged")
      .reads(options.replayed, "a program that is to be replayed")
      .writes("--json", options.report)
      .writes("--junit", options.junit);
}

void check_files(const InferOptions& options) {
  FileUses().reads(options.files, "the rules").writes("--json", options.report);
}

void check_files(const InfoOptions& options) {
  FileUses().reads_model(options.path).writes("--json", options.report);
}

void check_files(const ProveOptions& options) {
  FileUses()
      .reads(options.files, "the rules")
      .writes("--json", options.report)
      .writes("--junit", options.junit)
      .writes("--sarif", options.sarif)
      .writes("--markdown", options.markdown)
      .writes_into("--smt-lib", options.smt_lib, ".smt2");
}

void check_files(const RunOptions& options) { uses_of(options.model); }

void check_files(const SimplifyOptions& options) {
  FileUses().reads(options.rule_files, "the rules").writes("--json", options.report);
}

void check_files(const ViewOptions& options) { uses_of(options.model).writes("-o", options.output); }

void check_output_files(const RunOptions& options, const TensorProgram& program) {
  if (options.output_dir.empty()) return;
  FileUses uses = uses_of(options.model);
  const Names& names = program.sink.arg_as<Names>();
  const Names files = file_names(names);
  for (size_t i = 0; i < names.size(); ++i) {
    const bool is_next_state = std::ranges::any_of(program.inputs, [&](const DeclaredInput& input) {
      return is_state(input.param) && input.name() == names[i];
    });
    uses.writes("--output-dir", std::filesystem::path(options.output_dir) / files[i],
                is_next_state ? std::optional(names[i]) : std::nullopt);
  }
}

}  // namespace tenet::cli
