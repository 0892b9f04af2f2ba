#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tenet::cli {

/// Any text may stand in these. What XML cannot hold becomes U+FFFD.
struct TestCase {
  enum class Outcome : uint8_t { Passed, Failure, Error };

  std::string name;
  std::optional<std::pair<std::string, int>> place;  ///< a file and a line
  Outcome outcome = Outcome::Passed;
  std::string type;
  std::string message;  ///< only its first line is kept
  std::string detail;
  std::string output;
};

struct TestSuite {
  std::string name;
  std::vector<TestCase> cases;
};

std::string junit_xml(const std::string& name, const std::vector<TestSuite>& suites,
                      std::optional<double> seconds = {});

}  // namespace tenet::cli
