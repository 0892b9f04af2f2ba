#include "support/process.h"

#include <gtest/gtest.h>

#include <csignal>
#include <vector>

#include "support/error.h"

namespace tenet {
namespace {

Finished run_in_shell(const std::string& script) {
  return run_program(std::vector<std::string>{"/bin/sh", "-c", script});
}

TEST(Process, SaysHowAProgramEnded) {
  const Finished failed = run_in_shell("echo out; echo err >&2; exit 3");
  EXPECT_FALSE(failed.succeeded());
  EXPECT_EQ(failed.ending, "exited with status 3");
  EXPECT_EQ(failed.output, "out\nerr\n");
  EXPECT_EQ(run_in_shell("kill -KILL $$").ending, "failed (Killed)");
  EXPECT_EQ(run_in_shell("exit 127").ending, "failed (with status 126 or 127)");
  EXPECT_THROW(run_program(std::vector<std::string>{"/no/such/program"}), MissingError);
}

TEST(Process, RunsInAHostThatIgnoresItsChildren) {
  const auto earlier = std::signal(SIGCHLD, SIG_IGN);
  const Finished finished = run_in_shell("echo done");
  std::signal(SIGCHLD, earlier);
  EXPECT_TRUE(finished.succeeded());
  EXPECT_EQ(finished.output, "done\n");
}

}  // namespace
}  // namespace tenet
