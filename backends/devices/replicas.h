#pragma once

// Each process of a cluster is given its own copy of a program's inputs and constants. Results are right only
// if the copies agree wherever two processes read the same element.

#include <optional>

#include "backends/devices/transport.h"
#include "ir/core/node.h"
#include "passes/devices/steps.h"

namespace tenet {

class Replicas {
 public:
  /// `params` are those of `sink`, whose plan this is.
  Replicas(UOp sink, const UOps& params, const devices::Plan& plan, std::shared_ptr<Transport> transport);

  /// Every process calls this before a run, with the values of the params. All throw InputError if they run
  /// different programs, or at different sizes, or if their copies differ. Gives a number for the run that is
  /// the same on each.
  uint64_t check(std::span<const Array* const> values, std::span<const int64_t> sizes) const;

 private:
  /// A part of an input that several processes read.
  struct Shared {
    size_t param;
    std::string name;
    std::optional<ShrinkArg> box;  ///< none for the whole
    Ints readers;                  ///< sorted
  };

  std::shared_ptr<Transport> transport_;
  std::vector<Shared> shared_;
  uint64_t program_hash_;
  uint64_t constants_hash_ = 0;
};

}  // namespace tenet
