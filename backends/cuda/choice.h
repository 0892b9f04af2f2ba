#pragma once

#include <string>

namespace tenet {

/// Which GPU the back ends that use one compile for, and run on.
struct GpuChoice {
  int device = 0;
  /// Takes the simulator for the driver.
  bool simulate = false;
  /// As in "sm_90": a typical GPU of that architecture, in place of the device. Compiling then needs no
  /// driver.
  std::string arch;
  /// A process that has started the driver cannot fork others that use it. This leaves it unstarted until a
  /// program is to run, by having a child describe the device.
  bool asks_in_child = false;
  /// Results then reach the host only if it reads them, as states do.
  bool keeps_results = false;
};

}  // namespace tenet
