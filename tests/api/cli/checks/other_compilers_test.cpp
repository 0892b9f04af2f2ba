// `use`, `--prelude`, `--isle`, egg's files and `--recheck`.

#include "support/source.h"
#include "tests/api/cli/harness.h"

namespace tenet::testing {
namespace {

using ::testing::HasSubstr;
using Verdicts = std::map<std::string, std::string>;

class OtherCompilers : public CommandTest {
 protected:
  /// By the rule's name, without its table.
  Verdicts verdicts_of(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"prove", "--json", "r.json"});
    last_ = tenet(arguments);
    EXPECT_NE(last_.status, 2) << last_.err;
    Verdicts verdicts;
    const nlohmann::json found = report("r.json");
    for (const auto& rule : found["rules"]) {
      const std::string name = rule["name"];
      verdicts[name.substr(name.find('.') + 1)] = rule["read"] ? rule["verdict"] : "unread";
    }
    return verdicts;
  }

  /// Each rule's name starts with its verdict.
  void expect_named_verdicts(const std::vector<std::string>& arguments, size_t count) {
    const Verdicts verdicts = verdicts_of(arguments);
    EXPECT_EQ(verdicts.size(), count);
    for (const auto& [name, verdict] : verdicts)
      EXPECT_TRUE(name.starts_with(verdict)) << name << "\n" << last_.out;
  }

  /// A `cvc5` that always gives this answer.
  std::string path_with_solver(const std::string& answer) const {
    write("bin/cvc5", "#!/bin/sh\necho " + answer + "\n");
    std::filesystem::permissions(path("bin/cvc5"), std::filesystem::perms::owner_all);
    return "PATH=" + path("bin");
  }

  Outcome last_;
};

TEST_F(OtherCompilers, AProofDoesNotOutliveTheFunctionsThatItCalls) {
  write("a/mine.rules", "use \"ops.rules\"\ntable mine for u8\nr: outer(x) => x + x\n");
  const auto define = [&](const std::string& body) {
    write("a/ops.rules",
          "fn inner(x: u8) -> u8:\n  return " + body + "\nfn outer(x: u8) -> u8:\n  return inner(x)\n");
    return tenet({"prove", "a/mine.rules"}).status;
  };
  EXPECT_EQ(define("x * 2"), 0);
  EXPECT_EQ(define("x * 3"), 1);
  const std::string rule = "\nr: where(p, q:bool, false) => p and q\n";
  write("b.rules", "table b for u8" + rule);
  EXPECT_EQ(tenet({"prove", "b.rules"}).status, 0);
  write("b.rules", "table b for u8 with poison" + rule);
  EXPECT_THAT(tenet({"prove", "b.rules"}).out, HasSubstr("with p = false, q = poison"));
}

TEST_F(OtherCompilers, FilesThatAreReadIndirectlyAreNotOverwritten) {
  write("ops.txt", "# mine\n");
  write("middle.rules", "use \"ops.txt\"\n");
  write("a.rules", "use \"middle.rules\"\ntable t for i32\nr: x + 0 => x\n");
  std::filesystem::create_symlink("middle.rules", path("link.json"));
  expect_bad_input({"prove", "a.rules", "--json", "ops.txt"}, "would overwrite a file that the rules use");
  expect_bad_input({"prove", "a.rules", "--json", "link.json"}, "would overwrite a file that the rules use");
  expect_bad_input({"optimize", "m.onnx", "--rules", "a.rules", "-o", "ops.txt"}, "would overwrite a file");
  std::filesystem::create_directory(path("opts"));
  write("opts/mine.isle", ";; mine\n");
  expect_bad_input({"prove", "--isle", ".", "--json", "opts/mine.isle"}, "would overwrite the rules");
}

TEST_F(OtherCompilers, BadFilesAreBadInput) {
  write("a.rules", "use \"a.rules\"\nuse \"a.rules\"\n");
  expect_bad_input({"prove", "a.rules"}, "does one use itself?");
  write("a.rules", "use \"absent.rules\"\n");
  expect_bad_input({"prove", "a.rules"}, "a.rules:1:5");
  write("a.egg", "(rewrite (Add a b)");
  expect_bad_input({"prove", "a.egg"}, "never closed");
  write("a.egg", "(datatype Math (Num i64))");
  expect_bad_input({"prove", "a.egg"}, "it holds no rules");
  expect_bad_input({"prove", "--isle", "."}, "codegen/src");
  write("a.rules", "use \"wasm\"\ntable t for u32\nr: div_u(x, y) => div_u(x, y)\n");
  expect_bad_input({"simplify", "x", "--rules", "a.rules"}, "can be proved but not applied");
}

TEST_F(OtherCompilers, ARuleThatCallsPureFunctionsFires) {
  write("a.rules",
        "fn twice(x: T) -> T for T in ints:\n  return x + x\ntable t for u8\n"
        "r: twice(x * c) => x << ctz(c) + 1 if popcount(c) == 1\n");
  EXPECT_THAT(tenet({"simplify", "a * 8 + a * 8", "--var", "a:u8", "--rules", "a.rules", "--trace"}).out,
              HasSubstr("=>  a << 4"));
}

TEST_F(OtherCompilers, ReadsIsle) {
  const std::string folder = in_repository("tests/cases/isle");
  expect_named_verdicts({"--isle", folder, "--sarif", "r.sarif"}, 35);
  expect_named_verdicts({"--isle", folder}, 35);  // from the cache
  EXPECT_EQ(last_.status, 1);
  EXPECT_THAT(last_.out, HasSubstr("it cannot be read: `mystery` is not known"));
  EXPECT_THAT(last_.out, HasSubstr("refuted: samples.refuted_on_vectors at i8x16"));
  EXPECT_THAT(read_file(path("r.sarif")), HasSubstr("opts/samples.isle"));

  write("more.rules", "fn mystery(x: u64) -> u64:\n  return x\n");
  EXPECT_EQ(verdicts_of({"--isle", folder, "--prelude", "more.rules", "--only", "unread_helper"})
                .at("unread_helper"),
            "proved");

  write("printed.rules", tenet({"prove", "--isle", folder, "--print", "--only", "*_masked_count"}).out);
  const Verdicts printed = verdicts_of({"printed.rules"});
  EXPECT_EQ(printed.at("refuted_masked_count_1"), "refuted");
}

TEST_F(OtherCompilers, ReadsEgglog) {
  write("ops.rules",
        "fn Num(n: i64) -> i64:\n  return n\nfn Add(a: i64, b: i64) -> i64:\n  return a + b\n"
        "fn Div(a: i64, b: i64) -> i64:\n  traps b == 0\n  return truncdiv(a, b)\n");
  write("a.egg", R"((datatype Math (Num i64) (Var String) (Add Math Math) (Div Math Math))
    (let zero (Num 0))
    (rewrite (Add a zero) a :name "proved global")
    (birewrite (Add a-b a_b) (Add a_b a-b) :name "proved both ways")
    (rewrite (Add a-b a_b) (Add a_b a_b) :name "refuted names apart")
    (rewrite (Add (Num a) (Num b)) (Num (+ a b)) :ruleset folds :name "proved primitive")
    (rewrite (Div (Num a) (Num b)) (Num (/ a b)) :name "proved partial primitive")
    (rewrite (Div a a) (Num 1) :name "refuted trap")
    (rewrite (Div (Num 0) a) (Num 0) :when ((!= a zero)) :name "refuted classes may be equal")
    (rewrite (Div (Num 0) a) (Num 0) :when ((= a (Num n)) (!= n 0)) :name "proved condition")
    (rewrite (Div (Num 0) (Num n)) (Num 0) :when ((!= n zero)) :name "proved declared number")
    (push) (let z (Num 0)) (pop)
    (rewrite (Add y z) y :name "refuted after pop")
    (rewrite (Div _ _2) (Div _2 _2) :name "refuted wildcard")
    (rewrite (Add (Var "x") a) a :name "unread string")
    (rewrite (sub a a) zero :name "unread op")
    (birewrite (Div a (Num 1)) (Add a (Div b b)) :name "unread variable"))");
  expect_named_verdicts({"a.egg", "--prelude", "ops.rules"}, 14);
}

TEST_F(OtherCompilers, ReadsEgg) {
  write("ops.rules",
        "fn div(a: T, b: T) -> T for T in ints:\n  traps b == 0\n  return truncdiv(a, b)\n"
        "fn is_not_zero(a: T) -> bool for T in ints:\n  return a != 0\ntable math for i8\n");
  write("a.rs", R"rust(vec![
    rw!("proved-commute"; "(+ ?a ?b)" <=> "(+ ?b ?a)"),
    // rw!("off"; "?a" => "0"),
    /* rw!("off"; "?a" => "0"), */
    rewrite!("proved-cancel"; "(/ ?a ?a)" => "1"
        if is_not_zero("?a")),
    rw!("refuted-trap"; "(/ 0 ?a)" => "0"),
    rw!("unread-applier"; "(* ?a 2)" => { Double::new() }),
    rw!("unread-closure"; "(* ?a 2)" => "?a" if |_, _, _| true),
    rw!("unread-symbol"; "(* ?a pi)" => "?a"),
  ])rust");
  expect_named_verdicts({"a.rs", "--prelude", "ops.rules"}, 6);
  EXPECT_THAT(last_.out, HasSubstr("a.rs:7:5: refuted"));

  write(
      "ops.rules",
      "table logic for bool with poison\nfn pick(p: bool, q: bool) -> bool:\n  return where(p, q, false)\n");
  write("a.rs", R"rust(rw!("refuted-though-named-c"; "(pick ?b ?c)" => "(&& ?b ?c)"))rust");
  expect_named_verdicts({"a.rs", "--prelude", "ops.rules"}, 1);
}

TEST_F(OtherCompilers, ASecondSolverThatDisagreesFailsTheRun) {
  write("a.rules", "table t for u8\nr: (x & y) + (x | y) => x + y\n");
  EXPECT_EQ(tenet({"prove", "a.rules"}).status, 0) << "and this proof is now in the cache";
  const std::vector<std::string> arguments = {"prove", "a.rules", "--recheck"};
  EXPECT_EQ(tenet(arguments, {"PATH=" + path("none")}).status, 4);
  EXPECT_THAT(tenet(arguments, {path_with_solver("unsat")}).out,
              HasSubstr("cvc5 confirmed 1 obligations, left 0"));
  EXPECT_THAT(tenet(arguments, {path_with_solver("unknown")}).out,
              HasSubstr("cvc5 confirmed 0 obligations, left 1"));
  const Outcome disputed = tenet(arguments, {path_with_solver("sat")});
  EXPECT_EQ(disputed.status, 1);
  EXPECT_THAT(disputed.out, HasSubstr("the solvers disagree"));
}

TEST_F(OtherCompilers, ScriptsUseNoOpOfZ3sOwn) {
  write("a.rules", "table t for f16\nr: bitcast(f16, bitcast(u16, -x)) => -x\n");
  EXPECT_EQ(tenet({"prove", "a.rules", "--smt-lib", "out"}).status, 0);
  const std::string script = read_file(path("out/t.r.f16.1.smt2"));
  EXPECT_THAT(script, HasSubstr("(declare-fun bits.1"));
  EXPECT_THAT(script, ::testing::Not(HasSubstr("to_ieee_bv")));
}

TEST_F(OtherCompilers, GuardsAreInferredThroughFunctions) {
  write("a.rules", R"(use "llvm"
table t for u8 with poison
flag:    add(x, c1) => add_nuw(x, c1)
select:  select(p, q:u1, 0) => and_(p, q)
odd:     x * c == y * c => x == y
lossless: lshr(shl(c1, c2), c2) => c1
implied for index: max(x, x + c3) => x if c3 <= 1
nested for index: (x // c1) // c2 => x // (c1 * c2)
)");
  const Outcome outcome = tenet({"infer", "a.rules"});
  for (const char* guard : {"not add_overflows(x, c1)", "not is_poison(q)", "c % 2 == 1",
                            "c1 << c2 >> c2 == c1", "c3 <= 0", "c2 >= 0"})
    EXPECT_THAT(outcome.out, HasSubstr(fmt::format("proved if {}\n", guard)));
}

}  // namespace
}  // namespace tenet::testing
