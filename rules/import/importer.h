#pragma once

// What the readers of other engines' rules share. Each yields the text of ordinary rules, which the parser
// reads.

#include <filesystem>
#include <functional>

#include "rules/language/prelude.h"

namespace tenet {

/// A rule cannot be put in Tenet's words. The message is a clause that says why.
class Unreadable : public InputError {
 public:
  using InputError::InputError;
};

/// One ordinary rule that an imported one stands for.
struct ImportedCase {
  std::string types;  ///< what follows `for`
  std::string body;   ///< from the pattern on. If it is empty, the label is only a warning.
  std::string label;  ///< which case it is, for people; may be empty
};

/// An imported rule, before it is read.
struct ForeignRule {
  std::string name;  ///< its own, if it has one
  Location where;
  std::string text;
  /// Throws InputError. Several rules' may be called at once.
  std::function<std::vector<ImportedCase>()> cases;
};

/// Makes each name an identifier that no other rule of its file has. A rule with none is named for its line.
void name_each_once(std::span<ForeignRule> rules);

class RuleImporter {
 public:
  /// A rule that cannot be read is kept, with the reason. Its table is named for its file.
  static Rule read(const ForeignRule& foreign, const Prelude& prelude);
};

/// A name that the rule language reads as a function, or as a variable that need not be a constant.
std::string identifier_for(std::string_view name);

/// The rewrites of an egglog program, or the `rewrite!` macros in a Rust file that uses egg. Throws
/// InputError. `prelude` must outlive them.
std::vector<ForeignRule> egg_rules(SourceFile file, const Prelude& prelude);

/// The files that `isle_rules` reads, in order. Throws InputError.
std::vector<std::string> isle_files_in(const std::filesystem::path& folder);

/// The mid-end rules under Cranelift's `codegen/src` folder. Throws InputError. `prelude` must start with
/// "isle", and outlive them.
std::vector<ForeignRule> isle_rules(const std::string& folder, const Prelude& prelude);

}  // namespace tenet
