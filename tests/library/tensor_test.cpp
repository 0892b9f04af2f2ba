#include <array>
#include <filesystem>
#include <thread>

#include "helpers.h"

namespace tenet {
namespace {

TEST(Tensor, RaisesAShapeErrorAtTheCallWithBothShapes) {
  const Tensor a = zeros({2, 3});
  const Tensor b = zeros({4, 5});
  const std::vector<std::function<void()>> calls = {[&] { a + b; },
                                                    [&] { return a < b; },
                                                    [&] { where(a, a, b); },
                                                    [&] { matmul(a, b); },
                                                    [&] { concatenate({a, b}); },
                                                    [&] { reshape(a, {4, 5}); },
                                                    [&] { broadcast_to(a, {4, 5}); },
                                                    [&] { gather(a, astype(b, DType::I32), 0); },
                                                    [&] { a.with({ellipsis}, b); },
                                                    [&] { conv(a, b); },
                                                    [&] { einsum("ij,jk", {a, b}); },
                                                    [&] { State(a).set(b); }};
  for (const auto& call : calls)
    EXPECT_THAT(call, AllOf(is_refused("[2, 3]"), is_refused("[4, 5]"))) << &call - calls.data();
}

TEST(Tensor, RefusesOtherBadArguments) {
  const Tensor x = zeros({2, 3});
  EXPECT_THAT([&] { x[2]; }, is_refused("the index 2 is out of range"));
  EXPECT_THAT([&] { x[INT64_MIN]; }, is_refused("out of range"));
  EXPECT_THAT([&] { x[UINT64_MAX]; }, is_refused("out of range"));
  EXPECT_THAT([&] { (x[{0, 0, 0}]); }, is_refused("3 indices are too many"));
  EXPECT_THAT([&] { x[x]; }, is_refused("must be integers"));
  EXPECT_THAT([&] { x[ones({3}, DType::Bool)]; }, is_refused("a mask of shape [3]"));
  EXPECT_THAT([&] { x[Slice{.step = 0}]; }, is_refused("a step of 0"));
  EXPECT_THAT([&] { sum(x, 2); }, is_refused("no axis 2"));
  EXPECT_THAT([&] { max(zeros({0})); }, is_refused("is empty"));
  EXPECT_THAT([&] { zeros({-1}); }, is_refused("-1"));
  EXPECT_THAT([&] { x.item<float>(); }, is_refused("one element"));
  EXPECT_THAT([&] { astype(x, DType::U8) + 256; }, is_refused("256 does not fit in u8"));
  EXPECT_THAT([&] { tensor({1, 2, 3}, {2, 2}); }, is_refused("has 4 elements, and 3 were given"));
  EXPECT_THAT([&] { top_k(x, 4); }, is_refused("cannot take 4"));
  EXPECT_THAT([&] { max_pool(zeros({1, 1, 4}), {2}, {.stride = {0}}); }, is_refused("the stride [0]"));
  EXPECT_THAT([&] { values(arange(Size::variable("n", 1, 4))); },
              is_refused("the size `n` has a value only in"));
  EXPECT_THROW(eval({x + 1}, {.backend = "abacus"}), MissingError);
}

static_assert(!std::convertible_to<double, Size> && !std::convertible_to<double, Axes>);
static_assert(!std::convertible_to<bool, Axes> && !std::convertible_to<bool, Index>);

TEST(Tensor, IsLazy) {
  const Tensor vast = exp(arange(int64_t{1} << 40, DType::F32));
  EXPECT_EQ(vast[0].item<float>(), 1);
}

TEST(Tensor, IsAValue) {
  const Tensor x = tensor({1, 2, 3});
  const Tensor changed = x.with({1}, 7);
  EXPECT_THAT(values(changed), ElementsAre(1, 7, 3));
  EXPECT_THAT(values(x), ElementsAre(1, 2, 3));
  // The same compiled program runs again.
  EXPECT_THAT(values(changed.with({1}, 7) + 0), ElementsAre(1, 7, 3));
  EXPECT_THAT(values(tensor({4, 5, 6}).with({1}, 7)), ElementsAre(4, 7, 6));
  EXPECT_THAT(values(changed), ElementsAre(1, 7, 3));
}

TEST(Tensor, ReadsZeroAndWritesNothingOutOfRange) {
  const Tensor x = tensor({1, 2, 3, 4}, {2, 2});
  const Tensor rows = tensor({0, 0, 2, -3});
  const Tensor columns = tensor({-1, 2, 0, 0});
  EXPECT_THAT(values(x[{rows, columns}]), ElementsAre(2, 0, 0, 0));
  EXPECT_THAT(values(x.with({rows, columns}, 9)), ElementsAre(1, 9, 3, 4));
}

TEST(Tensor, FreesALongChainWithoutRecursing) {
  Tensor x = tensor({1});
  for (int i = 0; i < 100'000; ++i) x = -x;
  EXPECT_EQ(x.shape(), Shape{1});
}

TEST(Tensor, BorrowsAlignedElementsAndCopiesOthers) {
  struct alignas(64) Block {
    std::array<float, 4> elements{1, 2, 3, 4};
  };
  const auto block = std::make_shared<Block>();
  EXPECT_EQ(static_cast<const void*>(Tensor::borrowing(DType::F32, {4}, block).bytes().data()), block.get());
  EXPECT_THAT(
      values(Tensor::borrowing(DType::I16, {1}, {block, reinterpret_cast<char*>(block.get()) + 3}) + 1),
      ElementsAre(0x40));
  EXPECT_THAT(values(Tensor::borrowing(DType::F32, {3}, {block, &block->elements[1]}) * 2),
              ElementsAre(4, 6, 8));
}

TEST(Tensor, Prints) {
  EXPECT_EQ(to_string(tensor({1.5F, 2.0F}, {2, 1})), "f32[2, 1] [[1.5], [2.0]]");
  EXPECT_EQ(to_string(arange(1000)), "i64[1000] [0, 1, 2, ..., 997, 998, 999]");
  EXPECT_EQ(to_string(Tensor()), "f32[0] []");
}

TEST(Tensor, GoesToAndFromSafetensors) {
  const std::string path = ::testing::TempDir() + "tenet-" + std::to_string(getpid()) + ".safetensors";
  save(path, {{"half", astype(arange(3), DType::BF16)}, {"flag", true}});
  const NamedTensors loaded = load(path);
  std::filesystem::remove(path);
  EXPECT_EQ(to_string(loaded.at("half")), "bf16[3] [0.0, 1.0, 2.0]");
  EXPECT_EQ(to_string(loaded.at("flag")), "bool[] true");
  EXPECT_THAT([&] { load(path); }, is_refused(path));
  EXPECT_THAT([&] { save("weights.bin", {}); }, is_refused("must end in .safetensors"));
}

TEST(Tensor, ServesSeveralThreadsAtOnce) {
  const Tensor shared = cumsum(ones({64}), 0);
  const Compiled doubled = compile([](const Tensors& x) { return Tensors{x[0] * 2}; });
  std::vector<double> totals(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(totals.size());
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&, i] {
        for (int turn = 0; turn < 20; ++turn) {
          const Tensor slope = grad([&](const Tensors& x) { return sum(x[0] * shared); })({full({64}, i)})[0];
          totals[i] += sum(doubled({slope * i})[0]).item<double>() + values(shared)[0];
        }
      });
    }
  }
  EXPECT_THAT(totals, ElementsAre(20, 83'220, 166'420, 249'620));
  EXPECT_EQ(doubled.compilations(), 1);
}

TEST(Random, IsThreefryOfThePosition) {
  // Random123's known answer for a zero counter and key.
  EXPECT_EQ(random::bits(random::key(0), {2})[0].item<uint64_t>(), 0x99ba4efe6b200159U);
}

TEST(SlowRandom, IsTheSameOnEveryBackEndAndWhenSharded) {
  const auto drawn = [](const Options& options, bool is_sharded) {
    const Tensor keys = random::split(random::key(7), 4);
    const Tensor key = is_sharded ? replicate(keys[0], {0, 1}) : keys[0];
    const Tensor all = concatenate({random::normal(key, {50}), random::uniform(keys[1], {50}, DType::F16),
                                    random::randint(keys[2], {50}, -5, 5), random::permutation(keys[3], 50)});
    const Tensor result = is_sharded ? shard(all, {0, 1}) : all;
    eval({result}, options);
    return values(result);
  };
  const std::vector<double> expected = drawn({.backend = "eval"}, false);
  for (const char* backend : {"llvm", "c", "cuda", "ptx"})
    EXPECT_EQ(drawn({.backend = backend, .simulate = true}, false), expected) << backend;
  EXPECT_EQ(drawn({}, true), expected);
}

TEST(Random, HasTheRightMoments) {
  const Tensor key = random::key(1);
  for (const DType type : {DType::F32, DType::F64}) {
    const Tensor normal = random::normal(key, {100'000}, type);
    EXPECT_NEAR(mean(normal).item<double>(), 0, 0.015);
    EXPECT_NEAR(var(normal).item<double>(), 1, 0.02);
  }
  EXPECT_NEAR(var(random::uniform(key, {100'000})).item<double>(), 1.0 / 12, 0.002);
  const Tensor dice = random::randint(key, {1000}, -2, 4);
  EXPECT_THAT(values(stack({min(dice), max(dice)})), ElementsAre(-2, 3));
  EXPECT_EQ(values(sort(random::permutation(key, 30))), values(arange(30)));
}

}  // namespace
}  // namespace tenet
