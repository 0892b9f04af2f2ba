#pragma once

// Cuts a placed program into ordinary ones, each for one device, and the copies between them.

#include "ir/core/node.h"

namespace tenet::devices {

/// Values are numbered. Each is a tensor on one device, which a feed, a transfer or a step provides.
struct Plan {
  struct Value {
    int64_t device;
    UOp param;  ///< that stands for it in the steps
  };
  /// An input of the program, or a box of one.
  struct Feed {
    size_t value;
    UOp source;  ///< a Param, or a Shrink of one with fixed sizes

    UOp param() const { return source.op() == Op::Shrink ? source[0] : source; }
    /// None for the whole input.
    std::optional<ShrinkArg> box() const {
      return source.op() == Op::Shrink ? std::optional(source.arg_as<ShrinkArg>()) : std::nullopt;
    }
  };
  struct Transfer {
    size_t from;
    size_t to;
  };
  struct Step {
    int64_t device;
    UOp sink;
    std::vector<size_t> inputs;
    std::vector<size_t> results;
  };
  /// Its transfers come first. Then its steps, each on a device of its own, may run at once.
  struct Round {
    std::vector<Transfer> transfers;
    std::vector<Step> steps;
  };

  std::vector<Value> values;
  std::vector<Feed> feeds;
  std::vector<Round> rounds;
  std::vector<size_t> results;
};

/// `placed` is from passes/devices/place.h. A result that is on no device is computed on the first in use.
Plan plan_steps(UOp placed);

}  // namespace tenet::devices
