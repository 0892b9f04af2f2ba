#include "backends/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <sstream>
#include <vector>

#include "ir/error.h"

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
  const auto runs = [](const std::string& path) {
    std::error_code ignored;
    return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
  };
  if (name.find('/') != std::string::npos) return runs(name) ? std::optional(name) : std::nullopt;
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string file = std::filesystem::path(folder.empty() ? "." : folder) / name;
    if (runs(file)) return file;
  }
  return std::nullopt;
}

Finished run_program(std::span<const std::string> command) {
  std::vector<std::string> words(command.begin(), command.end());
  // A compiler's driver finds its parts from its own path.
  words[0] = find_program(words[0]).value_or(words[0]);
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::string default_path = "PATH=/usr/bin:/bin";
  std::vector<char*> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.push_back(*entry);
  if (std::getenv("PATH") == nullptr) environment.push_back(default_path.data());
  environment.push_back(nullptr);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail<MissingError>("cannot make a pipe: {}", std::strerror(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  Finished finished{};
  std::array<char, 4096> block{};
  for (ssize_t count = 0;
       (count = read(ends[0], block.data(), block.size())) > 0 || (count < 0 && errno == EINTR);)
    finished.output.append(block.data(), std::max<ssize_t>(count, 0));
  close(ends[0]);
  if (error != 0) fail<MissingError>("cannot run `{}`: {}", command[0], std::strerror(error));
  while (waitpid(child, &finished.wait_status, 0) < 0 && errno == EINTR) {
  }
  return finished;
}

std::string describe_end(int wait_status) {
  if (WIFEXITED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  return fmt::format("was ended by signal {} ({})", WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
}

}  // namespace tenet
