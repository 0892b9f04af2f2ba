#include "fuzz/campaign/conformance.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "fuzz/triage/reproducer.h"
#include "ir/core/build.h"
#include "ir/text/text.h"

namespace tenet {

/// Defined by tenet_embed.
std::span<const EmbeddedFile> conformance_programs();

namespace fuzz {
namespace {

std::vector<Scalar> edge_values(DType type) {
  std::vector<Scalar> values;
  const auto add = [&](Scalar value) {
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  };
  for (const int small : {0, 1, -1, 2, 3, -7}) add(Scalar::from_int(type, small));
  const int width = bit_width(type);
  const uint64_t sign = uint64_t{1} << (width - 1);
  for (const uint64_t bits : {sign, sign - 1, sign + 1, uint64_t{1}}) add(Scalar::from_bits(type, bits));
  if (!is_float(type)) {
    for (const int count : {width - 1, width, width + 1}) add(Scalar::from_int(type, count));
    // Just above a tie of bf16 and of f32, by less than a wider float can hold.
    for (const int precision : {8, 24})
      add(Scalar::from_bits(type, (sign >> 1) + (sign >> 1 >> precision) + 1));
    return values;
  }
  for (const double value :
       {0.5, 1.5, -2.5, 0.1, 255.5, 65519.9, 0x1p31, -0x1p63, 0x1p64, 1e-40, 3e38, HUGE_VAL, -HUGE_VAL,
        1 + 0x1p-8 + 0x1p-40, 1 + 0x1p-11 + 0x1p-40, 1 + 0x1p-7, 1 + 0x1p-10, 0x1p-100}) {
    add(Scalar::from_double(type, value));
  }
  return values;
}

/// Its inputs take between them every triple of edge values.
Case every_op_at(Graph& graph, DType type, bool has_transcendentals) {
  Case sample;
  const std::vector<Scalar> values = edge_values(type);
  const auto count = std::ssize(values);
  UOps x;
  for (const int64_t stride : {int64_t{1}, count, count * count}) {
    Array array(type, {count * count * count});
    for (int64_t i = 0; i < array.size(); ++i) array.set(i, values[i / stride % count]);
    const std::string name = fmt::format("x{}", x.size());
    x.push_back(graph.make(Op::Param, {}, ParamArg{name, type, array.shape()}));
    sample.inputs[name] = array;
  }

  UOps results;
  for (const OpInfo& row : op_table()) {
    if (!has_flag(row.op, Elementwise) || !accepts(row.op, type)) continue;
    if (row.op == Op::Where) {
      results.push_back(where(binary(Op::Lt, x[0], x[1]), x[1], x[2]));
    } else if (row.op == Op::Cast || row.op == Op::Bitcast) {
      for (const DType to : kMachineTypes) {
        if (row.op == Op::Cast || bit_width(to) == bit_width(type))
          results.push_back(graph.make(row.op, {x[0]}, to));
      }
    } else if (has_transcendentals || !has_flag(row.op, Transcendental)) {
      results.push_back(graph.make(row.op, std::span(x).first(row.arity)));
    }
  }
  Names names;
  for (const UOp result : results) names.push_back(print_expression(result));
  sample.sink = graph.make(Op::Sink, results, names);
  return sample;
}

std::string check_of(DType type) { return fmt::format("ops_{}", type); }
std::string check_of(const EmbeddedFile& program) { return std::filesystem::path(program.path).stem(); }

std::vector<Case> cases_of(Graph& graph, const std::string& check, bool is_thorough) {
  for (const DType type : kMachineTypes) {
    // Transcendental ops are made of the others, and are slow to compile.
    if (check_of(type) == check) return {every_op_at(graph, type, is_thorough || type == DType::F32)};
  }
  for (const EmbeddedFile& program : conformance_programs()) {
    if (check_of(program) != check) continue;
    Subject settings;
    std::vector<Case> cases(
        is_thorough ? 12 : 3,
        read_reproducer(graph, {std::string(program.path), std::string(program.text)}, settings));
    for (size_t i = 0; i < cases.size(); ++i) {
      cases[i].math = i % 2 == 0 ? MathMode::Exact : MathMode::Default;
      if (i >= 2) cases[i].random_actions = i;
    }
    return cases;
  }
  fail("there is no conformance check `{}`", check);
}

}  // namespace

std::vector<std::string> conformance_checks() {
  std::vector<std::string> checks;
  checks.reserve(kMachineTypes.size() + conformance_programs().size());
  for (const DType type : kMachineTypes) checks.push_back(check_of(type));
  for (const EmbeddedFile& program : conformance_programs()) checks.push_back(check_of(program));
  return checks;
}

std::optional<Fault> check_conformance(const std::string& check, const Subject& subject, bool is_thorough) {
  Graph graph;
  const Trials trials(subject);
  for (const Case& sample : cases_of(graph, check, is_thorough)) {
    if (std::optional<Fault> fault = trials.run_safely(sample, subject.timeout)) return fault;
  }
  return std::nullopt;
}

}  // namespace fuzz
}  // namespace tenet
