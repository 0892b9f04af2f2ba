#pragma once

#include "ir/core/traverse.h"

namespace tenet::eval {

/// The results of a Stage::KernelGraph program, at their live sizes. Elements beyond those hold values that
/// would spoil any result that they reached. Throws InternalError if a kernel reads, or a result holds, a
/// live element that no kernel wrote.
/// A kernel that has a stand-in, which is a Stage::Kernel or Stage::Linear program, runs as that.
std::vector<Array> run_kernel_graph(UOp sink, const Inputs& inputs, const SizeValues& sizes,
                                    const NodeMap& stand_ins = {});

}  // namespace tenet::eval
