#pragma once

#include <string_view>

namespace tenet {

/// Whether kernels are compiled without the pass of LLVM's x86 code generator that has this name.
bool is_left_out_on_x86(std::string_view pass, bool has_avx2);

}  // namespace tenet
