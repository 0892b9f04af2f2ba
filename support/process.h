#pragma once

// Running other programs.

#include <optional>
#include <span>
#include <string>

namespace tenet {

/// The file that a shell would run for this name.
std::optional<std::string> find_program(const std::string& name);

struct Finished {
  int status;  ///< negative if it was ended by a signal, or was a shell that could not run its command
  std::string ending;  ///< as in "exited with status 1" or "failed (Segmentation fault)"
  std::string output;  ///< both streams

  bool succeeded() const { return status == 0; }
};

/// Runs a program, with no shell and no input, and waits for it. Throws MissingError if it cannot start.
Finished run_program(std::span<const std::string> command);

}  // namespace tenet
