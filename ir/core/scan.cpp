#include "ir/core/scan.h"

#include "ir/core/build.h"

namespace tenet {

Scan::Scan(std::span<const UOp> sources, const Arg& arg) {
  const Ints* counts = std::get_if<Ints>(&arg);
  if (sources.empty() || sources[0].op() != Op::Sink || counts == nullptr || counts->size() != 3)
    fail("`scan` needs a function, and the numbers of its result, carried tensors and sequences");
  function = sources[0];
  const int64_t results = std::ssize(function.arg_as<Names>());
  const int64_t carried_count = (*counts)[1];
  const int64_t sequence_count = (*counts)[2];
  if (sequence_count < 1) fail("`scan` needs a sequence, which gives it its number of steps");
  if (carried_count < 0 || carried_count > results)
    fail("`scan` carries {} tensor(s), but its function gives {}", carried_count, results);
  if ((*counts)[0] < 0 || (*counts)[0] >= results || sequence_count >= std::ssize(sources) - carried_count)
    fail("`scan` has too few results or operands");
  carried = sources.subspan(1, carried_count);
  sequences = sources.subspan(1 + carried_count, sequence_count);
  invariants = sources.subspan(1 + carried_count + sequence_count);
  for (size_t i = 0; i < carried.size(); ++i) {
    if (type_of(carried[i]) != type_of(function[i]))
      fail("`scan` carries {}, but its function gives {} in its place", type_of(carried[i]),
           type_of(function[i]));
  }
  for (const UOp sequence : sequences) {
    if (sequence.shape().empty()) fail("`scan` cannot take the rows of {}", type_of(sequence));
    if (sequence.sizes()[0] != steps()) {
      fail_for_want_of({SizeNeed::Equal, sequence.sizes()[0], steps()},
                       "`scan` needs sequences of one length, not {} and {}", steps(), sequence.sizes()[0]);
    }
  }
}

TensorType Scan::result_type(size_t position) const {
  Sizes sizes = function[position].sizes();
  if (position >= carried.size()) sizes.insert(sizes.begin(), steps());
  return TensorType::of_sizes(function[position].dtype(), std::move(sizes));
}

UOps make_scan(UOp function, const UOps& carried, const UOps& sequences, const UOps& invariants) {
  const UOps sources =
      concatenated(concatenated(UOps{function}, carried), concatenated(sequences, invariants));
  UOps results;
  while (results.size() < function.sources().size()) {
    const Ints counts = {std::ssize(results), std::ssize(carried), std::ssize(sequences)};
    results.push_back(function.graph().make(Op::Scan, sources, counts));
  }
  return results;
}

TensorType row_type(UOp sequence) {
  const Sizes sizes = sequence.sizes();
  if (sizes.empty()) fail("{} has no rows", type_of(sequence));
  return TensorType::of_sizes(sequence.dtype(), {sizes.begin() + 1, sizes.end()});
}

}  // namespace tenet
