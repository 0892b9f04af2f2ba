#pragma once

// Suggestions for misspelt names.

#include <span>
#include <string>
#include <string_view>

namespace tenet {

/// The end of an error message about `word`: "; did you mean `x`?" for the nearest candidate, or "" if none
/// is near. Case is ignored, and swapping two neighbours is one edit. Of equals, the first is taken.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace tenet
