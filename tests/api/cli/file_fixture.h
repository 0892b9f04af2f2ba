#pragma once

#include <set>

#include "support/process.h"
#include "support/source.h"
#include "tests/api/cli/harness.h"

namespace tenet::testing {

using Arguments = std::vector<std::string>;

/// For tests whose files should come from the programs that write them for users.
class FileTest : public CommandTest {
 protected:
  /// Runs a script in the test's folder, with NumPy as `np`.
  void python(const std::string& script) const {
    const std::string preamble = "import os, sys, numpy as np\nos.chdir(sys.argv[1])\n";
    const Finished finished = run_program(Arguments{PYTHON_BINARY, "-c", preamble + script, path("")});
    ASSERT_TRUE(finished.succeeded()) << finished.output;
  }

  /// Runs a shell command in the test's folder, with the binary as `$0`. Both streams are in `err`.
  Outcome shell(const std::string& command, const Arguments& arguments = {}) const {
    Arguments words = {"/bin/sh", "-c", R"(cd "$1" && export HOME="$1" && shift && )" + command, TENET_BINARY,
                       path("")};
    words.insert(words.end(), arguments.begin(), arguments.end());
    const Finished finished = run_program(words);
    return {finished.status, "", finished.output};
  }

  /// Expects status 0, and gives the results.
  std::string output_of(const Arguments& arguments) const {
    const Outcome outcome = tenet(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  std::set<std::string> files_in(const std::string& folder) const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(path(folder)))
      names.insert(entry.path().filename());
    return names;
  }
};

}  // namespace tenet::testing
