#pragma once

// The words that the printer writes and the parser reads, each list in the order of its enum.

#include <array>
#include <string_view>

namespace tenet::text {

/// The version of the tensor stage's syntax, as in `tenet 1`.
inline constexpr std::string_view kFormatVersion = "1";

inline constexpr std::array<std::string_view, 4> kStageWords = {"tensor", "kernel_graph", "kernel", "linear"};
inline constexpr std::array<std::string_view, 5> kSpaceWords = {"global", "argument", "local", "register",
                                                                "shared"};
inline constexpr std::array<std::string_view, 8> kRoleWords = {"serial", "ordered", "parallel", "unrolled",
                                                               "vector", "lane",    "warp",     "matrix"};

/// Words that an expression would not read as a name.
inline constexpr std::array<std::string_view, 11> kReservedWords = {
    "and", "or", "not", "if", "needs", "with", "for", "true", "false", "inf", "nan"};

}  // namespace tenet::text
