#pragma once

// What a campaign asks of its worker processes, and what they answer.

#include "backends/driver/encoding.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/child.h"

namespace tenet::fuzz {

struct Job {
  /// Whether the case is known to fail, as `failure` says, and is to be examined rather than run.
  bool examines = false;
  Failure failure;  ///< otherwise it holds only the case's number

  auto fields() const { return std::tie(examines, failure); }
  auto fields() { return std::tie(examines, failure); }
};

struct Outcome {
  enum class Kind : uint8_t { Passed, Declined, Failed, Missing, Broken };

  Kind kind = Kind::Passed;
  int64_t ops = 0;
  bool reduces = false;
  std::vector<uint32_t> reached;  ///< goals
  ElementCounts elements;
  /// If the machine lacks something, or the fuzzer itself is broken, only the message is set.
  Failure failure;

  auto fields() const { return std::tie(kind, ops, reduces, reached, elements, failure); }
  auto fields() { return std::tie(kind, ops, reduces, reached, elements, failure); }
};

std::string encoded(const auto& message) {
  Encoder encoder;
  encoder.add(message);
  return encoder.bytes();
}

template <class Message>
Message decoded(std::string_view bytes) {
  Message message;
  Decoder(bytes).read(message);
  return message;
}

/// Makes a process that answers each Job with an Outcome.
void start_worker(std::optional<Child>& child, const Campaign& campaign);

/// A campaign's `worker_program` is given this one argument, and must then call `serve_as_worker`.
inline constexpr std::string_view kWorkerArgument = "--fuzz-worker";
void serve_as_worker();

}  // namespace tenet::fuzz
