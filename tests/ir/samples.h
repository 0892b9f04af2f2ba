#pragma once

// One small program at each stage. Each computes y[i] = x[i] * sum(x) for i < 6.

#include <string>

#include "ir/program/tensor_program.h"

namespace tenet::testing {

inline UOp parsed(Graph& graph, const std::string& text) {
  return parse_tensor_program(graph, {"test.tenet", text}).sink;
}

/// `text` with its first `from` replaced. Throws if there is none.
inline std::string edited(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

inline const std::string kTensorSample = R"(tenet 1

input x: f32[6]

output y = x * sum(x, [0])
)";

inline const std::string kKernelSample = R"(tenet 1
stage kernel

arg0 = buffer(argument, 0, f32[6])
r0 = range(0, 6, parallel)
local0 = buffer(local, 0, f32[6])
r1 = range(1, 6)
arg1 = buffer(argument, 1, f32[6])
e0 = store(local0[r1], load(arg1[r1]))
e1 = end(e0, r1)
t0 = stage(local0, e1)
r2 = range(2, 6)
t1 = fold(sum, f32(0.0), load(arg1[r2]), r2)
e2 = store(arg0[r0], load(t0[r0]) * t1)
e3 = end(e2, r0)
sink(e3)
)";

inline const std::string kKernelGraphSample = R"(tenet 1
stage kernel_graph

input x: f32[6]

arg0 = buffer(argument, 0, f32[])
arg1 = buffer(argument, 1, f32[6])
r0 = range(0, 6)
t0 = fold(sum, f32(0.0), load(arg1[r0]), r0)
e0 = store(arg0[], t0)
kernel0 = sink(e0)

arg0 = buffer(argument, 0, f32[6])
r0 = range(0, 6)
arg1 = buffer(argument, 1, f32[6])
arg2 = buffer(argument, 2, f32[])
e0 = store(arg0[r0], load(arg1[r0]) * load(arg2[]))
e1 = end(e0, r0)
kernel1 = sink(e1)

buf1 = buffer(global, 1, f32[6])
buf0 = buffer(global, 0, f32[])
t0 = after(buf0, call(kernel0, buf0, x))
output y = after(buf1, call(kernel1, buf1, x, t0))
)";

inline const std::string kLinearSample = R"(tenet 1
stage linear

linear:
  arg0 = buffer(argument, 0, f32[6])
  arg1 = buffer(argument, 1, f32[6])
  core_id = var("core_id", index, 0, 1)
  reg0 = buffer(register, 0, f32[1])
  t0 = address(reg0, 0)
  e0 = store(t0, 0.0)
  r0 = range(0, 3)
    e1 = store(t0, load(t0) + sum(load(address(arg1, r0 * 2, 2)), [0]))
  e2 = end(group(e1), r0)
  t1 = core_id * 4
  t2 = t1 + iota(index, 4) < 6
  t3 = load(address(arg1, t1, 4), t2)
  t4 = after(reg0, e2)
  t5 = t3 * load(address(t4, 0))
  e3 = when(0 <= core_id)
    e4 = store(address(arg0, t1, 4), t5, t2)
  e5 = endwhen(e3)
)";

}  // namespace tenet::testing
