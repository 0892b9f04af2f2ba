// The encoder and the evaluator are written apart. Here they must agree on every op at every type.

#include "verify/smt/theory.h"

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "ir/core/any_width.h"
#include "ir/eval/arithmetic.h"
#include "tests/support/effort.h"
#include "verify/replay/sampler.h"

namespace tenet::smt {
namespace {

using Operands = std::vector<Scalar>;

struct Signature {
  Op op;
  DType type;
  DType result;
};

std::vector<Signature> signatures() {
  std::vector<DType> types(kMachineTypes.begin(), kMachineTypes.end());
  types.push_back(DType::Index);
  for (const char* name : {"i1", "u5", "i65", "i128", "u128"}) types.push_back(any_dtype_named(name).value());
  std::vector<Signature> all;
  for (const OpInfo& row : op_table()) {
    if (!has_flag(row.op, Elementwise) || has_flag(row.op, Transcendental)) continue;
    for (const DType type : types) {
      if (!accepts(row.op, type)) continue;
      if (row.op != Op::Cast && row.op != Op::Bitcast) {
        all.push_back({row.op, type, has_flag(row.op, Comparison) ? DType::Bool : type});
        continue;
      }
      for (const DType result : types) {
        const bool is_allowed = row.op == Op::Cast
                                    ? !is_float(type) || result != DType::Index
                                    : accepts(row.op, result) && bit_width(type) == bit_width(result);
        if (is_allowed) all.push_back({row.op, type, result});
      }
    }
  }
  return all;
}

/// Every tuple of these values, or a random `most` of them if there are more.
std::vector<Operands> tuples_of(const Signature& signature, const std::vector<Scalar>& values, size_t most) {
  std::vector<Operands> tuples = {{}};
  for (int position = 0; position < info(signature.op).arity; ++position) {
    std::vector<Operands> longer;
    for (const Scalar value :
         signature.op == Op::Where && position == 0 ? edge_values(DType::Bool) : values) {
      for (const Operands& tuple : tuples) longer.emplace_back(tuple).push_back(value);
    }
    tuples = std::move(longer);
  }
  std::shuffle(tuples.begin(), tuples.end(), std::mt19937(tuples.size()));
  tuples.resize(std::min(tuples.size(), most));
  return tuples;
}

std::vector<Scalar> every_value(DType type) {
  std::vector<Scalar> values;
  values.reserve(256);
  for (uint64_t bits = 0; bits < 256; ++bits) values.push_back(Scalar::from_bits(type, bits));
  return values;
}

std::string text_of(const Signature& signature, const Operands& operands) {
  return fmt::format("{}({}) from {} to {}", signature.op, fmt::join(operands, ", "), signature.type,
                     signature.result);
}

/// Checks that the encoding admits the evaluator's result, and no other.
class Comparer {
 public:
  Comparer(Encoding encoding, bool over_reals) : encoding_(encoding), over_reals_(over_reals) {}

  void compare(const Signature& signature, const Operands& operands) {
    Query query(context_);
    Theory theory(query, encoding_, over_reals_);
    Exprs terms;
    for (const Scalar operand : operands) terms.push_back(term_for(theory, operand));
    const z3::expr encoded = theory.apply(signature.op, signature.type, signature.result, terms);
    const Scalar expected = apply(signature.op, signature.result, operands);
    const z3::expr agrees = theory.same(signature.result, encoded, theory.literal(expected));
    const z3::expr definitions = query.definitions().simplify();
    if (definitions.is_true() && agrees.simplify().is_true()) return;
    EXPECT_EQ(check(definitions), z3::sat) << text_of(signature, operands);
    EXPECT_EQ(check(definitions && !agrees), z3::unsat)
        << text_of(signature, operands) << " is " << expected.to_string();
  }

 private:
  /// A wrapped integer is given as some other number that stands for it.
  z3::expr term_for(Theory& theory, Scalar value) {
    z3::expr term = theory.literal(value);
    if (!encoding_.wrapped_integers || !is_machine_int(value.dtype())) return term;
    const int turns = static_cast<int>(value.bits() % 3) - 1;
    return term +
           turns * z3::bv2int(z3::shl(context_.bv_val(1, 129), bit_width(value.dtype())), false).simplify();
  }

  z3::check_result check(const z3::expr& formula) {
    solver_.push();
    solver_.add(formula);
    const z3::check_result result = solver_.check();
    solver_.pop();
    return result;
  }

  Encoding encoding_;
  bool over_reals_;
  z3::context context_;
  z3::solver solver_{context_, z3::solver::simple()};
};

void compare_on_edges(Encoding encoding, size_t most, const auto& is_wanted) {
  Comparer comparer(encoding, false);
  for (const Signature& signature : signatures()) {
    if (!is_wanted(signature)) continue;
    for (const Operands& operands :
         tuples_of(signature, edge_values(signature.type), testing::effort(most, 10 * most))) {
      const bool overflows = signature.op == Op::Cast && signature.result == DType::Index &&
                             !exact_value(operands[0]).isSignedIntN(64);
      if (!overflows) comparer.compare(signature, operands);
    }
    if (::testing::Test::HasFailure()) return;
  }
}

/// Encodes an op once, on unknowns, and evaluates that at each tuple of operands.
class Table {
 public:
  Table(z3::context& context, Encoding encoding, const Signature& signature)
      : query_(context), theory_(query_, encoding, false), signature_(signature), result_(context) {
    for (int position = 0; position < info(signature.op).arity; ++position) {
      unknowns_.push_back(theory_.unknown(fmt::format("x{}", position), signature.type));
    }
    result_ = theory_.apply(signature.op, signature.type, signature.result, unknowns_);
  }

  /// The results that the encoding admits. A quotient's witness is tried at each value near the right one.
  std::set<std::string> results_at(const Operands& operands) {
    z3::model model(query_.context());
    for (size_t i = 0; i < operands.size(); ++i) assign(model, unknowns_[i], theory_.literal(operands[i]));
    if (query_.divisions().empty())
      return {theory_.read(model, signature_.result, result_).value().to_string()};
    const Division& division = query_.divisions()[0];
    const int64_t a = model.eval(division.dividend).get_numeral_int64();
    const int64_t b = model.eval(division.divisor).get_numeral_int64();
    std::set<std::string> results;
    for (int off = -1; off <= 1; ++off) {
      const int64_t quotient = (b == 0 ? 0 : a / b) + off;
      z3::model guess(model, query_.context(), z3::model::translate());
      assign(guess, division.quotient, query_.integer(quotient));
      assign(guess, division.remainder, query_.integer(a - quotient * b));
      if (guess.eval(division.definition).is_true())
        results.insert(theory_.read(guess, signature_.result, result_).value().to_string());
    }
    return results;
  }

 private:
  static void assign(z3::model& model, const z3::expr& unknown, z3::expr value) {
    z3::func_decl symbol = unknown.decl();
    model.add_const_interp(symbol, value);
  }

  Query query_;
  Theory theory_;
  Signature signature_;
  Exprs unknowns_;
  z3::expr result_;
};

void compare_at_eight_bits(Encoding encoding) {
  z3::context context;
  for (const Signature& signature : signatures()) {
    if (bit_width(signature.type) != 8 || signature.op == Op::Where) continue;
    const bool divides = signature.op >= Op::FloorDiv && signature.op <= Op::MulHi;
    if (encoding.division == Encoding::Division::Euclidean && !divides) continue;
    Table table(context, encoding, signature);
    for (const Operands& operands :
         tuples_of(signature, every_value(signature.type), testing::effort(256, 65536))) {
      ASSERT_EQ(table.results_at(operands),
                std::set{apply(signature.op, signature.result, operands).to_string()})
          << text_of(signature, operands);
    }
  }
}

TEST(SlowTheory, BitVectorsAgreeAtEightBits) { compare_at_eight_bits({}); }
TEST(SlowTheory, WrappedIntegersAgreeAtEightBits) { compare_at_eight_bits({.wrapped_integers = true}); }
TEST(SlowTheory, EuclideanDivisionAgreesAtEightBits) {
  compare_at_eight_bits({.wrapped_integers = true, .division = Encoding::Division::Euclidean});
}

TEST(SlowTheory, AgreesWithTheEvaluator) {
  compare_on_edges({}, 400, [](const Signature& /*any*/) { return true; });
}

TEST(SlowTheory, WrappedIntegersAgreeWithTheEvaluator) {
  compare_on_edges({.wrapped_integers = true}, 60, [](const Signature& signature) {
    return is_machine_int(signature.type) || is_machine_int(signature.result);
  });
}

TEST(SlowTheory, EuclideanDivisionAgreesWithTheEvaluator) {
  compare_on_edges(
      {.wrapped_integers = true, .division = Encoding::Division::Euclidean}, 200,
      [](const Signature& signature) { return signature.op >= Op::FloorDiv && signature.op <= Op::MulHi; });
}

TEST(Theory, RealPowersAgreeWithTheEvaluator) {
  Comparer comparer({}, true);
  for (const double base : {-2.0, 0.0, 0.25, 1.0, 4.0}) {
    for (const double exponent : {-1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0}) {
      const Operands operands = {Scalar::from_double(DType::F64, base),
                                 Scalar::from_double(DType::F64, exponent)};
      const bool has_value = std::isfinite(apply(Op::Pow, DType::F64, operands).as_double());
      z3::context context;
      Query query(context);
      Theory theory(query, {}, true);
      const z3::expr outside =
          theory.outside_domain(Op::Pow, {theory.literal(operands[0]), theory.literal(operands[1])});
      EXPECT_EQ(outside.simplify().is_false(), has_value) << base << " ** " << exponent;
      if (has_value) comparer.compare({Op::Pow, DType::F64, DType::F64}, operands);
    }
  }
}

TEST(Theory, RealsAgreeWithTheEvaluatorWhereNothingRounds) {
  const auto numbers = [](std::initializer_list<double> values) {
    std::vector<Scalar> scalars;
    for (const double value : values) scalars.push_back(Scalar::from_double(DType::F64, value));
    return scalars;
  };
  Comparer comparer({}, true);
  for (const Signature& signature : signatures()) {
    if (signature.type != DType::F64 || signature.op == Op::Cast || signature.op == Op::Bitcast) continue;
    const std::vector<Scalar> values = signature.op == Op::Sqrt ? numbers({0, 0.25, 9})
                                       : signature.op == Op::Div
                                           ? numbers({-2, 0.5, 4})
                                           : numbers({-2.5, -1.5, -0.25, 0, 0.5, 1.5, 2.5, 3});
    for (const Operands& operands : tuples_of(signature, values, 64)) comparer.compare(signature, operands);
  }
}

TEST(Theory, InfinitiesAndNansKeepTheirMeaningOverTheReals) {
  std::vector<Scalar> values;
  for (const double value : {-HUGE_VAL, -4.0, 0.0, 1.0, HUGE_VAL, double{NAN}})
    values.push_back(Scalar::from_double(DType::F32, value));
  std::vector<Signature> all = signatures();
  all.insert(all.end(), {{Op::Exp, DType::F32, DType::F32}, {Op::Log, DType::F32, DType::F32}});
  Comparer comparer({}, true);
  for (const Signature& signature : all) {
    if (signature.type != DType::F32 || signature.op == Op::Bitcast || is_integer(signature.result)) continue;
    for (const Operands& operands : tuples_of(signature, values, 216)) {
      const auto is_special = [](Scalar x) { return is_float(x.dtype()) && !std::isfinite(x.as_double()); };
      const bool is_outside =
          signature.op == Op::Div
              ? operands[1].as_double() == 0
              : (signature.op == Op::Sqrt || signature.op == Op::Log) && operands[0].as_double() < 0;
      if (std::ranges::any_of(operands, is_special) && !is_outside) comparer.compare(signature, operands);
    }
  }
}

TEST(Theory, WhatIsKnownOfARoundedOpIsTrueOfTheEvaluatorsResult) {
  z3::context context;
  z3::solver solver(context, z3::solver::simple());
  for (const Signature& signature : signatures()) {
    if (signature.type != DType::F16 && (signature.result != DType::F16 || signature.op != Op::Cast))
      continue;
    const std::vector<Scalar> edges = edge_values(signature.type);
    for (const Operands& operands : tuples_of(signature, edges, testing::effort(12, 1000))) {
      Query query(context);
      Theory theory(query, {}, true);
      Exprs terms;
      for (const Scalar operand : operands) terms.push_back(theory.literal(operand));
      const Scalar expected = apply(signature.op, signature.result, operands);
      Operands landmarks = operands;
      landmarks.push_back(expected);
      const z3::expr rounded =
          theory.apply_rounded(signature.op, signature.type, signature.result, terms, "rounded", landmarks);
      const z3::expr agrees = theory.same(signature.result, rounded, theory.literal(expected));
      solver.push();
      solver.add(query.definitions() && agrees);
      EXPECT_EQ(solver.check(), z3::sat) << text_of(signature, operands);
      solver.pop();
    }
  }
}

}  // namespace
}  // namespace tenet::smt
