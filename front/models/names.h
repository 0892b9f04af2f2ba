#pragma once

// A model's names in messages. They may hold any bytes, including those that a terminal obeys.

#include <span>
#include <string>
#include <string_view>

namespace tenet {

/// The name itself if it is printable, and otherwise in quotes, with escapes.
std::string shown_name(std::string_view name);

/// As `did_you_mean`, for names of any bytes and any length.
std::string suggest_name(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace tenet
