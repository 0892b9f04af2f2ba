#pragma once

// Rules from users' files, whichever engine they were written for.

#include "rules/language/rule.h"

namespace tenet::api {

/// Throws InputError if it holds none.
std::vector<Rule> rules_in(SourceFile file, std::shared_ptr<const Definitions> given = nullptr);

/// The rules of these files, in order. Throws InputError with the errors of every file.
std::vector<Rule> read_rules(std::span<const std::string> paths, std::span<const std::string> preludes = {});

std::vector<Rule> read_isle(const std::string& folder, std::span<const std::string> preludes);

/// Imported rules as a `.rules` file. Throws InputError if one was not imported.
std::string translation_of(std::span<const Rule> rules);

}  // namespace tenet::api
