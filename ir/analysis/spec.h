#pragma once

#include "ir/core/node.h"

namespace tenet {

/// The forms that a program passes through. docs/ir.md lists what each may hold.
enum class Stage : uint8_t {
  Tensor,       ///< a Sink of named tensors
  KernelGraph,  ///< a Sink of named buffers, each After the Call that writes it
  Kernel,       ///< a Sink of loop nests over Argument buffers
  Linear,       ///< a Linear: one task of a kernel, as a list of instructions
};

std::string_view name_of(Stage stage);

/// Whether the op may appear below the Sink of a Stage::Tensor program.
bool is_tensor_op(Op op);

/// Throws InputError, naming the first node at fault, unless `root` is a valid program of this stage.
void check_stage(UOp root, Stage stage);

/// Whether the node is a buffer as a call has left it, rather than one that only waits for other calls.
bool is_result_of_call(UOp node);

/// Whether a Sink of named results is a kernel graph rather than a tensor program.
bool is_scheduled(UOp sink);

/// `check_stage`, for whichever of those two it is.
inline void check_program(UOp sink) {
  check_stage(sink, is_scheduled(sink) ? Stage::KernelGraph : Stage::Tensor);
}

}  // namespace tenet
