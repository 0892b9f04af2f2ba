#pragma once

#include <memory>

#include "backends/devices/transport.h"

namespace tenet {

/// The processes of this MPI job, through a library that is loaded only now. Calls give the same Transport
/// for as long as it is held. Throws MissingError if there is no such library, or if this process has left
/// already.
std::shared_ptr<Transport> join_mpi(double timeout);

}  // namespace tenet
