#include "front/transforms/quantize.h"

#include <gmock/gmock.h>

#include <cmath>

#include "front/ops/reduction.h"
#include "ir/core/calls.h"
#include "ir/eval/evaluator.h"
#include "ir/ops/elementwise.h"
#include "tests/front/backends.h"

namespace tenet::testing {
namespace {

constexpr int64_t kTerms = 64;

/// One row times one column, each `first` and then copies of `rest`.
class Product {
 public:
  Product(double first, double rest, double unit = 1) : inputs_{{"x", vector_of(first, rest)}} {
    const UOp x = graph_.make(Op::Param, {}, ParamArg{"x", DType::F32, {kTerms}});
    sink_ = graph_.make(
        Op::Sink, {ops::matmul(x, ops::constant(graph_, vector_of(127 * unit, 125.499 * unit)))}, Names{"y"});
    sink_ = with_calls_inlined(sink_);
    products_ = quantize_products(sink_, target_of({}));
  }

  Array quantized() const { return run_on("llvm", with_quantized(sink_, products_), inputs_)[0]; }
  double share_of(const Array& value) const {
    const Array matrix = value.reshaped({1, 1});
    return audit_quantization(sink_, products_, {&matrix, 1}, inputs_).at(0);
  }

 private:
  static Array vector_of(double first, double rest) {
    Array array(DType::F32, {kTerms});
    for (int64_t i = 0; i < kTerms; ++i) array.set(i, Scalar::from_double(DType::F32, i == 0 ? first : rest));
    return array;
  }

  Graph graph_;
  Inputs inputs_;
  UOp sink_;
  std::vector<QuantizedProduct> products_;
};

TEST(Quantize, TheBoundIsNearlyMetWhereEveryTermRoundsOneWay) {
  const Product product(127, 125.499);
  Array value = product.quantized();
  EXPECT_EQ(value.at(0).as_double(), 127 * 127 + 63 * 125 * 125);
  EXPECT_THAT(product.share_of(value), ::testing::AllOf(::testing::Gt(0.95), ::testing::Le(1)));
  for (const double wrong : {value.at(0).as_double() - 500, double{NAN}, double{INFINITY}}) {
    value.set(0, Scalar::from_double(DType::F32, wrong));
    EXPECT_GT(product.share_of(value), 1) << wrong;
  }
}

TEST(Quantize, TheBoundHoldsAtTheEdgesOfF32) {
  for (const double first : {0.0, 1e-44, -1e-36, 1e-31, 1e30, double{INFINITY}, double{NAN}}) {
    const Product product(first, std::isfinite(first) ? first / 3 : 1);
    EXPECT_LE(product.share_of(product.quantized()), 1) << first;
  }
  for (const auto& [activation, unit] : {std::pair{1e36, 1e-12}, {1e-10, 1e34}}) {
    const Product product(activation, activation, unit);
    EXPECT_LE(product.share_of(product.quantized()), 1) << activation;
  }
}

}  // namespace
}  // namespace tenet::testing
