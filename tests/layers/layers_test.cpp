// Each folder includes only what lies below it.

#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <regex>
#include <set>
#include <sstream>

#include "support/source.h"

namespace tenet {
namespace {

const std::map<std::string, std::set<std::string>> kBelow = {
    {"support", {}},
    {"ir", {"support"}},
    {"rules", {"support", "ir"}},
    {"passes", {"support", "ir", "rules"}},
    {"backends", {"support", "ir", "rules", "passes"}},
    {"verify", {"support", "ir", "rules", "passes"}},
    {"front", {"support", "ir", "rules", "passes", "backends"}},
    {"fuzz", {"support", "ir", "rules", "passes", "backends", "verify", "front"}},
    {"api", {"support", "ir", "rules", "passes", "backends", "verify", "front", "fuzz"}},
};

/// Whether a file in `layer` may hold this line.
bool is_allowed(const std::string& layer, std::string line) {
  std::erase_if(line, [](char c) { return c == ' ' || c == '\t'; });
  const std::string directive = "#include";
  if (!line.starts_with(directive)) return true;
  const bool quoted = line[directive.size()] == '"';
  const std::string path = line.substr(directive.size() + 1);
  if (path.starts_with("z3")) return layer == "verify";
  if (path.find("../") != std::string::npos) return false;
  const std::string folder = path.substr(0, path.find('/'));
  // A quoted path starts at the root, so that it shows its layer.
  if (!kBelow.contains(folder)) return !quoted;
  return folder == layer || kBelow.at(layer).contains(folder);
}

/// Those of Tenet's headers that the file includes, apart from the installed ones and the command's own.
std::set<std::string> inner_headers_of(const std::string& file) {
  const std::regex directive(R"(\s*#\s*include\s*["<](([^/">]+)/[^">]+).*)");
  std::set<std::string> headers;
  std::istringstream text(read_file(file));
  std::smatch parts;
  for (std::string line; std::getline(text, line);) {
    if (std::regex_match(line, parts, directive) && kBelow.contains(parts[2]) &&
        !parts.str(1).starts_with("api/cli/"))
      headers.insert(parts[1]);
  }
  return headers;
}

TEST(Layers, TheCheckRefusesWhatItShould) {
  EXPECT_TRUE(is_allowed("rules", "#include \"ir/core/node.h\""));
  EXPECT_TRUE(is_allowed("verify", "#include <z3++.h>"));
  EXPECT_FALSE(is_allowed("ir", "#include \"rules/language/rule.h\""));
  EXPECT_FALSE(is_allowed("ir", "#  include <rules/language/rule.h>"));
  EXPECT_FALSE(is_allowed("ir", "#include \"ir/../rules/language/rule.h\""));
  EXPECT_FALSE(is_allowed("ir", "#include \"node.h\""));
  EXPECT_FALSE(is_allowed("front", "#include \"verify/prover/prover.h\""));
  EXPECT_FALSE(is_allowed("verify", "#include \"backends/driver/engine.h\""));
  EXPECT_FALSE(is_allowed("api", "#include <z3++.h>"));
}

TEST(Layers, NoFolderIncludesOneAboveIt) {
  for (const auto& [layer, below] : kBelow) {
    int files = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(layer)) {
      if (entry.path().extension() != ".cpp" && entry.path().extension() != ".h") continue;
      ++files;
      std::istringstream text(read_file(entry.path()));
      for (std::string line; std::getline(text, line);) {
        EXPECT_TRUE(is_allowed(layer, line)) << entry.path() << ": " << line;
      }
    }
    EXPECT_GT(files, 0) << layer;
  }
}

// The command parses, calls the library and prints. Nor may it reach the compiler through another header.
TEST(Layers, TheCommandIncludesAtMostFiveInnerHeaders) {
  std::set<std::string> inner;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("api/cli")) {
    if (entry.is_regular_file()) inner.merge(inner_headers_of(entry.path()));
  }
  EXPECT_FALSE(inner.empty());
  EXPECT_LE(inner.size(), 5) << ::testing::PrintToString(inner);
  for (const std::string& header : inner) {
    if (!header.starts_with("api/")) continue;
    EXPECT_EQ(inner_headers_of(header), std::set<std::string>()) << header;
  }
}

}  // namespace
}  // namespace tenet
