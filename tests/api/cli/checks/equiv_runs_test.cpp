// `tenet equiv` speaks of whole runs: defaults, dims, checks and random values. Each refutation is replayed.

#include "tests/api/cli/file_fixture.h"

namespace tenet::testing {
namespace {

class EquivOfRuns : public FileTest {
 protected:
  static constexpr int kProved = 0;
  static constexpr int kRefuted = 1;
  static constexpr int kUnknown = 3;

  /// Saves NAME.onnx for each graph in ONNX's text form.
  void save_models(const std::map<std::string, std::string>& graphs, int version = 10) const {
    std::string script = "import onnx\n";
    for (const auto& [name, text] : graphs) {
      write(name + ".txt", fmt::format(R"(<ir_version: {}, opset_import: ["" : 18]> {})", version, text));
      script += fmt::format("onnx.save(onnx.parser.parse_model(open('{0}.txt').read()), '{0}.onnx')\n", name);
    }
    python(script);
  }

  int models(const std::string& first, const std::string& second, const Arguments& flags = {}) const {
    return decide(first + ".onnx", second + ".onnx", flags);
  }

  int texts(const std::string& first, const std::string& second, const Arguments& flags = {}) const {
    write("a.tenet", first + "\n");
    write("b.tenet", second + "\n");
    return decide("a.tenet", "b.tenet", flags);
  }

 private:
  int decide(const std::string& first, const std::string& second, const Arguments& flags) const {
    Arguments words = {"equiv", first, second, "--output-dir=found", "--json=report.json"};
    words.insert(words.end(), flags.begin(), flags.end());
    const Outcome outcome = tenet(words);
    EXPECT_EQ(outcome.err, "");
    if (outcome.status == kRefuted) replay(first, second, report("report.json")["counterexample"], flags);
    return outcome.status;
  }

  void replay(const std::string& first, const std::string& second, const nlohmann::json& found,
              const Arguments& flags) const {
    const auto run = [&](const std::string& program, const std::string& which) {
      Arguments words = {"run", program, "--backend=eval", "--output-dir=" + which};
      words.insert(words.end(), flags.begin(), flags.end());
      for (const nlohmann::json& input : found.at("inputs")) {
        if (!input["only"].is_null() && input["only"] != which) continue;
        words.push_back("--input=" + input["name"].get<std::string>() + "=found/" +
                        input["file"].get<std::string>());
      }
      return tenet(words);
    };
    const Outcome ours = run(first, "first");
    ASSERT_EQ(ours.status, 0) << ours.err;
    const Outcome theirs = run(second, "second");
    ASSERT_EQ(theirs.status, found["error"].is_null() ? 0 : 2) << theirs.err;
    if (theirs.status != 0) return;
    const std::string file = found["output"].get<std::string>() + ".npy";
    EXPECT_NE(read_file(path("first/" + file)), read_file(path("second/" + file)));
  }
};

TEST_F(EquivOfRuns, AnInputWithADefaultMayBeGivenOrLeftOut) {
  const std::string first = "input x: f32[2]\ninput w: f32[2] = [1, 3]\noutput y = x * w";
  const std::string folded = "input x: f32[2]\noutput y = x * [1, 3]";
  EXPECT_EQ(texts(first, first), kProved);
  EXPECT_EQ(texts(first, folded), kRefuted);
  EXPECT_EQ(texts(folded, first), kProved);
  EXPECT_EQ(texts(first, "input x: f32[2]\ninput w: f32[2] = [1, 4]\noutput y = x * w"), kRefuted);
  const std::string required = "input x: f32[2]\ninput w: f32[2]\noutput y = x * w";
  EXPECT_EQ(texts(first, required), kRefuted);
  EXPECT_EQ(texts(required, first), kProved);
  // These agree if both inputs are given, and if both are left out.
  EXPECT_EQ(texts("input a: i32 = 1\ninput b: i32 = 2\noutput y = a + b",
                  "input a: i32 = 2\ninput b: i32 = 1\noutput y = a + b"),
            kUnknown);
  const std::string masked = "input x: f32[2]\ninput m: f32[2] = [0, -inf]\noutput y = x + m";
  EXPECT_EQ(texts(masked, masked + " + m - m", {"--math=fast"}), kRefuted);
}

TEST_F(EquivOfRuns, OnlyTheFirstMayHaveAnInputThatDoesNotMatter) {
  const std::string plain = "input x: i32[2]\noutput y = x";
  const std::string more = "input x: i32[2]\ninput u: i32[2]\noutput y = x + u - u";
  EXPECT_EQ(texts(more, plain), kProved);
  EXPECT_EQ(texts(plain, more), kRefuted);
}

TEST_F(EquivOfRuns, AStateHasAFirstValue) {
  const std::string step = "\nassign s = s + 1";
  EXPECT_EQ(texts("state s: f32[2] = [5, 5]" + step, "state s: f32[2]" + step), kRefuted);
  EXPECT_EQ(texts("state s: f32[2] = [0, 0]" + step, "state s: f32[2]" + step), kProved);
}

TEST_F(EquivOfRuns, AStateOfTheSecondAloneChangesItsLaterRuns) {
  EXPECT_EQ(texts("input x: i32[2]\noutput s = x", "input x: i32[2]\nstate s: i32[2]\nassign s = s + x"),
            kUnknown);
}

TEST_F(EquivOfRuns, ADimMustComeFromTheSameInputs) {
  const std::string shown = "dim n: 1..4\ninput x: i64[n]";
  const std::string size = "\noutput y = n";
  const std::string with_default = shown + " = [1, 2]" + size;
  const std::string required = shown + size + " + sum(x) * 0";
  for (const char* other : {"dim n: 1..4 = 3", "dim n: 1..4"}) {
    EXPECT_NE(texts(with_default, other + size), kProved);
    EXPECT_NE(texts(required, other + size), kProved);
  }
  const std::string unread = "dim n: 1..4 = 2\ninput z: i64[n]";
  EXPECT_NE(texts(unread + size, unread + " = [1, 2, 3]" + size), kProved);
  EXPECT_EQ(texts(unread + size, unread + size), kProved);
  EXPECT_EQ(texts(shown + "\ninput u: i64[n]\noutput y = x + u * 0", shown + "\noutput y = x"), kProved);
}

TEST_F(EquivOfRuns, ADimHasADefaultAndBounds) {
  const std::string named = "\ninput x: i64[2]\noutput y = x + n";
  EXPECT_EQ(texts("dim n: 1..8 = 2" + named, "dim n: 1..8 = 3" + named), kRefuted);
  EXPECT_EQ(texts("dim n: 1..8 = 2" + named, "dim n: 1..8" + named), kRefuted);
  EXPECT_EQ(texts("dim n: 1..8" + named, "dim n: 1..8 = 2" + named), kProved);
  EXPECT_EQ(texts("dim n: 1..8 = 2" + named, "dim n: 1..8 = 3" + named, {"--dim=n=4"}), kProved);
  EXPECT_EQ(texts("dim n: 1..8 = 2\noutput y = iota(i32, n)", "dim n: 1..8 = 3\noutput y = iota(i32, n)"),
            kRefuted);

  const std::string unread = "\ninput w: f32[n]";
  EXPECT_EQ(texts("dim n: 1..8 = 2" + unread + named, "dim n: 1..8 = 3" + unread + named), kRefuted);
  EXPECT_EQ(
      texts("dim n: 1..8" + unread + " = [1, 2]" + named, "dim n: 1..8" + unread + " = [1, 2, 3]" + named),
      kRefuted);

  const std::string shown = "\ninput x: i64[n]\noutput y = x + iota(i64, n)";
  EXPECT_EQ(texts("dim n: 1..8 = 2" + shown, "dim n: 1..8 = 3" + shown), kProved);
  EXPECT_EQ(texts("dim n: 1..8" + shown, "dim n: 0..64" + shown), kProved);
  EXPECT_EQ(texts("dim n: 1..64" + shown, "dim n: 1..8" + shown), kRefuted);
  EXPECT_EQ(texts("dim n: 1..900" + shown, "dim n: 1..900\ncheck n != 777, \"unlucky\"" + shown), kRefuted);
  EXPECT_EQ(texts("dim n: 0..8" + shown, "dim n: 1..8" + shown), kRefuted);
}

TEST_F(EquivOfRuns, ChecksNarrowTheFirstAndBindTheSecond) {
  const auto checked = [](const std::string& condition, const std::string& result = "i") {
    return fmt::format("input i: i32[3]\ncheck {}, \"out of range\"\noutput y = {}", condition, result);
  };
  const std::string unchecked = "input i: i32[3]\noutput y = i";
  EXPECT_EQ(texts(checked("i >= 0"), unchecked), kProved);
  EXPECT_EQ(texts(unchecked, checked("i != 123456")), kRefuted);
  EXPECT_EQ(texts(checked("i >= 0"), checked("i > -5")), kProved);
  EXPECT_EQ(texts(checked("i > -5"), checked("i >= 0")), kRefuted);
  EXPECT_EQ(texts(checked("i >= 0", "abs(i)"), unchecked), kProved);
  EXPECT_EQ(texts(checked("i >= 0", "min(abs(i), 99999)"), unchecked), kRefuted);
}

TEST_F(EquivOfRuns, AFastProgramMayNotFailACheckThatAnInfinityPassed) {
  const auto checked = [](const std::string& condition) {
    return fmt::format("input x: f32[2]\ncheck {}, \"zero\"\noutput y = x", condition);
  };
  EXPECT_NE(texts(checked("1 / x != 0"), checked("x != 0"), {"--math=fast"}), kProved);
  EXPECT_EQ(texts(checked("x > 1"), checked("x != 0"), {"--math=fast"}), kProved);
}

TEST_F(EquivOfRuns, AnInitializerThatIsAnInputMayBeReplaced) {
  const std::string head = "g (float[2] x, float[2] w) => (float[] y) <float[2] w = {1, 1}>";
  const std::string shaped =
      "g (float[4] x, int64[2] s) => (float[] y) <int64[2] s = {2, 2}, int64[2] c = {2, 2}>";
  const std::string chosen = "g (float[2] x, bool c) => (float[] y) <bool c = {1}>";
  const std::map<std::string, std::string> graphs = {
      {"product", head + "{ y = Mul(x, w) }"},
      {"swapped", head + "{ y = Mul(w, x) }"},
      {"copy", head + "{ y = Identity(x) }"},
      {"folded", "g (float[2] x) => (float[] y) { y = Identity(x) }"},
      {"open", "g (float[2] x, float[] w) => (float[] y) <float[2] w = {1, 1}> { y = Mul(x, w) }"},
      {"by_input", shaped + "{ y = Reshape(x, s) }"},
      {"by_constant", shaped + "{ y = Reshape(x, c) }"},
      {"branches", chosen + "{ y = If(c) <then_branch = t () => (float[] a) { a = Neg(x) }, "
                            "else_branch = e () => (float[] b) { b = Abs(x) }> }"},
      {"taken", chosen + "{ y = Neg(x) }"},
      {"power", "g (float[64] x, float e) => (float[] y) <float e = {3}> { y = Pow(x, e) }"},
      {"cube", "g (float[64] x) => (float[] y) <float e = {3}> { y = Pow(x, e) }"}};
  save_models(graphs);
  EXPECT_EQ(models("product", "swapped"), kProved);
  EXPECT_EQ(models("product", "copy"), kRefuted);
  EXPECT_EQ(models("product", "folded"), kRefuted);
  EXPECT_EQ(models("folded", "product"), kProved);
  EXPECT_EQ(models("open", "product"), kUnknown);
  EXPECT_EQ(models("by_input", "by_constant"), kUnknown);
  EXPECT_EQ(models("by_constant", "by_input"), kUnknown);
  EXPECT_EQ(models("branches", "taken"), kRefuted);
  EXPECT_EQ(models("cube", "power"), kProved);

  save_models(graphs, 3);
  EXPECT_EQ(models("product", "folded"), kProved);
  python("import numpy; numpy.save('w.npy', numpy.float32([5, 5]))");
  EXPECT_EQ(tenet({"run", "product.onnx", "--random-inputs", "--input=w=w.npy"}).status, 2);
}

TEST_F(EquivOfRuns, AnIndexMustStayInRange) {
  const auto lookup = [](const std::string& nodes) {
    return "g (float[1000] t, int64[4] i) => (float[] y) <int64 low = {-1000}, int64 high = {999}, float b = "
           "{1}, "
           "int64[1] start = {0}, int64[1] end = {999}> {" +
           nodes + "}";
  };
  save_models({{"plain", lookup("y = Gather(t, i)")},
               {"clipped", lookup("j = Clip(i, low, high) y = Gather(t, j)")},
               {"narrow", lookup("j = Cast<to = 6>(i) y = Gather(t, j)")},
               {"too_narrow", lookup("j = Cast<to = 3>(i) k = Cast<to = 7>(j) y = Gather(t, k)")},
               {"bias_after", lookup("e = Gather(t, i) y = Add(e, b)")},
               {"bias_before", lookup("u = Add(t, b) y = Gather(u, i)")},
               {"unused", lookup("s = Slice(t, start, end) e = Gather(s, i) y = Gather(t, i)")}});
  EXPECT_EQ(models("plain", "clipped"), kProved);
  EXPECT_EQ(models("clipped", "plain"), kRefuted);
  EXPECT_EQ(models("plain", "narrow"), kProved);
  EXPECT_EQ(models("narrow", "plain"), kRefuted);
  EXPECT_EQ(models("plain", "too_narrow"), kRefuted);
  EXPECT_EQ(models("bias_after", "bias_before"), kProved);
  EXPECT_EQ(models("plain", "unused"), kRefuted);
}

TEST_F(EquivOfRuns, RandomValuesDependOnTheirSeedsAlone) {
  const auto noise = [](const std::string& nodes) { return "g (float[8] x) => (float[] y) {" + nodes + "}"; };
  save_models(
      {{"seeded", noise("y = RandomNormalLike<seed = 1.0>(x)")},
       {"seeded_later", noise("u = RandomUniformLike(x) v = Neg(x) y = RandomNormalLike<seed = 1.0>(v)")},
       {"reseeded", noise("y = RandomNormalLike<seed = 2.0>(x)")},
       {"unseeded", noise("y = RandomNormalLike(x)")},
       {"unseeded_later", noise("v = Neg(x) y = RandomNormalLike(v)")},
       {"two", noise("a = RandomNormalLike(x) b = RandomNormalLike(x) y = Sub(a, b)")},
       {"swapped", noise("b = RandomNormalLike(x) a = RandomNormalLike(x) y = Sub(a, b)")},
       {"merged", noise("a = RandomNormalLike(x) y = Sub(a, a)")},
       {"looped",
        "g (float[8] x) => (bool[] y) <int64 n = {2}, int64 i = {0}, int64 j = {1}, bool go = {1}> {"
        "all = Loop(n, go) <body = b (int64 k, bool c) => (bool d, float[] r) "
        "{ d = Identity(c) r = RandomUniform<seed = 1.0, shape = [1]>() }> "
        "a = Gather(all, i) b = Gather(all, j) y = Equal(a, b) }"}});
  EXPECT_EQ(models("seeded", "seeded_later"), kProved);
  EXPECT_EQ(models("seeded", "reseeded"), kRefuted);
  EXPECT_EQ(models("seeded", "unseeded"), kRefuted);
  EXPECT_EQ(models("unseeded", "seeded"), kRefuted);
  EXPECT_EQ(models("unseeded", "unseeded_later"), kProved);
  EXPECT_EQ(models("two", "swapped"), kUnknown);
  EXPECT_EQ(models("two", "merged"), kUnknown);

  const auto drawn = [&](const std::string& model) {
    return output_of({"run", model + ".onnx", "--backend=eval", "--input=x=found/x.npy"});
  };
  EXPECT_EQ(drawn("seeded"), drawn("seeded_later"));
  EXPECT_NE(drawn("unseeded"), drawn("unseeded"));
  EXPECT_EQ(drawn("looped"), "y: bool[1] = [false]\n");
}

}  // namespace
}  // namespace tenet::testing
