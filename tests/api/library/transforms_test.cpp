#include "helpers.h"

namespace tenet {
namespace {

Tensor cube(const Tensors& x) { return sum(x[0] * x[0] * x[0]); }

TEST(Grad, GivesEachChosenArgumentItsOwn) {
  const Tensor x = tensor({1.0, 2.0});
  const Loss f = [](const Tensors& a) { return sum(a[0] * a[1] * a[1] * a[2]); };
  const Tensors results = value_and_grad(f, {1, 0})({x, x, tensor({1, 10})});
  EXPECT_THAT(values(results[0]), ElementsAre(81));
  EXPECT_THAT(values(results[1]), ElementsAre(2, 80));
  EXPECT_THAT(values(results[2]), ElementsAre(1, 40));
}

TEST(ControlFlow, LoopsAndBranchesNestAndHaveGradients) {
  const Loss f = [](const Tensors& a) {
    const Step step = [&](const Tensors& total, const Tensors& row) {
      const Function scaled = [&](const Tensors& x) { return Tensors{x[0] * a[1]}; };
      return Tensors{total[0] + cond(row[0] > 0, scaled, std::identity(), row)[0]};
    };
    return while_loop([](const Tensors& x) { return x[0] < 50; },
                      [](const Tensors& x) { return Tensors{x[0] * 2}; }, scan(step, {0.0}, {a[0]}), 20)[0];
  };
  const Tensors results = value_and_grad(f)({tensor({1.0, -1.0, 2.0}), 3.0});
  EXPECT_THAT(values(results[0]), ElementsAre(64));
  EXPECT_THAT(values(results[1]), ElementsAre(24, 8, 24));
  EXPECT_THAT(values(results[2]), ElementsAre(24));
}

TEST(Grad, TakesWhatItCapturesForAConstant) {
  const Tensor x = tensor({3.0});
  EXPECT_THAT(values(grad([&](const Tensors& a) { return sum(a[0] * x); })({x})[0]), ElementsAre(3));
}

TEST(Grad, NestsWithoutConfusingItsLevels) {
  const Loss slope = [](const Tensors& x) { return sum(grad(cube)(x)[0]); };
  EXPECT_THAT(values(grad(slope)({tensor({2.0, -1.0})})[0]), ElementsAre(12, -6));
  // d/dx (x * d/dy (x + y)) is 1, and would be 2 if the inner one took x for y.
  const Loss outer = [](const Tensors& x) {
    return x[0] * grad([&](const Tensors& y) { return x[0] + y[0]; })(x)[0];
  };
  EXPECT_THAT(values(grad(outer)({1.0})[0]), ElementsAre(1));
}

TEST(Grad, LetsATensorLeaveByCapture) {
  Tensor squares;
  const Function inner = grad([&](const Tensors& y) { return sum(squares = y[0] * y[0]); });
  const Loss outer = [&](const Tensors& x) {
    inner(x);
    return sum(squares);
  };
  EXPECT_THAT(values(grad(outer)({tensor({1.0, 2.0})})[0]), ElementsAre(2, 4));
  EXPECT_EQ(to_string(squares), "f64[2] [1.0, 4.0]");
}

TEST(Grad, LetsTheFunctionBranchOnValues) {
  const Function slope = grad([](const Tensors& x) {
    const Tensor square = x[0] * x[0];
    return square.item<double>() > 4 ? square * 10 : square;
  });
  EXPECT_THAT(values(slope({3.0})[0]), ElementsAre(60));
  EXPECT_THAT(values(slope({1.0})[0]), ElementsAre(2));
}

TEST(Grad, AgreesWithFiniteDifferencesOnEachLayer) {
  const Tensor keys = random::split(random::key(3), 3);
  const Tensor x = random::normal(keys[0], {2, 4, 5, 6}, DType::F64);
  const Tensor direction = random::normal(keys[1], x.shape(), DType::F64);
  const std::vector<std::function<Tensor(const Tensor&)>> layers = {
      [](const Tensor& t) {
        return conv(t, t[{Slice{}, Slice{0, 2}, Slice{0, 2}, Slice{0, 3}}], {{2, 1}, {1}, {1, 2}}, 2);
      },
      [](const Tensor& t) { return max_pool(t, {2}) + avg_pool(t, {3, 2}, {.stride = {2}}); },
      [](const Tensor& t) { return softmax(t, 1) + log_softmax(t) + sigmoid(t) + gelu(t) + relu(t); },
      [](const Tensor& t) {
        return layer_norm(t, t[{0, 0, 0}], t[{1, 0, 0}]) + var(t, 1, true) + cumsum(t, 2);
      },
      [](const Tensor& t) { return top_k(t, 2).values + sort(t, 1)[{ellipsis, Slice{0, 2}}]; },
      [](const Tensor& t) {
        return scatter_add(t, argsort(t, 2) % 3, t * t, 2).with({0, tensor({1, 1})}, t[{1, 0}]);
      }};
  for (const auto& layer : layers) {
    const Loss f = [&](const Tensors& t) { return sum(sin(layer(t[0]))); };
    const Tensor predicted = sum(grad(f)({x})[0] * direction);
    const Tensor measured = (f({x + direction * 1e-6}) - f({x - direction * 1e-6})) / 2e-6;
    eval({predicted, measured}, {.backend = "eval"});
    EXPECT_NEAR(predicted.item<double>(), measured.item<double>(), 1e-5) << &layer - layers.data();
  }
}

TEST(Grad, OfLayersIsFiniteFarOutAndRightAtZero) {
  const auto slopes = [](Tensor (*layer)(const Tensor&)) {
    return values(grad([&](const Tensors& x) { return sum(layer(x[0])); })({tensor({-1e4F, 0.0F, 1e4F})})[0]);
  };
  EXPECT_THAT(slopes(sigmoid), ElementsAre(0, 0.25, 0));
  EXPECT_THAT(slopes(relu), ElementsAre(0, 0, 1));
}

TEST(Grad, RefusesWhatItCannotDo) {
  const Tensor x = ones({2});
  EXPECT_THAT([&] { grad([](const Tensors& a) { return a[0]; })({x}); },
              is_refused("a loss is one float, not f32[2]"));
  EXPECT_THAT([&] { grad(cube)({x, arange(2)}); }, is_refused("only floats have gradients"));
  EXPECT_THAT([&] { grad(cube, {1})({x}); }, is_refused("no argument 1"));
  EXPECT_THAT([&] { vjp(std::identity(), {x}, {ones({3})}); },
              is_refused("cannot take a cotangent of f32[3]"));
}

TEST(Vjp, TakesACotangentForEachOutput) {
  const Vjp result = vjp([](const Tensors& x) { return Tensors{x[0] * 2, sum(x[0])}; }, {ones({2})},
                         {tensor({1.0F, 2.0F}), 10});
  EXPECT_THAT(values(result.outputs[0]), ElementsAre(2, 2));
  EXPECT_THAT(values(result.gradients[0]), ElementsAre(12, 14));
}

TEST(Compile, TracesOnceForEachShapeAndKeepsEarlierResults) {
  int traces = 0;
  const Compiled f = compile([&](const Tensors& x) {
    ++traces;
    return Tensors{x[0] + 1};
  });
  const Tensor first = f({tensor({1, 2})})[0];
  EXPECT_THAT(values(f({first})[0]), ElementsAre(3, 4));
  EXPECT_THAT(values(first), ElementsAre(2, 3));
  EXPECT_EQ(traces, 1);
  EXPECT_THAT(values(f({tensor({0.5})})[0]), ElementsAre(1.5));
  EXPECT_EQ(f.compilations(), 2);
}

TEST(Compile, ServesEverySymbolicSizeWithOneCompilation) {
  const Size rows = Size::variable("rows", 1, 8);
  const Compiled f = compile(grad([](const Tensors& x) { return sum(mean(x[0], 0)); }), {}, {{rows, 2}});
  EXPECT_THAT(values(f({ones({1, 2})})[0]), ElementsAre(1, 1));
  EXPECT_EQ(values(f({ones({8, 2})})[0]), std::vector(16, 0.125));
  EXPECT_EQ(f.compilations(), 1);
  EXPECT_THAT([&] { f({ones({9, 2})}); }, is_refused("must be from 1 to 8"));
  EXPECT_THAT([&] { f({ones({2, 3})}); }, is_refused("[2, 3]"));
}

TEST(Compile, DecidesNothingThatDependsOnASymbolicSize) {
  const Size n = Size::variable("n", 0, 4);
  EXPECT_TRUE(n + 1 == 1 + n && n != Size(5) && n != n + 1);
  EXPECT_THAT([&] { return n == Size(2); }, is_refused("whether the size n equals 2"));
  EXPECT_THAT([&] { squeeze(zeros({n})); }, is_refused("whether the size n equals 1"));
  const Compiled f = compile([](const Tensors& x) { return Tensors{max(x[0])}; }, {.backend = "eval"}, {{n}});
  EXPECT_THAT(values(f({ones({2})})[0]), ElementsAre(1));
  EXPECT_THAT([&] { f({ones({0})}); }, is_refused("is empty"));
}

TEST(Compile, KeepsANumberWeakWithoutFixingIt) {
  const Size n = Size::variable("n", 1, 4);
  const Compiled f =
      compile([&](const Tensors& a) { return Tensors{-a[1] * 2 * a[0] / Tensor(n)}; }, {}, {{n}});
  EXPECT_EQ(to_string(f({ones({2}), 0.5})[0]), "f32[2] [-0.5, -0.5]");
  EXPECT_EQ(to_string(f({ones({1}), 4.0})[0]), "f32[1] [-8.0]");
  EXPECT_EQ(f.compilations(), 1);
  EXPECT_THAT([&] { f({ones({1}), 4.0}, {{"m", 1}}); }, is_refused("no size `m`"));
}

TEST(Compile, ShardsAsItsArgumentIs) {
  register_backend("showing", [](const Program& program) -> Runner { throw InputError(program.text()); });
  const Compiled f = compile([](const Tensors& a) { return Tensors{-a[0]}; }, {.backend = "showing"});
  EXPECT_THAT([&] { f({shard(tensor({1, 2, 3}), {0, 1})}); }, is_refused("-shard("));
}

TEST(Compile, NestsWithGradEitherWay) {
  const Compiled inner = compile([](const Tensors& x) { return Tensors{cube(x)}; });
  const Function slope = grad([&](const Tensors& x) { return inner(x)[0]; });
  EXPECT_THAT(values(slope({tensor({2.0})})[0]), ElementsAre(12));
  EXPECT_THAT(values(compile(slope)({tensor({3.0})})[0]), ElementsAre(27));
}

TEST(Compile, RefusesToReadAnArgumentAndRecovers) {
  bool peeks = true;
  const Compiled f =
      compile([&](const Tensors& x) { return Tensors{x[0] * (peeks ? x[0].item<double>() : 2)}; });
  EXPECT_THAT([&] { f({1.0}); }, is_refused("made while a function was traced"));
  peeks = false;
  EXPECT_THAT(values(f({1.0})[0]), ElementsAre(2));
}

TEST(State, IsSharedByFunctionsAndByTheCaller) {
  const State total(zeros({2}));
  const Function add = [&](const Tensors& x) {
    total.set(total.get() + sum(x[0]));
    return Tensors();
  };
  const Compiled adder = compile(add);
  const Compiled reader = compile([&](const Tensors& /*none*/) { return Tensors{total.get() * 10}; });
  adder({ones({1})});
  const Tensor early = total.get();
  adder({ones({2})});
  adder({ones({1})});
  adder({ones({1})});
  EXPECT_THAT(values(reader({})[0]), ElementsAre(50, 50));
  total.set(tensor({1.0F, 2.0F}));
  adder({ones({1})});
  add({ones({3})});
  EXPECT_THAT(values(reader({})[0]), ElementsAre(50, 60));
  EXPECT_THAT(values(early), ElementsAre(1, 1));
}

TEST(State, IsNotAliasedThroughARegisteredBackEnd) {
  register_backend("echoing", [](const Program& /*program*/) -> Runner {
    return [](const NamedTensors& inputs) { return Tensors{inputs.begin()->second}; };
  });
  const State a(zeros({2}));
  const State b(zeros({2}));
  const auto setter = [](const State& to, const std::function<Tensor()>& value, const Options& options) {
    return compile([=](const Tensors& /*none*/) { return to.set(value()), Tensors(); }, options);
  };
  const Compiled increment = setter(a, [&] { return a.get() + 1; }, {});
  increment({});
  setter(b, [&] { return a.get(); }, {.backend = "echoing"})({});
  increment({});
  EXPECT_THAT(values(b.get()), ElementsAre(1, 1));
}

TEST(State, GrowsAsACacheDoes) {
  const Size at = Size::variable("at", 0, 3);
  const State cache(zeros({4}));
  const Compiled step = compile([&](const Tensors& x) {
    cache.set(cache.get().with({at}, x[0]));
    return Tensors{cache.get()[Slice{0, at + 1}]};
  });
  step({5.0F}, {{"at", 0}});
  EXPECT_THAT([&] { step({6.0F}, {{"at", 4}}); }, is_refused("`at`"));
  EXPECT_THAT([&] { step({6.0F}); }, is_refused("`at`"));
  EXPECT_THAT(values(step({7.0F}, {{"at", 1}})[0]), ElementsAre(5, 7));
}

TEST(State, IsUntouchedByACallThatFails) {
  const State counts(zeros({2}));
  const Compiled count = compile([&](const Tensors& at) {
    counts.set(counts.get() + 1);
    return Tensors{arange(3)[astype(counts.get()[0], DType::I64) + at[0]]};
  });
  EXPECT_EQ(count({0})[0].item<int>(), 1);
  EXPECT_THAT([&] { count({1}); }, is_refused("the index 3 is out of range"));
  EXPECT_EQ(count({0})[0].item<int>(), 2);
  EXPECT_THAT(values(counts.get()), ElementsAre(2, 2));
}

TEST(Shard, ChangesNoGradient) {
  const Tensor x = reshape(arange(35, DType::F32), {7, 5}) - 9;
  const Tensor w = reshape(arange(10, DType::F32), {5, 2});
  const auto gradient = [&](const Tensor& rows, const Tensor& weights, Allreduce allreduce) {
    const Tensor result = grad([&](const Tensors& a) { return sum(relu(matmul(rows, a[0]))); })({weights})[0];
    eval({result}, {.allreduce = allreduce});
    return values(result);
  };
  const std::vector<double> expected = gradient(x, w, Allreduce::Automatic);
  EXPECT_EQ(gradient(shard(x, {0, 1, 2}), replicate(w, {0, 1, 2}), Allreduce::Ring), expected);
  EXPECT_EQ(gradient(shard(x, {0, 1}, 1), shard(w, {0, 1}), Allreduce::Direct), expected);
}

}  // namespace
}  // namespace tenet
