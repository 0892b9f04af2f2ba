// Sequences and optionals inside a model. Each is a list of tensors, known when the model is imported.

#include "front/onnx/operator.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace tenet::onnx {
namespace {

using namespace ops;

constexpr int64_t kLongestSequence = 100'000;

/// Input `position`, counted from the front. It may be up to `last`.
int64_t place_in(const Call& call, size_t position, const UOps& sequence, int64_t last) {
  const int64_t given = call.number(position);
  if (given < -std::ssize(sequence) || given > last)
    fail("the index {} is out of range for a sequence of {}", given, sequence.size());
  return given < 0 ? given + std::ssize(sequence) : given;
}

UOp element_at(const Call& call) {
  const UOps sequence = sequence_in(call.value(0));
  return sequence[place_in(call, 1, sequence, std::ssize(sequence) - 1)];
}

Values with_element(const Call& call) {
  UOps sequence = sequence_in(call.value(0));
  const int64_t end = std::ssize(sequence);
  if (end >= kLongestSequence) fail("a sequence may hold at most {} tensors", kLongestSequence);
  sequence.insert(sequence.begin() + (call.optional(2) ? place_in(call, 2, sequence, end) : end), call[1]);
  return {sequence};
}

Values without_element(const Call& call) {
  UOps sequence = sequence_in(call.value(0));
  if (sequence.empty()) fail("the sequence is empty");
  const int64_t last = std::ssize(sequence) - 1;
  sequence.erase(sequence.begin() + (call.optional(1) ? place_in(call, 1, sequence, last) : last));
  return {sequence};
}

UOp joined(const Call& call) {
  const UOps parts = sequence_in(call.value(0));
  const auto axis = call.required<int64_t>("axis");
  return call.flag("new_axis") ? stack(parts, axis) : concatenate(parts, axis);
}

Values pieces(const Call& call) {
  const int64_t axis = call.integer("axis", 0);
  const int64_t length = dim(call[0], axis);
  Ints sizes = call.optional(1) ? call.ints(1) : Ints{1};
  if (!call.optional(1) || rank(call[1]) == 0) {
    const int64_t size = sizes.front();
    if (size < 1 || length / size > kLongestSequence)
      fail("cannot split an axis of size {} into pieces of {}", length, size);
    sizes.assign(length / size, size);
    if (length % size != 0) sizes.push_back(length % size);
  }
  call.scope.count_nodes(std::ssize(sizes));
  UOps parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    const UOp part = narrow(call[0], axis, start, size);
    parts.push_back(call.optional(1) || call.flag("keepdims", true) ? part : squeeze(part, {axis}));
    start += size;
  }
  if (start != length) fail("cannot split an axis of size {} into {}", length, to_string(sizes));
  return {parts};
}

Values mapped(const Call& call) {
  const Body& body = *call.required<Subgraph>("body");
  const size_t length = sequence_in(call.value(0)).size();
  Values sequences(body.outputs.size(), UOps());
  for (size_t step = 0; step < length; ++step) {
    Values arguments = call.inputs;
    for (Value& argument : arguments) {
      const UOps* sequence = std::get_if<UOps>(&argument);
      if (sequence != nullptr && sequence->size() != length) fail("its sequences must have one length");
      if (sequence != nullptr) argument = UOp((*sequence)[step]);
    }
    const Values results = call.scope.enter(body, arguments);
    for (size_t i = 0; i < results.size(); ++i) std::get<UOps>(sequences[i]).push_back(tensor_in(results[i]));
  }
  return sequences;
}

bool is_present(const Call& call) { return !std::holds_alternative<std::monostate>(call.value(0)); }

Values contents(const Call& call) {
  if (!is_present(call)) fail("the optional is empty");
  return {call.value(0)};
}

}  // namespace

constexpr OperatorTable kSequenceOperators = {
    {"SequenceEmpty", 0, "dtype=TYPE", [](const Call&) { return Values{UOps()}; }},
    {"SequenceConstruct", kVariadic, "", [](const Call& c) { return Values{c.all()}; }},
    {"SequenceLength", 1, "",
     [](const Call& c) { return c.graph.constant(DType::I64, sequence_in(c.value(0)).size()); }},
    {"SequenceAt", 2, "", element_at},
    {"SequenceInsert", 3, "", with_element},
    {"SequenceErase", 2, "", without_element},
    {"SequenceMap", kVariadic, "body", mapped},
    {"ConcatFromSequence", 1, "axis new_axis", joined},
    {"SplitToSequence", 2, "axis keepdims", pieces},

    {"Optional", 1, "type", [](const Call& c) { return Values{c.value(0)}; }},
    {"OptionalHasElement", 1, "", [](const Call& c) { return c.graph.boolean(is_present(c)); }},
    {"OptionalGetElement", 1, "", contents},
};

}  // namespace tenet::onnx
