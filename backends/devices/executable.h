#pragma once

#include "backends/driver/engine.h"
#include "passes/devices/steps.h"

namespace tenet {

/// What a step on this device is compiled with. The devices of one machine share its cores.
CompileOptions options_for_device(const CompileOptions& options, const devices::Plan& plan, int64_t device);

/// Compiles the steps of `sink`'s plan that this process runs. With a Transport, the plan has each result for
/// every rank. Inputs, states and whatever passes between steps are held on the host.
std::unique_ptr<Executable> load_on_devices(UOp sink, const devices::Plan& plan,
                                            const CompileOptions& options);

}  // namespace tenet
