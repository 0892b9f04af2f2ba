#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace tenet {

/// Carries tensors between processes, of which number d is device d. All run the same programs in one order.
class Transport {
 public:
  struct Message {
    int peer;
    std::span<std::byte> bytes;
  };

  struct Place {
    int rank;
    int size;
  };

  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Among the processes that share this one's machine.
  virtual Place on_host() const = 0;

  /// Returns once all have been sent and received. Messages between two processes keep their order. Throws if
  /// a peer has gone, or is at an exchange with another `occasion`.
  virtual void exchange(uint64_t occasion, std::span<const Message> sends,
                        std::span<const Message> receives) = 0;
};

}  // namespace tenet
