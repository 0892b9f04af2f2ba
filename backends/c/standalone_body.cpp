#include "backends/c/standalone_body.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "backends/c/elementwise.h"
#include "backends/c/renderer.h"
#include "backends/driver/control_flow.h"
#include "backends/driver/program.h"
#include "ir/core/control.h"
#include "ir/core/pitch.h"
#include "ir/eval/arithmetic.h"
#include "passes/codegen/linear.h"

namespace tenet::c {
namespace {

constexpr int64_t kValuesPerLine = 8;

std::string value_text(Scalar value) {
  const bool is_native = is_float(value.dtype()) && !is_half(value.dtype());
  if (is_native && value.is_nan()) return "NAN";
  if (is_native && std::isinf(value.as_double())) return value.as_double() < 0 ? "-INFINITY" : "INFINITY";
  Helpers unused;
  return literal(unused, value);
}

}  // namespace

std::string StandaloneBody::reserve(int64_t bytes) {
  constexpr int64_t kAlignment = Array::kAlignment;
  return fmt::format("memory + {}", std::exchange(bytes_, bytes_ + round_up(bytes, kAlignment)));
}

std::string StandaloneBody::add_constant(const Array& array) {
  const std::string name = fmt::format("tn_constant{}", names_made_++);
  // An array cannot be empty.
  constants_ +=
      fmt::format("\nstatic const {} {}[{}] = {{", type_name(array.dtype()), name, array.size() + 1);
  for (int64_t i = 0; i < array.size(); ++i)
    constants_ += fmt::format("{}{},", i % kValuesPerLine == 0 ? "\n  " : " ", value_text(array.at(i)));
  constants_ += " 0};\n";
  return "(unsigned char*)" + name;
}

std::string StandaloneBody::size_text(const Size& size) const {
  const auto combined = [](Op op, const std::string& a, const std::string& b) {
    if (op == Op::Add || op == Op::Mul) return fmt::format("{} {} {}", a, info(op).symbol, b);
    if (op == Op::Max) return fmt::format("({0} > 0 ? {0} : 0)", a);
    return fmt::format("(({}) {} ({}))", a, op == Op::FloorDiv ? '/' : '%', b);
  };
  return size.folded<std::string>([](int64_t number) { return fmt::to_string(number); },
                                  [&](const SizeVar& x) { return sizes_.at(x.name); }, combined);
}

Names StandaloneBody::add_program(UOp sink, const Places& inputs, const CompileOptions& options) {
  return has_control_flow(sink) ? add_pieces(sink, inputs, options) : add_kernels(sink, inputs, options);
}

Names StandaloneBody::add_kernels(UOp sink, const Places& inputs, const CompileOptions& options) {
  const Rendering rendering = render(sink, CRenderer(CRenderer::Linkage::Internal), options);
  const std::string arena = reserve(rendering.plan.arena_bytes);
  std::unordered_map<UOp, std::string> places;
  const auto place_of = [&](UOp state) {
    const UOp buffer = storage_of(state);
    if (buffer.op() == Op::Param) return inputs.at(buffer.arg_as<ParamArg>().name);
    if (const auto offset = rendering.plan.offsets.find(buffer); offset != rendering.plan.offsets.end())
      return fmt::format("{} + {}", arena, offset->second);
    std::string& place = places[buffer];
    if (place.empty())
      place = buffer.op() == Op::Data ? add_constant(buffer.arg_as<Array>()) : reserve(byte_count(buffer));
    return place;
  };
  const auto launch = [&](UOp call) {
    const ProgramSpec& program =
        std::ranges::find(rendering.programs, call[0], &std::pair<UOp, ProgramSpec>::first)->second;
    Names arguments;
    std::ranges::transform(call.sources().subspan(1), std::back_inserter(arguments), place_of);
    for (const UOp state : call.sources().subspan(1)) {
      for (const Size& size : pitched_sizes(state)) name_size(pitch_of(size).name, size_text(size));
    }
    Names values;
    for (const SizeVar& variable : program.variables) values.push_back(sizes_.at(variable.name));
    // A task beyond the live sizes does nothing, so all may be run.
    const UOp core_id = core_id_of(program.linear);
    return fmt::format(
        "{}((unsigned char* const[]){{{}}}, {}, scratch, 0, {});", program.name, fmt::join(arguments, ", "),
        values.empty() ? "NULL" : fmt::format("(const int64_t[]){{{}}}", fmt::join(values, ", ")),
        core_id ? core_id.facts().hi + 1 : 1);
  };
  for (const auto& [kernel, program] : rendering.programs) {
    kernels_ += program.source;
    scratch_bytes_ = std::max(scratch_bytes_, program.scratch_bytes);
  }
  for (const UOp call : rendering.plan.once) once_ += "  " + launch(call) + '\n';
  for (const UOp call : rendering.plan.every_run) line(launch(call));
  Names results;
  std::ranges::transform(rendering.kernel_graph.sources(), std::back_inserter(results), place_of);
  return results;
}

Names StandaloneBody::add_pieces(UOp sink, Places values, const CompileOptions& options) {
  const ControlPlan plan = plan_control(sink);
  // The plan keeps its own names apart only from those of its inputs.
  const UOps params = find_all(sink, Op::Param);
  std::erase_if(values, [&](const auto& value) {
    return std::ranges::none_of(params,
                                [&](UOp param) { return param.arg_as<ParamArg>().name == value.first; });
  });
  Names results;
  for (size_t position = 0; const ControlPlan::Piece& piece : plan.pieces) {
    const CompileOptions own = options_for_piece(options, position++);
    const Names& names = piece.sink.arg_as<Names>();
    if (piece.side) {
      line(fmt::format("if ({}*({})) {{", piece.side->runs_if ? "" : "!", values.at(piece.side->condition)));
      ++depth_;
      results = add_program(piece.sink, values, own);
      for (size_t i = 0; i < names.size(); ++i) {
        if (!values.contains(names[i])) values[names[i]] = reserve(byte_count(piece.sink[i]));
        line(copy_text(values.at(names[i]), results[i], type_of(piece.sink[i])));
      }
      --depth_;
      line("}");
      continue;
    }
    results = piece.loop ? add_loop(piece, values, own) : add_program(piece.sink, values, own);
    for (size_t i = 0; i < names.size(); ++i) values[names[i]] = results[i];
    if (piece.computes_size) {
      name_size(names.back(), fmt::format("tn_size{}", names_made_++));
      line(fmt::format("const int64_t {0} = *(const int64_t*)({1});", sizes_.at(names.back()),
                       results.back()));
    }
  }
  return results;
}

Names StandaloneBody::add_loop(const ControlPlan::Piece& piece, Places values,
                               const CompileOptions& options) {
  const auto& [steps, stops_early, carried, sequences, types] = piece.loop.value();
  Names results;
  for (const TensorType& type : types)
    results.push_back(reserve(element_count(type.shape) * byte_size(type.dtype)));
  for (size_t i = 0; i < carried.size(); ++i)
    line(copy_text(values[carried[i].second] = results[i], values.at(carried[i].first), types[i]));
  const std::string row = fmt::format("tn_row{}", names_made_++);
  for (const UOp input : find_all(piece.sink, Op::Param)) {
    const auto sequence = std::ranges::find(sequences, input.arg_as<ParamArg>().name,
                                            &std::pair<std::string, std::string>::second);
    if (sequence != sequences.end())
      values[sequence->second] =
          fmt::format("{} + {} * {}", values.at(sequence->first), row, bytes_text(type_of(input)));
  }
  Names conditions;
  if (steps) conditions.push_back(fmt::format("{} < {}", row, size_text(*steps)));
  if (stops_early) conditions.push_back(fmt::format("*({})", results[0]));
  line(fmt::format("int64_t {} = 0;", row));
  line(fmt::format("for (; {}; ++{}) {{", fmt::join(conditions, " && "), row));
  ++depth_;
  const Names given = add_program(piece.sink, values, options);
  for (size_t i = 0; i < given.size(); ++i) {
    const std::string place = i < carried.size()
                                  ? results[i]
                                  : fmt::format("{} + {} * {}", results[i], row, bytes_text(types[i], 1));
    line(copy_text(place, given[i], type_of(piece.sink[i])));
  }
  --depth_;
  line("}");
  if (!stops_early) return results;
  // The rows that were not reached are zeros, unless the last run wrote them.
  for (size_t i = carried.size(); i < results.size(); ++i) {
    const std::string written = fmt::format("*(size_t*)({})", reserve(sizeof(size_t)));
    const std::string reached = fmt::format("(size_t){} * {}", row, bytes_text(types[i], 1));
    line(fmt::format("if ({0} > {1}) memset({2} + {1}, 0, {0} - {1});", written, reached, results[i]));
    line(fmt::format("{} = {};", written, reached));
  }
  return results;
}

std::string StandaloneBody::bytes_text(const TensorType& type, size_t axis) const {
  int64_t fixed = byte_size(type.dtype);
  std::string symbolic;
  for (const Sizes sizes = type.all_sizes(); const Size& size : std::span(sizes).subspan(axis)) {
    if (size.is_fixed()) {
      fixed *= size.constant();
    } else {
      symbolic += fmt::format("(size_t)({}) * ", size_text(size));
    }
  }
  return symbolic + fmt::to_string(fixed);
}

std::string StandaloneBody::copy_text(const std::string& to, const std::string& from,
                                      const TensorType& type) const {
  return fmt::format("memcpy({}, {}, {});", to, from, bytes_text(type));
}

}  // namespace tenet::c
