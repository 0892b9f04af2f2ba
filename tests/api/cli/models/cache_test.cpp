// The compile cache, as `tenet run` and `tenet bench` use it.

#include "tests/api/cli/harness.h"

namespace tenet::testing {
namespace {

namespace fs = std::filesystem;

class CompileCache : public CommandTest {
 protected:
  CompileCache() { write("model.tenet", "input x: i32[3] = [1, 2, 3]\noutput y = x * x"); }

  int64_t entries(const std::string& base = ".cache") const {
    std::error_code absent;
    return std::ranges::distance(fs::directory_iterator(path(base + "/tenet/compiled"), absent));
  }

  void expect_results(const Outcome& outcome) const {
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.out, "y: i32[3] = [1, 4, 9]\n");
    EXPECT_EQ(outcome.err, "");
  }
};

TEST_F(CompileCache, IsOnByDefaultAndSharedByRunAndBench) {
  expect_results(tenet({"run", "model.tenet", "--no-cache"}));
  EXPECT_EQ(tenet({"bench", "model.tenet", "--runs", "1", "--no-cache"}).status, 0);
  EXPECT_EQ(entries(), 0);
  EXPECT_EQ(tenet({"bench", "model.tenet", "--runs", "1"}).status, 0);
  EXPECT_EQ(entries(), 2);
  expect_results(tenet({"run", "model.tenet"}));
  EXPECT_EQ(entries(), 2);
}

TEST_F(CompileCache, FollowsXdgAndDoesWithoutAFolder) {
  expect_results(tenet({"run", "model.tenet"}, {"XDG_CACHE_HOME=" + path("elsewhere")}));
  EXPECT_EQ(entries("elsewhere"), 2);
  expect_results(tenet({"run", "model.tenet"}, {"XDG_CACHE_HOME=" + path("model.tenet")}));
  EXPECT_EQ(entries(), 0);
}

}  // namespace
}  // namespace tenet::testing
