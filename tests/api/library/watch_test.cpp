#include "helpers.h"

namespace tenet {
namespace {

struct Stop {};

Tensors products(const Tensors& x) { return {matmul(matmul(x[0], x[0]), x[0])}; }

/// Calls `work` with a Watch that throws at its first check, then at its second, and so on until the work
/// ends. Gives the number of times that it was stopped.
int stops_until_done(const std::function<void()>& work) {
  for (int stops = 0;; ++stops) {
    int checks = 0;
    const Watch watch([&] {
      if (checks++ == stops) throw Stop();
    });
    try {
      work();
      return stops;
    } catch (const Stop&) {
      continue;
    }
  }
}

TEST(Watch, StopsACompilationAtEachPass) {
  const Compiled f = compile(products, {.threads = 1});
  const Tensor x = tensor({1.0F, 1.0F, 0.0F, 1.0F});
  Tensors y;
  EXPECT_GT(stops_until_done([&] { y = f({reshape(x, {2, 2})}); }), 10);
  EXPECT_THAT(values(y[0]), ElementsAre(1, 3, 0, 1));
  EXPECT_EQ(f.compilations(), 1);
}

TEST(Watch, StopsARunBetweenItsKernels) {
  const Tensor x = ones({2, 2});
  for (const char* backend : {"llvm", "eval"}) {
    const Compiled f = compile(products, {.backend = backend});
    Tensors y = f({x});
    EXPECT_GT(stops_until_done([&] { y = f({x}); }), 0) << backend;
    EXPECT_THAT(values(y[0]), ElementsAre(4, 4, 4, 4));
  }
}

TEST(Watch, LeavesNoStateHalfWritten) {
  for (const char* backend : {"llvm", "eval"}) {
    const State count(zeros({2}));
    const State total(zeros({}));
    const auto step = [&](const Tensors& /*arguments*/) {
      count.set(count.get() + 1);
      total.set(total.get() + sum(count.get()));
      return Tensors{};
    };
    const Compiled f = compile(step, {.backend = backend});
    f({});
    stops_until_done([&] { f({}); });
    EXPECT_THAT(values(count.get()), ElementsAre(2, 2)) << backend;
    EXPECT_THAT(values(total.get()), ElementsAre(6)) << backend;
  }
}

}  // namespace
}  // namespace tenet
