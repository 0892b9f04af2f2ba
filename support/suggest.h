#pragma once

// Names in messages. A name from a user's file may hold any bytes, including those that a terminal obeys.

#include <span>
#include <string>
#include <string_view>

namespace tenet {

/// The name itself if it is printable and not empty, and otherwise in quotes, with escapes.
std::string shown_name(std::string_view name);

/// The end of an error message about `word`: "; did you mean `x`?" for the nearest candidate, or "" if that
/// is far or unprintable. Case is ignored, and swapping two neighbours is one edit. Of equals, the first is
/// taken.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace tenet
