#pragma once

// Code under test runs in another process, so that its crash or hang is only a finding.

#include <absl/strings/escaping.h>
#include <sys/types.h>

#include <chrono>
#include <functional>
#include <variant>

#include "backends/driver/encoding.h"
#include "fuzz/judge/differential.h"

namespace tenet::fuzz {

/// A process that answers one request at a time. Each request and reply is a line of text. The process and
/// all that it has started are killed when this is destroyed, and when the thread that made it ends.
class Child {
 public:
  using Reply = std::variant<std::string, Fault>;  ///< or how the process crashed or hung
  using Service = std::function<std::string(const std::string& request)>;

  /// A copy of this process, which makes its service and then answers with it. Throws MissingError.
  explicit Child(const std::function<Service()>& make_service);
  /// A shell command, whose standard input and output are one socket.
  explicit Child(const std::string& command);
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
  int end_process();

  pid_t process_ = -1;
  int channel_ = -1;
  bool is_busy_ = false;
  double seconds_ = 0;
  Clock::time_point sent_;
  std::string received_;
};

/// Answers the requests that come on this socket, until it closes.
void serve(int channel, const Child::Service& service);

/// Values as a request or a reply. Only the same build can decode them.
std::string encoded(const auto&... values) {
  Encoder encoder;
  encoder.add_all(values...);
  return absl::Base64Escape(encoder.bytes());
}

void decode(std::string_view line, auto&... values) {
  std::string bytes;
  absl::Base64Unescape(line, &bytes);
  Decoder decoder(bytes);
  (decoder.read(values), ...);
}

template <class Message>
Message decoded(std::string_view line) {
  Message message;
  decode(line, message);
  return message;
}

/// Runs `work` in a copy of this process.
template <class Work, class Result = std::invoke_result_t<Work>>
std::variant<Result, Fault> isolated(const Work& work, double seconds) {
  const auto service = [&](const std::string& /*request*/) { return encoded(work()); };
  const Child::Reply reply = Child([&] { return service; }).ask("", seconds);
  if (const auto* death = std::get_if<Fault>(&reply)) return *death;
  return decoded<Result>(std::get<std::string>(reply));
}

}  // namespace tenet::fuzz
