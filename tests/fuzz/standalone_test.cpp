// Stand-alone C is fuzzed like a back end, through the functions that its header declares.

#include "backends/c/standalone.h"

#include <gmock/gmock.h>

#include "backends/c/backend.h"
#include "ir/analysis/spec.h"
#include "ir/core/computed_sizes.h"
#include "ir/core/symbolic.h"
#include "ir/core/traverse.h"
#include "ir/program/specialize.h"
#include "tests/fuzz/campaigns.h"
#include "tests/support/effort.h"
#include "tests/support/programs.h"

namespace tenet::fuzz {
namespace {

class Standalone final : public Executable {
 public:
  Standalone(UOp sink, const CompileOptions& options) : sink_(sink) {
    if (is_scheduled(sink)) throw Declined("it is not a whole model");
    auto [header, source] = standalone_c({sink}, "m", options);
    constexpr std::string_view kInclude = "#include \"m.h\"";
    source.replace(source.find(kInclude), kInclude.size(), header);
    source +=
        "void drive(unsigned char* const* p, const int64_t* n) {\n  static m_model* m;\n"
        "  if (!m) m = m_create();\n  if (!p) m_destroy(m);\n  else if (m_run(m";
    for (size_t i = 0; i < size_variables(sink).size(); ++i) source += fmt::format(", n[{}]", i);
    const auto shapes =
        std::ranges::count_if(sink.sources(), std::bind_front(&Standalone::has_computed_shape, this));
    for (size_t i = 0; i < find_all(sink, Op::Param).size() + sink.sources().size() + shapes; ++i)
      source += fmt::format(", (void*)p[{}]", i);
    source += ")) abort();\n}\n";
    const CBackend tools({"cc", "-O0", "-pedantic-errors"});
    library_ = tools.load(std::array{tools.build(source)});
    drive_ = library_->kernel("drive");
  }
  ~Standalone() override { drive_(nullptr, nullptr, nullptr, 0, 0); }

  const std::vector<Array>& run(const Inputs& inputs) override {
    const SizeValues sizes = bind_sizes(sink_, inputs);
    Ints values;
    for (const SizeVar& dim : size_variables(sink_)) values.push_back(sizes.at(dim.name));
    Inputs given = inputs;
    std::vector<std::byte*> pointers;
    for (const UOp param : find_all(sink_, Op::Param)) {
      const auto found = given.find(param.arg_as<ParamArg>().name);
      pointers.push_back(found == given.end() ? nullptr : found->second.data());
    }
    results_.clear();
    std::vector<Shape> shapes;
    for (const UOp result : sink_.sources()) {
      const bool is_computed = has_computed_shape(result);
      Shape& shape = shapes.emplace_back(is_computed ? result.shape() : shape_at(result.sizes(), sizes));
      pointers.push_back(results_.emplace_back(result.dtype(), shape).data());
      if (is_computed) pointers.push_back(reinterpret_cast<std::byte*>(shape.data()));
    }
    drive_(pointers.data(), values.data(), nullptr, 0, 0);
    for (size_t i = 0; i < shapes.size(); ++i) results_[i] = results_[i].prefix(shapes[i]);
    return results_;
  }

 private:
  bool has_computed_shape(UOp result) const {
    return std::ranges::any_of(variables_named_by(result),
                               std::bind_front(&ComputedSizes::defines, ComputedSizes(sink_.sources())));
  }

  UOp sink_;
  std::unique_ptr<Library> library_;
  CpuKernel drive_;
  std::vector<Array> results_;
};

TEST(Standalone, GivesTheEvaluatorsBits) {
  const auto compiler = [](UOp sink, const CompileOptions& options) {
    return std::make_unique<Standalone>(sink, options);
  };
  const Subject subject{.compile = {.backend = "c", .math = MathMode::Exact}, .compiler = compiler};
  const CampaignReport report =
      testing::expect_no_failure({.seed = 5, .cases = testing::effort(40, 500), .subject = subject});
  EXPECT_LT(report.declined, report.cases / 4);
}

TEST(Standalone, LoopsAndComputedSizesGiveTheEvaluatorsBits) {
  const auto compiler = [](UOp sink, const CompileOptions& options) {
    return std::make_unique<Standalone>(sink, options);
  };
  const Subject subject{
      .compile = {.backend = "c", .math = MathMode::Exact}, .compiler = compiler, .needs_control_flow = true};
  const CampaignReport report =
      testing::expect_no_failure({.seed = 5, .cases = testing::effort(10, 100), .subject = subject});
  EXPECT_LT(report.declined, report.cases / 2);
}

TEST(Standalone, ABranchInALoopLeavesTheValuesAroundItAlone) {
  Graph graph;
  const UOp sink = testing::program(graph, R"(
input x: i32[3]
input rows: i32[2, 3]
input c: bool[]
fn plus(a: i32[3], b: i32[3]) -> i32[3]:
  return a + b
fn times(a: i32[3], b: i32[3]) -> i32[3]:
  return a * b
fn step(a: i32[3], row: i32[3], flag: bool[]) -> i32[3]:
  return branch(flag, plus, times, a, row)
first = x * 3
output y = scan(step, [first], [rows], c) - first
)");
  const auto compiler = [](UOp root, const CompileOptions& options) {
    return std::make_unique<Standalone>(root, options);
  };
  EXPECT_FALSE(find_fault(sink, testing::patterned_inputs(sink), {}, compiler));
}

TEST(Standalone, NamesFromTheModelStayOutOfTheCode) {
  Graph graph;
  const UOp a = graph.make(Op::Param, {}, ParamArg{"a*/ b", DType::F32, {2}, {Size(SizeVar{"t", 1, 2})}});
  const UOp b = graph.make(Op::Param, {}, ParamArg{"a/* b", DType::F32, {2}, a.sizes()});
  const UOp sink = graph.make(Op::Sink, {graph.make(Op::Add, {a, b})}, Names{"\n#error"});
  const Inputs inputs = testing::patterned_inputs(sink);
  const auto compiler = [](UOp root, const CompileOptions& options) {
    return std::make_unique<Standalone>(root, options);
  };
  EXPECT_FALSE(find_fault(sink, inputs, {}, compiler));
  EXPECT_THROW(standalone_c({sink}, "two words"), InputError);
}

}  // namespace
}  // namespace tenet::fuzz
