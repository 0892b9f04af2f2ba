#include "fuzz/campaign/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>

#include "backends/runtime/host.h"
#include "support/error.h"

namespace tenet::fuzz {
namespace {

/// How long an idle child gets to tidy up after its input ends.
constexpr int kGraceMilliseconds = 2000;
constexpr int kPollMilliseconds = 100;

std::string describe_end(int wait_status) {
  if (WIFEXITED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  return fmt::format("was ended by signal {} ({})", WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
}

/// It ignores errors: a peer that has died is noticed when its reply is awaited.
void send_all(int channel, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(channel, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

/// Whether the channel is still open.
bool receive_some(int channel, std::string& received, int flags) {
  std::array<char, 1 << 16> block;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t count = recv(channel, block.data(), block.size(), flags);
  received.append(block.data(), std::max<ssize_t>(count, 0));
  return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

/// The message, after a line that gives its length.
std::string framed(const std::string& message) { return fmt::format("{}\n{}", message.size(), message); }

std::optional<std::string> take_framed(std::string& received) {
  const size_t line = received.find('\n');
  if (line == std::string::npos) return std::nullopt;
  const size_t length = std::stoull(received.substr(0, line));
  if (received.size() <= line + length) return std::nullopt;
  std::string message = received.substr(line + 1, length);
  received.erase(0, line + 1 + length);
  return message;
}

/// Waits for a message. There is none once the channel has closed.
std::optional<std::string> next_framed(int channel, std::string& received) {
  std::optional<std::string> message = take_framed(received);
  while (!message && receive_some(channel, received, 0)) message = take_framed(received);
  return message;
}

void serve(int channel, const std::function<Child::Service()>& make_service, std::string received) {
  leave_thread_pool_idle();
  const Child::Service service = make_service();
  while (const std::optional<std::string> request = next_framed(channel, received))
    send_all(channel, framed(service(*request)));
}

}  // namespace

Child::Child(const std::function<Service()>& make_service) : speaks_in_lines_(false) {
  // OpenMP's threads do not survive a fork, but its record of them does. A new thread starts afresh.
  start([&](int channel) { std::thread(serve, channel, std::cref(make_service), "").join(); });
}

Child::Child(const std::string& command) : speaks_in_lines_(true) {
  start([&](int channel) {
    dup2(channel, STDIN_FILENO);
    dup2(channel, STDOUT_FILENO);
    execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
  });
}

Child::Child(std::vector<std::string> arguments, const std::string& settings) : speaks_in_lines_(false) {
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](std::string& word) { return word.data(); });
  start([&](int channel) {
    dup2(channel, STDIN_FILENO);
    fcntl(STDIN_FILENO, F_SETFD, 0);  // if the channel was already descriptor 0, dup2 left it close-on-exec
    execv(pointers[0], pointers.data());
  });
  send_all(channel_, framed(settings));
}

void Child::start(const std::function<void(int channel)>& run) {
  std::array<int, 2> ends{};
  std::fflush(nullptr);
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail<MissingError>("cannot open a channel to a worker: {}", std::strerror(errno));
  process_ = fork();
  if (process_ == 0) {
    // In its own process group it does not get the terminal's SIGINT, which would look like a crash.
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
    std::signal(SIGTTOU, SIG_IGN);
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    close(ends[0]);
    run(ends[1]);
    _exit(0);
  }
  const int error = errno;
  close(ends[1]);
  channel_ = ends[0];
  if (process_ > 0) {
    setpgid(process_, process_);
    return;
  }
  close(channel_);
  fail<MissingError>("cannot start a worker: {}", std::strerror(error));
}

Child::~Child() {
  if (process_ > 0 && !is_busy_) {
    // Later children hold copies of the descriptor, so closing it would not end the input.
    shutdown(channel_, SHUT_WR);
    pollfd closed{channel_, POLLIN, 0};
    poll(&closed, 1, kGraceMilliseconds);
  }
  end_process();
  close(channel_);
}

int Child::end_process() {
  int status = 0;
  if (process_ <= 0) return status;
  kill(-process_, SIGKILL);
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
  }
  process_ = -1;
  return status;
}

void Child::send(const std::string& request, double seconds) {
  is_busy_ = true;
  seconds_ = seconds;
  sent_ = Clock::now();
  send_all(channel_, speaks_in_lines_ ? request + "\n" : framed(request));
}

std::optional<std::string> Child::take_message() {
  if (!speaks_in_lines_) return take_framed(received_);
  const size_t end = received_.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

std::optional<Child::Reply> Child::reply() {
  // What it has started may keep the channel open after it has gone.
  siginfo_t ended{};
  const bool has_ended =
      waitid(P_PID, process_, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid != 0;
  for (size_t before = SIZE_MAX; before != received_.size();) {
    before = received_.size();
    receive_some(channel_, received_, MSG_DONTWAIT);
  }
  if (std::optional<std::string> message = take_message()) {
    is_busy_ = false;
    return std::move(*message);
  }
  if (has_ended) return Fault{FaultKind::Crash, "the process " + describe_end(end_process())};
  if (std::chrono::duration<double>(Clock::now() - sent_).count() < seconds_) return std::nullopt;
  end_process();
  return Fault{FaultKind::Hang, fmt::format("there was no answer within {} s", seconds_)};
}

Child::Reply Child::ask(const std::string& request, double seconds) {
  send(request, seconds);
  for (;;) {
    wait_for_any(std::array{this}, kPollMilliseconds);
    if (std::optional<Reply> answer = reply()) return std::move(*answer);
  }
}

void Child::wait_for_any(std::span<Child* const> children, int milliseconds) {
  std::vector<pollfd> channels;
  for (const Child* child : children) channels.push_back({child->channel_, POLLIN, 0});
  poll(channels.data(), channels.size(), milliseconds);
  // A channel that has closed stays ready until its process has gone.
  if (std::ranges::any_of(channels, [](const pollfd& one) { return (one.revents & POLLHUP) != 0; }))
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void serve_parent(const std::function<Child::Service(const std::string&)>& make_service) {
  std::string received;
  if (const std::optional<std::string> settings = next_framed(STDIN_FILENO, received))
    serve(STDIN_FILENO, [&] { return make_service(*settings); }, std::move(received));
}

Child::Reply isolated(const std::function<std::string()>& work, double seconds) {
  return Child([&] { return [&](const std::string& /*request*/) { return work(); }; }).ask("", seconds);
}

}  // namespace tenet::fuzz
