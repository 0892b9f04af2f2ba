#pragma once

// A compiled program as plain data. It refers to no Graph, so it can be stored and run by another process.

#include "backends/driver/program.h"
#include "backends/runtime/launch.h"

namespace tenet {

/// The leaves of a Stage::Tensor program, in an order that depends only on its structure.
struct Leaves {
  explicit Leaves(UOp sink);

  UOps params;
  UOps data;
  std::vector<SizeVar> sizes;  ///< the variables of an Image's own formulas
};

/// Where a buffer lives.
struct Slot {
  enum class Kind : uint8_t {
    Param,    ///< `number` is its position among the Leaves
    Data,     ///< likewise
    Literal,  ///< Data that a pass made; `number` is its position among the literals
    Own,      ///< a result or a constant buffer
    Arena,    ///< `number` is its offset
  };

  Kind kind;
  int64_t number;
  int64_t bytes;            ///< at the bounds
  Formula live_bytes = {};  ///< of a buffer in the arena
};

struct Pitch {
  SizeVar variable;
  Formula value;
};

struct Launch {
  size_t kernel;
  std::vector<size_t> arguments;  ///< slots; the kernel writes the first
};

/// All that it takes to run a program, besides that program's Leaves.
struct Image {
  std::vector<LaunchSpec> kernels;
  std::vector<std::string> objects;  ///< the machine code that defines them
  std::vector<std::string> literals;
  std::vector<Slot> slots;  ///< first one for each Param, in order
  int64_t arena_bytes = 0;
  std::vector<Pitch> pitches;
  std::vector<Launch> once;
  std::vector<Launch> every_run;
  std::vector<size_t> results;  ///< slots
};

/// It lacks its objects.
Image image_of(const Leaves& leaves, const Rendering& rendering);

/// By slot, the last step of `once` that takes it, after which its memory can go. SIZE_MAX if it has to stay.
std::vector<size_t> last_steps_of(const Image& image);

}  // namespace tenet
