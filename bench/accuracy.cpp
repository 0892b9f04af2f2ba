// Measures each transcendental op of one operand on every f32, as the llvm back end computes it.
//
//   accuracy [--unscreened] [OP...]
//
// MPFR would take hours over them all. So the C library's f64 function, which is good to a millionth of an
// f32 ULP, screens them, and MPFR measures each that comes near the worst so far. --unscreened measures them
// all.

#include <algorithm>
#include <bit>

#include "backends/driver/engine.h"
#include "ir/core/build.h"
#include "tests/ir/real.h"

namespace tenet {
namespace {

constexpr int64_t kBatch = int64_t{1} << 22;
constexpr double kScreenMargin = 1e-3;

struct Subject {
  Op op;
  double (*screen)(double);
  int (*reference)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
  double bound;
};

const std::array kSubjects = {
    Subject{Op::Exp, std::exp, mpfr_exp, 2},    Subject{Op::Log, std::log, mpfr_log, 2},
    Subject{Op::Sin, std::sin, mpfr_sin, 4},    Subject{Op::Cos, std::cos, mpfr_cos, 4},
    Subject{Op::Tanh, std::tanh, mpfr_tanh, 4}, Subject{Op::Erf, std::erf, mpfr_erf, 4}};

struct Worst {
  double ulps = 0;
  float at = 0;
  int64_t measured = 0;
};

/// Infinite where only MPFR can tell.
double screened_error(double expected, float actual) {
  if (std::isnan(expected) || std::isnan(actual))
    return std::isnan(expected) && std::isnan(actual) ? 0 : HUGE_VAL;
  if (std::signbit(expected) != std::signbit(actual)) return HUGE_VAL;
  if (std::isinf(actual) || expected == 0) return static_cast<float>(expected) == actual ? 0 : HUGE_VAL;
  // The binade is taken a little low, since the true value may lie just under a power of two.
  const uint64_t binade = std::bit_cast<uint64_t>(expected * (1 - 0x1p-50)) & uint64_t{0x7ff} << 52;
  return std::abs(actual - expected) / (std::max(std::bit_cast<double>(binade), 0x1p-126) * 0x1p-23);
}

void measure(const Subject& subject, float x, float y, Worst& worst) {
  testing::Real exact(x);
  subject.reference(exact.get(), exact.get(), MPFR_RNDN);
  const double ulps = exact.ulps_to(Scalar::from_double(DType::F32, y));
  ++worst.measured;
  if (ulps > worst.ulps) worst = {ulps, x, worst.measured};
}

Worst worst_of(const Subject& subject, bool screens) {
  Graph graph;
  const UOp result = unary(subject.op, graph.make(Op::Param, {}, ParamArg{"x", DType::F32, {kBatch}}));
  const UOp sink = graph.make(Op::Sink, {result}, Names{"y"});
  Worst worst;
#pragma omp parallel
  {
    std::unique_ptr<Executable> program;
#pragma omp critical
    program = compile(sink, {.math = MathMode::Exact, .threads = 1});
    Array input(DType::F32, {kBatch});
    auto* const x = reinterpret_cast<float*>(input.data());
    Worst own;
    // From 1 upwards and round, so that a large error is soon there to screen against.
#pragma omp for schedule(dynamic)
    for (int64_t first = 0; first < int64_t{1} << 32; first += kBatch) {
      for (int64_t i = 0; i < kBatch; ++i)
        x[i] = std::bit_cast<float>(static_cast<uint32_t>(0x3f800000 + first + i));
      const auto* const y = reinterpret_cast<const float*>(program->run({{"x", input}})[0].data());
      for (int64_t i = 0; i < kBatch; ++i) {
        if (!screens || screened_error(subject.screen(x[i]), y[i]) >= own.ulps - kScreenMargin)
          measure(subject, x[i], y[i], own);
      }
    }
#pragma omp critical
    {
      own.measured = worst.measured += own.measured;
      if (own.ulps > worst.ulps) worst = own;
    }
  }
  return worst;
}

int run(Names arguments) {
  const bool screens = std::erase(arguments, "--unscreened") == 0;
  std::vector<Subject> chosen;
  for (const std::string& name : arguments) {
    const auto* found =
        std::ranges::find(kSubjects, name, [](const Subject& one) { return info(one.op).name; });
    if (found == kSubjects.end()) fail("`{}` is not one of exp, log, sin, cos, tanh and erf", name);
    chosen.push_back(*found);
  }
  if (chosen.empty()) chosen.assign(kSubjects.begin(), kSubjects.end());
  bool holds = true;
  for (const Subject& subject : chosen) {
    const Worst worst = worst_of(subject, screens);
    fmt::print("{:<4} {:.3f} ULP at {:a}, against a bound of {}; MPFR measured {} inputs\n", subject.op,
               worst.ulps, worst.at, subject.bound, worst.measured);
    std::fflush(stdout);
    holds &= worst.ulps <= subject.bound;
  }
  return holds ? 0 : 1;
}

}  // namespace
}  // namespace tenet

int main(int argc, char** argv) {
  try {
    return tenet::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}
