// Finds the mid-end rules in a Cranelift checkout.

#include <algorithm>
#include <filesystem>

#include "rules/import/isle/explorer.h"
#include "support/text_file.h"

namespace tenet {

std::vector<std::string> isle_files_in(const std::filesystem::path& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder / "opts", error)) {
    if (entry.path().extension() == ".isle") paths.push_back(entry.path());
  }
  if (paths.empty())
    fail("{}: it has no opts/*.isle; name Cranelift's `codegen/src` folder", folder.string());
  std::ranges::sort(paths);
  paths.insert(paths.begin(), {folder / "prelude.isle", folder / "prelude_opt.isle"});
  return paths;
}

std::vector<ForeignRule> isle_rules(const std::string& folder, const Prelude& prelude) {
  const auto program = std::make_shared<isle::Program>();
  for (const std::string& path : isle_files_in(folder)) program->read(read_rules_file(path));
  const Definitions& functions = *prelude.context.definitions;
  const auto instructions = std::make_shared<isle::Instructions>(functions);
  std::vector<ForeignRule> rules;
  for (const isle::Equation& equation : program->equations()) {
    if (equation.left.head() != "simplify" && equation.left.head() != "simplify_skeleton") continue;
    rules.push_back(
        {equation.name, equation.where, equation.text, [program, instructions, &functions, &equation] {
           return isle::Explorer(*program, functions, *instructions).cases_of(equation);
         }});
  }
  return rules;
}

}  // namespace tenet
