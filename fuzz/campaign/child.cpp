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
void send_line(int channel, std::string line) {
  line += '\n';
  for (std::string_view bytes = line; !bytes.empty();) {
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

std::optional<std::string> take_line(std::string& received) {
  const size_t end = received.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = received.substr(0, end);
  received.erase(0, end + 1);
  return line;
}

}  // namespace

Child::Child(const std::function<Service()>& make_service) {
  // OpenMP's threads do not survive a fork, but its record of them does. A new thread starts afresh.
  start([&](int channel) { std::thread([&] { serve(channel, make_service()); }).join(); });
}

Child::Child(const std::string& command) {
  start([&](int channel) {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) {
      dup2(channel, stream);
      fcntl(stream, F_SETFD, 0);  // if the channel already had this descriptor, dup2 left it close-on-exec
    }
    execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
  });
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
  send_line(channel_, request);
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
  if (std::optional<std::string> message = take_line(received_)) {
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

void serve(int channel, const Child::Service& service) {
  leave_thread_pool_idle();
  for (std::string received; receive_some(channel, received, 0);) {
    while (const std::optional<std::string> request = take_line(received))
      send_line(channel, service(*request));
  }
}

}  // namespace tenet::fuzz
