#pragma once

// The ten passes of the schedule, and their parts.

#include "passes/schedule/nest_edits.h"
#include "passes/schedule/schedule.h"

namespace tenet {

/// 1. Turns sharded tensors into the parts of each device, and the copies between them. The engine gives each
/// device's share to the later passes by itself. Given the whole, they take all the devices for one.
void place_on_devices(Schedule& schedule, PassContext& context);

/// 2. Turns a put into a view of a tensor into a view of a put, which can then be done in place.
void fold_moved_puts(Schedule& schedule, PassContext& context);

/// 3. Inlines functions, drops annotations, folds uniform constants and empty tensors, applies the tables for
/// tensors, and splits long reductions that have too few results to share between the cores.
void early_rewrites(Schedule& schedule, PassContext& context);

/// 4. Chooses the tensors that get a buffer. Every other is computed where it is used.
void analyze_ranges(Schedule& schedule, PassContext& context);

/// 5. Gives each buffered tensor its loops, and turns movement into index arithmetic.
void apply_ranges(Schedule& schedule, PassContext& context);

/// 6. Runs the five steps below.
void clean_up(Schedule& schedule, PassContext& context);

/// 7. Moves parts of a nest that uses more buffers than the target takes into buffers of their own.
void limit_buffers(Schedule& schedule, PassContext& context);

/// 8. Decides which buffers overwrite others in place, orders the nests to allow it, and adds the
/// temporaries and copies that states need where it is not safe.
void assign_storage(Schedule& schedule, PassContext& context);

/// 9. Makes a call of each nest, with its loops and buffers renumbered so that equal kernels are one node.
void split_into_calls(Schedule& schedule, PassContext& context);

/// 10. Makes each call that overwrites a buffer wait for the calls that read what it held.
void order_writes(Schedule& schedule, PassContext& context);

/// Removes the axes of a buffer along which its values do not vary.
Relocations drop_dead_axes(Nests& program, FreshIds& ids, PassContext& context);

/// Removes the buffers that cost more to store and load than to compute at each use, and those with no use.
Relocations remove_cheap_buffers(Nests& program, FreshIds& ids, PassContext& context);

/// On a GPU, removes the buffer of a large and shallow contraction, such as attention's scores, if all that
/// is made of it ends in a few reductions along its rows. Each of those then computes it again, a tile at a
/// time.
Relocations recompute_products(Nests& program, FreshIds& ids, PassContext& context);

/// Orders the axes of each intermediate buffer so that its producer stores whole vectors.
Relocations choose_layouts(Nests& program, FreshIds& ids, PassContext& context);

/// Moves a producer into its only consumer where that uses it one row at a time, as in softmax.
Relocations fuse_rows(Nests& program, FreshIds& ids, PassContext& context);

using NestStep = Relocations (*)(Nests& program, FreshIds& ids, PassContext& context);

/// Runs a step on the schedule's nests, shows it to the observers, and simplifies what it made.
void change_nests(std::string_view name, NestStep step, Schedule& schedule, PassContext& context);

/// Passes each tensor of the schedule through `replace`, sources first. Observers are shown each change.
void replace_tensors(std::string_view name, const std::function<UOp(UOp)>& replace, Schedule& schedule,
                     PassContext& context);

/// Updates `schedule.followed` once these nodes have taken the place of others, and drops the rest.
void follow(Schedule& schedule, const NodeMap& successors);

/// The kernel graph of the nests, before `order_writes`. `state_of` gets each buffer's final state.
UOp make_calls(Graph& graph, const Nests& program, NodeMap& state_of);

/// Whether result `position` of a tensor program is a state that keeps its value, and so needs no kernel.
bool is_unchanged_state(UOp sink, size_t position);

}  // namespace tenet
