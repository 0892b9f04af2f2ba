#include "verify/equiv/equiv.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "api/library/tensors/lazy.h"
#include "api/library/toolkit/rules.h"
#include "api/library/toolkit/source.h"
#include "front/onnx/unknown_operators.h"
#include "ir/core/symbolic.h"
#include "support/error_context.h"
#include "support/suggest.h"
#include "verify/smt/deadline.h"

namespace tenet::api {
namespace {

/// How many sizes from the least on are tried, where the second program does not take them all.
constexpr int64_t kSizesTried = 17;
constexpr int kSizesCompared = 3;

/// Those of the dims that name a dimension of the model.
Dims dims_in(const onnx::Model& model, Dims dims) {
  std::erase_if(dims, [&](const auto& dim) {
    return std::ranges::none_of(model.inputs, [&](const InputSpec& input) {
      return input.shape && std::ranges::count(*input.shape, Dimension(dim.first)) != 0;
    });
  });
  return dims;
}

bool has_open_size(const InputSpec& input, const Dims& dims) {
  return !input.shape || std::ranges::any_of(*input.shape, [&](const Dimension& size) {
    return std::holds_alternative<std::string>(size) && !dims.contains(std::get<std::string>(size));
  });
}

/// One of the two files, read once.
struct Side {
  Side(Graph& graph, const Source& source) : graph(graph), name(source_name(source)) {
    if (is_onnx(source)) {
      model = std::make_shared<onnx::Model>(read_onnx(source));
    } else {
      text = read_program(graph, source);
    }
  }

  Names input_names(bool with_defaults) const {
    Names names;
    for (const InputSpec& input : model ? model->inputs : std::vector<InputSpec>()) {
      if (with_defaults || !input.optional) names.push_back(input.name);
    }
    for (const DeclaredInput& input : text.inputs) {
      if (!input.is_dim() && (with_defaults || !(input.default_value || is_state(input.param))))
        names.push_back(input.name());
    }
    return names;
  }

  bool takes(const Dims::value_type& dim) const {
    if (model) return !dims_in(*model, {dim}).empty();
    return std::holds_alternative<int64_t>(dim.second) &&
           std::ranges::any_of(text.inputs, [&](const DeclaredInput& input) {
             return input.is_dim() && input.name() == dim.first;
           });
  }

  /// The second is called as the `first` is, whatever it names its dimensions.
  ComparedProgram at(const Dims& dims, const Inputs& given, const TensorProgram* first = nullptr) const {
    if (!model) return {in_context(name, [&] { return with_dims(text, bindings_of(dims)); })};
    Bindings known;
    onnx::Model called = *model;
    for (InputSpec& spec : called.inputs) {
      if (given.contains(spec.name)) known.inputs.insert(*given.find(spec.name));
      if (first == nullptr || spec.optional || !has_open_size(spec, {})) continue;
      const auto theirs = std::ranges::find(first->inputs, spec.name, &DeclaredInput::name);
      if (theirs == first->inputs.end() || theirs->is_dim()) continue;
      known.types.emplace(spec.name, type_of(theirs->param));
      if (theirs->param.is_symbolic()) known.inputs.erase(spec.name);
      for (size_t axis = 0; spec.shape && axis < spec.shape->size(); ++axis) {
        if (auto* open = std::get_if<std::string>(&(*spec.shape)[axis])) open->clear();
      }
    }
    const auto import_without = [&graph = graph, name = name, called, dims, known](const Names& left_out) {
      onnx::Model rest = called;
      Bindings bindings = known;
      for (const std::string& input : left_out) {
        std::erase_if(rest.inputs, [&](const InputSpec& spec) { return spec.name == input; });
        bindings.inputs.erase(input);
      }
      const Bindings sizes = bindings_of(dims_in(rest, dims));
      bindings.dimensions = sizes.dimensions;
      bindings.ranges = sizes.ranges;
      bindings.shapes_suffice = bindings.keeps_defaults = true;
      return in_context(name, [&] {
        // What is unrolled is easier to compare.
        try {
          Bindings unrolled = bindings;
          return bind_model(graph, rest, unrolled);
        } catch (const tenet::InputError&) {
          bindings.control = ControlFlow::Always;
          return bind_model(graph, rest, bindings);
        }
      });
    };
    ComparedProgram compared{import_without({}), import_without};
    for (const InputSpec& input : model->inputs) {
      if (has_open_size(input, dims)) compared.open_shapes.insert(input.name);
    }
    return compared;
  }

  Graph& graph;
  std::string name;
  std::shared_ptr<onnx::Model> model;  ///< or else
  TensorProgram text;
};

void check_dims(std::span<const Side> sides, const Dims& dims) {
  for (const auto& dim : dims) {
    if (std::ranges::any_of(sides, [&](const Side& side) { return side.takes(dim); })) continue;
    if (std::holds_alternative<int64_t>(dim.second)) fail("neither program has a dimension {:?}", dim.first);
    fail("--dim gives bounds only to a dimension of an ONNX model, and {:?} is none", dim.first);
  }
}

Inputs given_inputs(std::span<const Side> sides, const EquivOptions& options) {
  Bindings bindings;
  Names known = sides[0].input_names(true);
  std::ranges::copy(sides[1].input_names(true), std::back_inserter(known));
  for (const auto& [name, tensor] : options.inputs) {
    if (std::ranges::count(known, name) == 0) {
      fail("neither program has an input {:?}{}", name,
           did_you_mean(name, std::vector<std::string_view>(known.begin(), known.end())));
    }
    bindings.inputs.emplace(name, elements_of(tensor));
  }
  if (options.only_input) bindings.unnamed = elements_of(*options.only_input);
  name_unnamed_input(sides[0].input_names(false),
                     sides[0].model ? sides[0].model->inputs : std::vector<InputSpec>(), bindings);
  return bindings.inputs;
}

struct Comparison {
  ComparedProgram first;
  ComparedProgram second;
  tenet::Equivalence found;
};

/// Where the second program cannot be built for all the first's sizes at once, single sizes may show why. An
/// error counts against it only if it is built at another size, since the fault might else be Tenet's.
std::optional<Comparison> refuted_at_some_size(std::span<const Side> sides, const Dims& dims,
                                               const TensorProgram& symbolic, tenet::EquivOptions limits,
                                               const Deadline& deadline) {
  std::vector<SizeVar> variables;
  for (const DeclaredInput& input : symbolic.inputs) {
    if (input.is_dim()) variables.push_back(size_variables(input.param).at(0));
  }
  limits.inputs.clear();
  const auto decided = [&](Comparison pair) {
    limits.timeout = std::max(deadline.seconds_left() / 2, 1.0);
    pair.found = decide_equivalence(pair.first, pair.second, limits);
    return pair;
  };
  std::optional<Comparison> refused;
  int compared = 0;
  const int64_t steps =
      variables.empty() ? 0 : kSizesTried * (variables.size() == 1 ? 1 : std::ssize(variables) + 1);
  for (int64_t step = 0; step < steps && compared < kSizesCompared && !deadline.has_passed(); ++step) {
    // All of them grow together, and then each alone.
    Dims fixed = dims;
    for (int64_t turn = 0; const auto& [name, least, greatest] : variables) {
      const bool grows = ++turn == step / kSizesTried || step < kSizesTried;
      fixed[name] = std::min(least + (grows ? step % kSizesTried : 0), greatest);
    }
    Comparison pair{sides[0].at(fixed, {})};
    try {
      pair.second = sides[1].at(fixed, {}, &pair.first.program);
      pair = decided(pair);
      if (pair.found.difference) return pair;
      ++compared;
    } catch (const tenet::InputError& error) {
      const std::string_view message = error.what();
      if (!refused)
        refused = {
            pair.first,
            {.program = pair.first.program, .refusal = std::string(message.substr(0, message.find('\n')))}};
    }
    if (refused && compared > 0) return decided(*refused);
  }
  return std::nullopt;
}

Difference difference_of(const tenet::Difference& found, const TensorProgram& first,
                         const TensorProgram& second) {
  const auto lacks = [](const TensorProgram& program, const std::string& name) {
    return std::ranges::count(program.inputs, name, &DeclaredInput::name) == 0;
  };
  Difference difference{.error = found.error, .output = found.output};
  for (const auto& [name, array] : found.inputs) {
    difference.inputs.emplace(name, tensor_of(array));
    if (lacks(first, name)) difference.only[name] = "second";
    if (lacks(second, name)) difference.only[name] = "first";
  }
  for (const DeclaredInput& input : first.inputs) {
    if (!found.inputs.contains(input.name()) && (input.default_value || is_state(input.param)))
      difference.left_out.push_back(input.name());
  }
  if (const auto& element = found.element) {
    difference.element = {std::vector(element->index.begin(), element->index.end()),
                          element->first.to_string(), element->second.to_string()};
  }
  return difference;
}

Equivalence::OutputVerdict verdict_of(const tenet::OutputVerdict& found, const Names& unknown_operators) {
  Equivalence::OutputVerdict output{found.name, outer(found.verdict), found.detail};
  output.largest_difference = found.largest_difference;
  if (const auto& parting = found.parting)
    output.parting = {{parting->first.name, parting->first.op}, {parting->second.name, parting->second.op}};
  if (found.verdict != tenet::Verdict::Proved) return output;
  Names premises;
  if (const auto& rounding = found.rounding) {
    output.rounding = {rounding->limit, rounding->largest};
    premises.push_back(
        fmt::format("each folded constant is within {} roundings of its exact value (the farthest is {:.1f})",
                    rounding->limit, rounding->largest));
  }
  if (!unknown_operators.empty()) {
    premises.push_back(fmt::format("{} {} equal results, of the declared types, for equal inputs",
                                   fmt::join(unknown_operators, ", "),
                                   unknown_operators.size() == 1 ? "gives" : "give"));
  }
  if (!premises.empty()) output.detail = fmt::format("given that {}", fmt::join(premises, ", and that "));
  return output;
}

}  // namespace

Equivalence equiv(const Source& first, const Source& second, const EquivOptions& options) {
  if (!(options.timeout > 0)) refuse("--timeout needs a positive number of seconds");
  return for_caller([&] {
    const Deadline deadline(options.timeout);
    Graph graph;
    const std::array sides{Side(graph, first), Side(graph, second)};
    check_dims(sides, options.dims);
    tenet::EquivOptions limits{.licences = granted_by(inner(options.math)),
                               .wants_scripts = options.smt_lib,
                               .inputs = given_inputs(sides, options)};
    onnx::AbstractedCalls calls;
    if (sides[0].model && sides[1].model)
      calls = onnx::abstract_unknown_operators(*sides[0].model, *sides[1].model);
    limits.unknown_calls = {calls.results, calls.operands, calls.gap};

    Comparison pair{sides[0].at(options.dims, limits.inputs)};
    with_solver([&] {
      try {
        pair.second = sides[1].at(options.dims, limits.inputs, &pair.first.program);
        limits.timeout = deadline.seconds_left();
        pair.found = decide_equivalence(pair.first, pair.second, limits);
      } catch (const tenet::InputError&) {
        std::optional<Comparison> refuted =
            refuted_at_some_size(sides, options.dims, pair.first.program, limits, deadline);
        if (!refuted) throw;
        pair = *std::move(refuted);
      }
    });

    Equivalence result{.verdict = outer(pair.found.verdict()), .scripts = std::move(pair.found.scripts)};
    for (const tenet::OutputVerdict& output : pair.found.outputs)
      result.outputs.push_back(verdict_of(output, calls.operators));
    if (pair.found.difference)
      result.difference = difference_of(*pair.found.difference, pair.first.program, pair.second.program);
    result.unknown_operators = calls.operators;
    return result;
  });
}

}  // namespace tenet::api
