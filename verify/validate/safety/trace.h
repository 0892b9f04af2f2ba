#pragma once

// One symbolic run of a Stage::Linear program: any thread of any task, on any trip of each loop, in any lane.
// It uses no Facts. Floats, and what private buffers hold, are not followed.

#include "verify/validate/safety/symbols.h"

namespace tenet::safety {

/// The tasks that are numbered from `first` up to `end`. Each is named by the digits of its number, in the
/// radices that the program divides it by, so no question holds a product of sizes.
struct TaskRun {
  Term first;
  Term end;
  TermList digits;  ///< the most significant first
  Term exists;      ///< each digit is below its radix
};

struct Access {
  UOp instruction;  ///< a Load, Store or AsyncStore
  UOp buffer;
  size_t tasks;       ///< which TaskRun makes it
  TermList counters;  ///< of the loops around it that have several trips, outermost first
  Term lane;
  Term happens;  ///< the branches around it are taken, and its gate is open
  Term offset;   ///< in a packed buffer, that of the same element if the buffer were laid out for its bounds
  size_t position;     ///< in the program
  Term keeps_to_rows;  ///< in a packed buffer, no index runs on into the next row or buffer
  TermList digits;     ///< of `offset`, where its pitches have shown them

  bool stores() const { return instruction.op() != Op::Load; }
};

/// An instruction that takes or gives an index.
struct IndexUse {
  UOp instruction;
  TermList values;  ///< of those indices
  Term happens;
};

struct Trace {
  UOp linear;
  std::map<Role, Term> threads;    ///< the numbers of the lane and of the warp, where there are several
  Values counters;                 ///< of each loop
  std::vector<TaskRun> task_runs;  ///< the first holds all that are launched
  std::vector<Access> accesses;
  std::vector<IndexUse> index_uses;
};

struct TaskHint {
  UOp count;      ///< of those that are launched, in constants and size variables
  size_t digits;  ///< the most that a task's number is taken apart into; this affects only what can be proved
};

/// `packs_buffers` is the Target's. Throws GaveUp or IndexOverflow.
Trace trace_of(UOp linear, TaskHint tasks, bool packs_buffers, Symbols& symbols);

}  // namespace tenet::safety
