#pragma once

// Other programs, and the files that they are given.

#include <filesystem>
#include <optional>
#include <span>
#include <string>

namespace tenet {

/// A new folder that only this user can enter. It is removed with all that it holds.
class TemporaryFolder {
 public:
  /// Throws MissingError.
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// The file that a shell would run for this name.
std::optional<std::string> find_program(const std::string& name);

struct Finished {
  int wait_status;
  std::string output;  ///< both streams

  bool succeeded() const { return wait_status == 0; }
};

/// Runs a program, with no shell and no input, and waits for it. Throws MissingError if it cannot start.
Finished run_program(std::span<const std::string> command);

/// As in "exited with status 1" or "was ended by signal 11 (Segmentation fault)".
std::string describe_end(int wait_status);

}  // namespace tenet
