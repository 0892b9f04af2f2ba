#pragma once

// Code under test runs in another process, so that its crash or hang is only a finding.

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <variant>

#include "fuzz/judge/differential.h"

namespace tenet::fuzz {

/// A process that answers one request at a time. It is ended with all that it has started when this is
/// destroyed, and when the thread that made it ends.
class Child {
 public:
  using Reply = std::variant<std::string, Fault>;  ///< or how the process crashed or hung
  using Service = std::function<std::string(const std::string& request)>;

  /// A copy of this process, which makes its service and then answers with it. Throws MissingError.
  explicit Child(const std::function<Service()>& make_service);
  /// A shell command. Each request is a line of its input, and each reply a line of its output.
  explicit Child(const std::string& command);
  /// A new run of the program at `arguments[0]`, which must call `serve_parent`. Unlike a copy of this
  /// process, it can start a GPU's driver whatever this one has done.
  Child(std::vector<std::string> arguments, const std::string& settings);
  Child(const Child&) = delete;
  ~Child();

  /// The reply is due within this many seconds.
  void send(const std::string& request, double seconds);
  /// The reply, if it has come or is overdue. After a Fault the child is of no more use.
  std::optional<Reply> reply();
  Reply ask(const std::string& request, double seconds);

  /// Returns once one of them may have a reply, a signal has come, or this many milliseconds have passed.
  static void wait_for_any(std::span<Child* const> children, int milliseconds);

 private:
  using Clock = std::chrono::steady_clock;

  void start(const std::function<void(int channel)>& run);
  std::optional<std::string> take_message();
  int end_process();

  bool speaks_in_lines_;
  pid_t process_ = -1;
  int channel_ = -1;
  bool is_busy_ = false;
  double seconds_ = 0;
  Clock::time_point sent_;
  std::string received_;
};

/// Makes a service from the parent's settings, and answers with it until the parent has no more requests.
void serve_parent(const std::function<Child::Service(const std::string& settings)>& make_service);

/// Runs `work` in a copy of this process.
Child::Reply isolated(const std::function<std::string()>& work, double seconds);

}  // namespace tenet::fuzz
