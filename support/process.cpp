#include "support/process.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "support/source.h"
#include "support/temporary_folder.h"

namespace tenet {

std::optional<std::string> find_program(const std::string& name) {
  std::vector<llvm::StringRef> folders;  // none stands for those in PATH
  if (std::getenv("PATH") == nullptr) folders = {"/usr/bin", "/bin"};
  const llvm::ErrorOr<std::string> found = llvm::sys::findProgramByName(name, folders);
  return found && llvm::sys::fs::can_execute(*found) ? std::optional(*found) : std::nullopt;
}

Finished run_program(std::span<const std::string> command) {
  // A compiler's driver finds its parts from its own path, and the linker from PATH.
  const std::string program = find_program(command[0]).value_or(command[0]);
  std::vector<llvm::StringRef> words(command.begin(), command.end());
  words[0] = program;
  std::vector<llvm::StringRef> environment = llvm::toStringRefArray(environ);
  if (std::getenv("PATH") == nullptr) environment.emplace_back("PATH=/usr/bin:/bin");

  const TemporaryFolder folder;
  const std::string output = folder.path() / "output";
  std::string complaint;
  bool never_started = false;
  errno = 0;
  int status = llvm::sys::ExecuteAndWait(program, words, environment, {"/dev/null", output, output}, 0, 0,
                                         &complaint, &never_started);
  if (never_started) fail<MissingError>("cannot run `{}`: {}", command[0], complaint);
  if (status == -1 && errno == ECHILD) status = 0;  // a host that ignores SIGCHLD gets no status
  // LLVM takes these two statuses to mean that the program itself is missing.
  if (status == -1) complaint = "with status 126 or 127";
  return {status,
          status < 0 ? fmt::format("failed ({})", complaint) : fmt::format("exited with status {}", status),
          read_file(output)};
}

}  // namespace tenet
