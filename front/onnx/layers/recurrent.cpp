// Recurrent layers. What the input gives to the gates is computed for all the steps at once.

#include <algorithm>
#include <array>

#include "front/onnx/operator.h"
#include "front/onnx/spelling.h"
#include "front/ops/reduction.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

constexpr int64_t kMostUnrolledTimeSteps = 10'000;

/// A node for each activation of each direction.
std::vector<Operation> activations_of(const Call& call, const Names& usual, int64_t directions) {
  Names names;
  for (int64_t i = 0; i < directions; ++i) names.insert(names.end(), usual.begin(), usual.end());
  const size_t needed = names.size();
  names = call.attribute<Names>("activations").value_or(names);
  if (names.size() < needed) fail("it needs {} activations, not {}", needed, names.size());

  std::vector<Operation> nodes;
  std::array<size_t, 2> used{};
  for (const std::string& name : names) {
    const auto* known = std::ranges::find(kActivations, name, &Activation::name);
    if (known == std::end(kActivations)) fail("the activation {:?} is not supported", name);
    Operation& node = nodes.emplace_back(Operation{.type = name});
    for (int i = 0; i < known->parameters; ++i) {
      const std::string parameter = i == 0 ? "alpha" : "beta";
      const auto values = call.attribute<std::vector<float>>("activation_" + parameter);
      if (values && used[i] < values->size()) node.attributes[parameter] = (*values)[used[i]++];
    }
  }
  return nodes;
}

/// One direction of a layer. Its tensors are widened.
struct Direction {
  const Call& call;
  int64_t index;
  int64_t hidden;
  std::span<const Operation> activations;

  UOp input(size_t position) const { return pick(widen(call[position]), 0, index); }
  /// The part of the last axis that belongs to `count` gates.
  UOp gate(UOp all, int64_t first, int64_t count = 1) const {
    return narrow(all, -1, first * hidden, count * hidden);
  }

  /// What the hidden state gives to `count` of the layer's gates, with their second bias.
  UOp recurrence(UOp state, int64_t first, int64_t count) const {
    const UOp product = matmul(state, gate(swap_axes(input(2), 0, 1), first, count));
    return call.optional(3) ? add(product, gate(input(3), dim(call[2], 1) / hidden + first, count)) : product;
  }

  UOp activate(size_t which, UOp x) const {
    const Operation& node = activations[which];
    const Call inner{call.graph, node, Values{x}, call.opset, call.known, call.scope};
    return std::get<Operator::One>(operators().at(node.type)->build)(inner);
  }
  UOp clipped(UOp x) const {
    const std::optional<float> bound = call.attribute<float>("clip");
    return bound ? clamp(x, -*bound, *bound) : x;
  }
};

/// The next states, from the present ones and what the input gives to the gates. The hidden state is first.
using Cell = UOps (*)(const Direction& layer, UOp given, const UOps& states);

UOps rnn_cell(const Direction& layer, UOp given, const UOps& states) {
  return {layer.activate(0, layer.clipped(given + layer.recurrence(states[0], 0, 1)))};
}

UOps gru_cell(const Direction& layer, UOp given, const UOps& states) {
  const UOp state = states[0];
  const UOp gates = layer.activate(0, layer.clipped(layer.gate(given, 0, 2) + layer.recurrence(state, 0, 2)));
  const UOp update = layer.gate(gates, 0);
  const UOp reset = layer.gate(gates, 1);
  const UOp recalled = layer.call.flag("linear_before_reset") ? reset * layer.recurrence(state, 2, 1)
                                                              : layer.recurrence(reset * state, 2, 1);
  return {(-update + 1) * layer.activate(1, layer.clipped(layer.gate(given, 2) + recalled)) + update * state};
}

UOps lstm_cell(const Direction& layer, UOp given, const UOps& states) {
  enum Gate : uint8_t { Input, Output, Forget, Candidate };
  const UOp sums = given + layer.recurrence(states[0], 0, 4);
  const auto opening = [&](Gate gate, UOp memory) {
    UOp total = layer.gate(sums, gate);
    if (layer.call.optional(7)) total = total + multiply(layer.gate(layer.input(7), gate), memory);
    return layer.activate(0, layer.clipped(total));
  };
  const UOp admitted = opening(Input, states[1]);
  const UOp retained = layer.call.flag("input_forget") ? -admitted + 1 : opening(Forget, states[1]);
  const UOp memory =
      retained * states[1] + admitted * layer.activate(1, layer.clipped(layer.gate(sums, Candidate)));
  return {opening(Output, memory) * layer.activate(2, memory), memory};
}

struct Kind {
  Cell cell;
  int64_t gates;
  size_t states;
  Names activations;
};

/// The hidden state at each step as [steps, batch, hidden], and then the last states.
UOps run_direction(const Kind& kind, const Direction& layer, UOp x, bool is_backward) {
  const Call& call = layer.call;
  const UOp lengths = call.optional(4) ? along_axis(astype(call[4], DType::I64), 1, 3) : UOp();
  const auto oriented = [&](UOp steps) {
    return !is_backward ? steps : lengths ? reverse_prefixes(steps, 0, lengths) : flip(steps, 0);
  };
  if (lengths) call.scope.require_within(lengths, 0, size_of(x, 0) + 1);
  UOp given = matmul(oriented(x), swap_axes(layer.input(1), 0, 1));
  if (call.optional(3)) given = add(given, layer.gate(layer.input(3), 0, kind.gates));

  const UOp zeros = broadcast_to_sizes(scalar_like(x, 0), {size_of(x, 1), layer.hidden});
  UOps states(kind.states, zeros);
  for (size_t i = 0; i < states.size(); ++i) {
    if (call.optional(5 + i)) states[i] = pick(widen(call[5 + i]), call.flag("layout") ? 1 : 0, layer.index);
  }
  UOps sequences = {given};
  if (lengths) sequences.push_back(less_than(places_along(given, 0), lengths));
  const auto step = [&](const UOps& present, const UOps& rows) {
    UOps next = kind.cell(layer, rows[0], present);
    next.push_back(next[0]);
    for (size_t i = 0; lengths && i < next.size(); ++i)
      next[i] = select(rows[1], next[i], i < present.size() ? present[i] : zeros);
    return next;
  };
  const bool is_loop = call.scope.keeps_loop(size_of(x, 0));
  if (!is_loop) {
    if (dim(x, 0) > kMostUnrolledTimeSteps)
      fail("it takes at most {} steps, not {}", kMostUnrolledTimeSteps, dim(x, 0));
    call.scope.count_nodes(dim(x, 0));
  }
  UOps results = (is_loop ? scan : unrolled_scan)(states, sequences, step);
  results.back() = oriented(results.back());
  std::ranges::rotate(results, results.end() - 1);
  return results;
}

UOps recurrent_layer(const Call& call, const Kind& kind) {
  const bool is_batch_first = call.flag("layout");
  const std::string direction = call.text("direction", "forward");
  const int64_t count = direction == "bidirectional" ? 2 : 1;
  const int64_t hidden = call.integer("hidden_size", dim(call[2], -1));
  if (rank(call[0]) != 3 || hidden < 1 || hidden != dim(call[2], -1) ||
      call[1].sizes() != Sizes{count, kind.gates * hidden, size_of(call[0], 2)} ||
      call[2].sizes() != Sizes{count, kind.gates * hidden, hidden}) {
    fail("the weights {} and {} do not suit {}", type_of(call[1]), type_of(call[2]), type_of(call[0]));
  }
  const UOp x = is_batch_first ? swap_axes(widen(call[0]), 0, 1) : widen(call[0]);
  const auto require_sizes = [&](size_t position, const Sizes& sizes) {
    if (call.optional(position) && call[position].sizes() != sizes)
      fail("input {}, a {}, does not suit {}", position, type_of(call[position]), type_of(call[0]));
  };
  const Size batch = size_of(x, 1);
  require_sizes(3, {count, 2 * kind.gates * hidden});
  require_sizes(4, {batch});
  for (const size_t state : {5, 6})
    require_sizes(state, is_batch_first ? Sizes{batch, count, hidden} : Sizes{count, batch, hidden});
  require_sizes(7, {count, 3 * hidden});
  const std::vector<Operation> activations = activations_of(call, kind.activations, count);

  std::vector<UOps> parts(1 + kind.states);
  for (int64_t index = 0; index < count; ++index) {
    const Direction layer{call, index, hidden,
                          std::span(activations).subspan(index * kind.activations.size())};
    const UOps results = run_direction(kind, layer, x, index == 1 || direction == "reverse");
    for (size_t i = 0; i < results.size(); ++i) parts[i].push_back(astype(results[i], call[0].dtype()));
  }
  UOps results;
  for (const UOps& each : parts) {
    const UOp both = stack(each, -3);
    results.push_back(is_batch_first ? move_axis(both, -2, 0) : both);
  }
  return results;
}

constexpr std::string_view kRecurrentAttributes =
    "activation_alpha activation_beta clip direction=forward|reverse|bidirectional hidden_size "
    "activations=Relu|Tanh|Sigmoid|Softsign|Softplus|Elu|LeakyRelu|ThresholdedRelu|HardSigmoid|Affine|"
    "ScaledTanh layout output_sequence<7";

UOps rnn(const Call& call) { return recurrent_layer(call, {rnn_cell, 1, 1, {"Tanh"}}); }
UOps gru(const Call& call) { return recurrent_layer(call, {gru_cell, 3, 1, {"Sigmoid", "Tanh"}}); }
UOps lstm(const Call& call) { return recurrent_layer(call, {lstm_cell, 4, 2, {"Sigmoid", "Tanh", "Tanh"}}); }

}  // namespace

constexpr OperatorTable kRecurrentOperators = {
    {"RNN", 6, kRecurrentAttributes, rnn},
    {"GRU", 6, kRecurrentAttributes, gru, "linear_before_reset"},
    {"LSTM", 8, kRecurrentAttributes, lstm, "input_forget"},
};

}  // namespace tenet::onnx
