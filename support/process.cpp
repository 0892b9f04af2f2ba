#include "support/process.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <vector>

#include "support/source.h"

namespace tenet {

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "tenet-XXXXXX";
  if (error || mkdtemp(name.data()) == nullptr)
    fail<MissingError>("cannot make a temporary folder: {}", error ? error.message() : std::strerror(errno));
  path_ = std::filesystem::absolute(name);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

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
  const llvm::sys::ProcessInfo child =
      llvm::sys::ExecuteNoWait(program, words, environment, {"/dev/null", output, output}, 0, &complaint);
  if (child.Pid == llvm::sys::ProcessInfo::InvalidPid)
    fail<MissingError>("cannot run `{}`: {}", command[0], complaint);
  // LLVM's own wait would lose the number of a signal.
  int status = 0;
  while (waitpid(child.Pid, &status, 0) < 0 && errno == EINTR) {
  }
  return {status, read_file(output)};
}

std::string describe_end(int wait_status) {
  if (WIFEXITED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  return fmt::format("was ended by signal {} ({})", WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
}

}  // namespace tenet
