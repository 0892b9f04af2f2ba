#pragma once

#include <string>
#include <unordered_map>

#include "ir/core/node.h"

namespace tenet {

/// Writes a Stage::Linear program in a language that something else compiles. The program comes from
/// `full_rewrite`, so it has no `//`, `%`, `threefry` or transcendental op, and casts halves to and from f32
/// alone.
class Renderer {
 public:
  virtual ~Renderer() = default;

  /// The kind of device that runs the source, as in "cpu".
  virtual std::string_view device() const = 0;

  /// Source that defines the entry point `name`. Every op keeps the evaluator's meaning, bit for bit.
  virtual std::string render(UOp linear, std::string_view name) const = 0;
};

/// Where the Local buffers of a Linear lie in the scratch memory of the thread that runs it.
struct ScratchLayout {
  std::unordered_map<UOp, int64_t> offsets;  ///< in bytes, each aligned like an Array
  int64_t bytes = 0;
};

ScratchLayout scratch_layout(UOp linear);
/// The same for the Shared buffers, which are aligned to 16 bytes.
ScratchLayout shared_layout(UOp linear);

}  // namespace tenet
