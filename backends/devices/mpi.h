#pragma once

#include <memory>

#include "backends/devices/transport.h"

namespace tenet {

/// What the launcher that started this process says of its job.
struct MpiLaunch {
  bool by_open_mpi = false;
  int size = 0;  ///< 0 if it does not say
};

/// The processes of this MPI job, through a library that is loaded only now. Calls give the same Transport
/// for as long as it is held. Throws MissingError if there is no such library, if it does not fit the
/// launcher, or if this process has left already.
std::shared_ptr<Transport> join_mpi(double timeout, MpiLaunch launch);

}  // namespace tenet
