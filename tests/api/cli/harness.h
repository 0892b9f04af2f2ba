#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace tenet::testing {

struct Outcome {
  int status;  ///< the exit status, or minus the signal that ended the process
  std::string out;
  std::string err;
};

/// Runs the real binary as a user would: in a fresh folder, and with no environment but a HOME there.
class CommandTest : public ::testing::Test {
 protected:
  CommandTest();
  ~CommandTest() override;

  /// `environment` holds further NAME=VALUE entries.
  Outcome tenet(std::vector<std::string> arguments, std::vector<std::string> environment = {}) const;

  /// The same, with a terminal as its standard error. It must write little there.
  Outcome tenet_on_terminal(std::vector<std::string> arguments) const;

  /// Expects status 2, no results, and the complaint among the errors.
  void expect_bad_input(std::vector<std::string> arguments, const std::string& complaint) const;

  /// The full path of a file in the folder, and of one in the repository.
  std::string path(const std::string& name) const { return folder_ / name; }
  static std::string in_repository(const std::string& name) { return std::filesystem::absolute(name); }

  void write(const std::string& name, std::string_view text) const;
  /// Reads a report in the folder, and checks its `format`.
  nlohmann::json report(const std::string& name) const;

 private:
  /// Leaves `err` empty.
  Outcome run(std::vector<std::string> arguments, std::vector<std::string> environment,
              const char* err_path) const;
  std::filesystem::path folder_;
};

}  // namespace tenet::testing
