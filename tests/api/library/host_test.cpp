// What the host process does changes no result, and hangs no call.

#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <semaphore>
#include <thread>

#include "helpers.h"

namespace tenet {
namespace {

/// While one lives, this thread rounds upward and traps what IEEE 754 only flags.
struct StrangeModes {
  static constexpr int kTraps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;

  StrangeModes() {
    std::fesetround(FE_UPWARD);
    feenableexcept(kTraps);
  }
  ~StrangeModes() { std::fesetenv(FE_DFL_ENV); }
};

TEST(Host, KeepsItsFloatModesToItself) {
  std::vector<int> seen;
  const Watch watch([&] { seen.push_back(std::fegetround()); });
  const Compiled f = compile([&](const Tensors& x) {
    seen.push_back(std::fegetround());
    return Tensors{x[0] + 1e-10, x[0] / 0, x[0] * 3e38 * 2, ones({}) + 1e-10};
  });
  std::vector<float> results;
  {
    const StrangeModes modes;
    for (const Tensor& x : f({ones({})})) results.push_back(x.item<float>());
    results.push_back(tensor({1.0000000001}).item<float>());
    EXPECT_THAT([] { reshape(zeros({2}), {3}); }, is_refused("[3]"));
    seen.push_back(std::fegetround());
  }
  EXPECT_THAT(results, ElementsAre(1, HUGE_VALF, HUGE_VALF, 1, 1));
  EXPECT_GT(seen.size(), 2);
  EXPECT_THAT(seen, ::testing::Each(FE_UPWARD));
}

bool holds_in_a_child(const std::function<bool()>& claim) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(claim() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Host, MayForkWhileAnotherThreadRuns) {
  for (const bool is_sharded : {false, true}) {
    const Compiled f =
        compile([=](const Tensors& x) { return Tensors{exp(is_sharded ? shard(x[0], {0, 1}) : x[0])}; },
                {.threads = 2});
    const Tensor x = tensor(std::vector<float>(1 << 18));
    const auto is_right = [&] { return f({x})[0].to_vector<float>() == std::vector<float>(1 << 18, 1); };
    ASSERT_TRUE(is_right());
    const std::jthread other([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) f({x});
    });
    for (int turn = 0; turn < 3; ++turn) EXPECT_TRUE(holds_in_a_child(is_right)) << is_sharded;
  }
}

TEST(Host, MayForkWhileAnotherThreadTraces) {
  std::binary_semaphore is_tracing(0);
  std::binary_semaphore has_forked(0);
  const pid_t parent = getpid();
  const Compiled f = compile(
      [&](const Tensors& x) {
        if (getpid() == parent) {
          is_tracing.release();
          has_forked.acquire();
        }
        return Tensors{x[0] + 1};
      },
      {.backend = "eval"});
  const std::jthread other([&] { f({1}); });
  is_tracing.acquire();
  EXPECT_TRUE(holds_in_a_child([&] { return f({2})[0].item<int>() == 3; }));
  has_forked.release();
}

}  // namespace
}  // namespace tenet
