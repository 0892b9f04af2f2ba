#pragma once

// A whole tensor program: its results, and the rest of what a caller can observe of it.

#include <functional>

#include "ir/core/typing.h"
#include "ir/program/checks.h"
#include "ir/program/origins.h"
#include "ir/text/text.h"

namespace tenet {

struct TensorProgram {
  UOp sink;
  /// The dims, inputs and states in the order of their declaration, even those that nothing uses.
  std::vector<DeclaredInput> inputs;
  /// A run fails at the first of these that does not hold.
  std::vector<DataCheck> checks;
  /// Of an imported model. A change to the Sink loses those of the tensors that it rebuilds, unless it is
  /// also given to `follow_origins`.
  Origins origins;
};

/// Reads a program of any stage; only the tensor stage has checks. Throws InputError with the place of every
/// error in the file.
TensorProgram parse_tensor_program(Graph& graph, SourceFile file);

/// Text that `parse_tensor_program` reads back to a program with the same meaning and declarations.
/// `longest_data` is as in PrintOptions.
std::string print_program(const TensorProgram& program, int64_t longest_data = kMaxElements);

/// `program.inputs`, and then whatever else it uses.
std::vector<DeclaredInput> all_inputs(const TensorProgram& program);

/// The program whose results and findings are those of `whole`, which has the form that `with_findings` gives
/// `program`. Results that follow the findings become its last ones.
TensorProgram with_results_of(TensorProgram program, UOp whole);

/// The program after a change to its Sink that keeps the results' meaning. The checks are changed with them.
TensorProgram transformed(const TensorProgram& program, const std::function<UOp(UOp sink)>& change);

/// The same program in another graph.
TensorProgram copy_into(Graph& graph, const TensorProgram& program);

/// The program with these values for its dims, which it then no longer has. Nor does it keep a default that
/// no longer fits its input. Throws InputError for a value outside its bounds.
TensorProgram specialize(TensorProgram program, const SizeValues& values);

/// Whether an input of type `wanted` could be given a value of this type, at some values of its sizes.
bool could_fit(const TensorType& wanted, const TensorType& given);

}  // namespace tenet
