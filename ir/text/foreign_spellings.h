#pragma once

// What to say of text that came from another language, a paper or a word processor.

#include <string>
#include <string_view>

namespace tenet {

/// How Tenet spells what starts `text`, which is not empty. Gives "" unless that is a known foreign spelling.
std::string advice_on_spelling(std::string_view text);

/// Names the character or byte that `text` starts with. `text` is not empty.
std::string describe_unexpected(std::string_view text);

}  // namespace tenet
