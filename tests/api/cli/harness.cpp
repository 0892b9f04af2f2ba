#include "tests/api/cli/harness.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "support/source.h"

namespace tenet::testing {
namespace {

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

}  // namespace

CommandTest::CommandTest() {
  std::string name = std::filesystem::temp_directory_path() / "tenet-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail<MissingError>("cannot make the folder {}", name);
  folder_ = name;
}

CommandTest::~CommandTest() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

Outcome CommandTest::tenet(std::vector<std::string> arguments, std::vector<std::string> environment) const {
  Outcome outcome = run(std::move(arguments), std::move(environment), ".stderr");
  outcome.err = read_file(path(".stderr"));
  return outcome;
}

Outcome CommandTest::tenet_on_terminal(std::vector<std::string> arguments) const {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  if (terminal < 0 || unlockpt(terminal) != 0) fail<MissingError>("cannot open a terminal");
  Outcome outcome = run(std::move(arguments), {}, ptsname(terminal));
  for (char byte = 0; read(terminal, &byte, 1) == 1;) outcome.err += byte;
  close(terminal);
  return outcome;
}

Outcome CommandTest::run(std::vector<std::string> arguments, std::vector<std::string> environment,
                         const char* err_path) const {
  arguments.insert(arguments.begin(), TENET_BINARY);
  environment.push_back("HOME=" + folder_.string());
  const std::vector<char*> argv = null_terminated(arguments);
  const std::vector<char*> envp = null_terminated(environment);

  const pid_t child = fork();
  if (child == 0) {
    if (chdir(folder_.c_str()) == 0 && dup2(creat(".stdout", 0600), STDOUT_FILENO) >= 0 &&
        dup2(creat(err_path, 0600), STDERR_FILENO) >= 0) {
      execve(TENET_BINARY, argv.data(), envp.data());
    }
    _exit(127);
  }
  int ending = 0;
  if (child < 0 || waitpid(child, &ending, 0) != child) fail<MissingError>("cannot run {}", TENET_BINARY);
  return {WIFEXITED(ending) ? WEXITSTATUS(ending) : -WTERMSIG(ending), read_file(path(".stdout")), ""};
}

void CommandTest::expect_bad_input(std::vector<std::string> arguments, const std::string& complaint) const {
  const Outcome outcome = tenet(std::move(arguments));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, ::testing::HasSubstr(complaint));
}

void CommandTest::write(const std::string& name, std::string_view text) const {
  write_file(path(name), text);
}

nlohmann::json CommandTest::report(const std::string& name) const {
  nlohmann::json document = nlohmann::json::parse(read_file(path(name)));
  EXPECT_EQ(document.value("format", 0), 1);
  return document;
}

}  // namespace tenet::testing
