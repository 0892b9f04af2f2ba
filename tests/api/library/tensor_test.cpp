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

TEST(Tensor, RefusesAPositionOutOfRangeAsSoonAsItIsKnown) {
  const Tensor x = tensor({1.0, 2.0, 3.0, 4.0}, {2, 2});
  const std::vector<std::function<Tensor(const Tensor&)>> uses = {
      [&](const Tensor& at) { return x[at]; },
      [&](const Tensor& at) { return x[{0 * at, at}]; },
      [&](const Tensor& at) { return x.with({ellipsis, at}, 9); },
      [&](const Tensor& at) { return take(x, at, -1); },
      [&](const Tensor& at) { return gather(x, at, 0); },
      [&](const Tensor& at) { return scatter(x, at, 9, 0); },
      [&](const Tensor& at) { return scatter_add(x, at, 9, 1); }};
  const auto computed = [](const Tensor& y) { return eval({y}, {.backend = "eval"}), values(y); };
  for (const auto& use : uses) {
    const Tensor good = tensor({-2, 1}, {2, 1});
    EXPECT_EQ(computed(use(good + 0)), computed(use(good)));
    for (const Tensor& bad : {tensor({0, 2}, {2, 1}), tensor({-3}, {1, 1}), tensor({INT64_MIN}, {1, 1}),
                              tensor({UINT64_MAX}, {1, 1})}) {
      EXPECT_THAT([&] { use(bad); }, is_refused("out of range for an axis of size 2"));
      const Tensor later = use(bad + 0) * 0;
      EXPECT_THAT([&] { computed(later); }, is_refused("out of range for an axis of size 2"));
    }
  }
  const Function slope = grad([](const Tensors& a) { return a[0][argmax(a[0]) + 1]; });
  EXPECT_THAT(computed(slope({tensor({2.0, 1.0})})[0]), ElementsAre(0, 1));
  EXPECT_THAT([&] { computed(slope({tensor({1.0, 2.0})})[0]); }, is_refused("the index 2 is out of range"));
}

TEST(Tensor, ComparesIntegersByTheirValues) {
  const Tensor a = tensor<int64_t>({INT64_MAX, -1, INT64_MAX});
  const Tensor b = tensor<uint64_t>({uint64_t{1} << 63, UINT64_MAX, INT64_MAX});
  EXPECT_THAT(values(concatenate({a == b, a < b, b <= a, a < uint64_t{1} << 63, b != -1})),
              ElementsAre(0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1));
}

TEST(Tensor, NeverWrapsANumberThatComesLate) {
  const Tensor x = tensor<uint8_t>({100});
  const Options options{.backend = "eval"};
  const Compiled is_less = compile([&](const Tensors& n) { return Tensors{x < n[0]}; }, options);
  const Compiled added = compile([&](const Tensors& n) { return Tensors{x + n[0]}; }, options);
  const Compiled raised = compile([&](const Tensors& n) { return Tensors{pow(tensor({2}), n[0])}; }, options);
  EXPECT_TRUE(is_less({300})[0].item<bool>());
  EXPECT_EQ(added({155})[0].item<int>(), 255);
  EXPECT_THAT([&] { added({300}); }, is_refused("the number 300 does not fit in u8"));
  EXPECT_EQ(raised({3})[0].item<int>(), 8);
  EXPECT_THAT([&] { raised({-1}); }, is_refused("the power -1"));
  EXPECT_THAT([&] { State(tensor({1})[0]).set(2.5); }, is_refused("cannot be set to f64[]"));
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

TEST(Tensor, GivesItsElementsAsBools) {
  EXPECT_THAT(tensor({0, 2, 0}).to_vector<bool>(), ElementsAre(false, true, false));
  EXPECT_FALSE(Tensor(false).item<bool>());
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

TEST(Tensor, OneOnAGpuIsLentAndBorrowedWithoutACopy) {
  const Options gpu{.backend = "ptx", .gpu = 1, .simulate = true};
  const Tensor host = arange(6, DType::F32);
  EXPECT_FALSE(host.gpu_elements());
  const Compiled doubled = compile([](const Tensors& x) { return Tensors{x[0] * 2}; }, gpu);
  EXPECT_FALSE(doubled({host})[0].gpu_elements());
  const std::optional<GpuElements> lent = doubled({to_gpu(host, gpu)})[0].gpu_elements();
  ASSERT_TRUE(lent && lent->gpu == 1 && lent->is_simulated);
  const Tensor borrowed = Tensor::borrowing(DType::F32, {2, 3}, *lent);
  EXPECT_EQ(borrowed.gpu_elements().value().first, lent->first);
  EXPECT_EQ(doubled({borrowed})[0].to_vector<float>(), (std::vector<float>{0, 4, 8, 12, 16, 20}));
  const Compiled second = compile([](const Tensors& x) { return Tensors{-x[1]}; }, gpu);
  EXPECT_TRUE(second({borrowed, host})[0].gpu_elements());
  EXPECT_THROW(Tensor::borrowing(DType::F32, {2}, GpuElements{.is_simulated = true}), InputError);
}

}  // namespace
}  // namespace tenet
