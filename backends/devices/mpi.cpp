#include "backends/devices/mpi.h"

#include <array>
#include <mutex>
#include <vector>

#include "support/error.h"
#include "support/shared_object.h"

namespace tenet {

std::shared_ptr<Transport> join_mpi(double timeout, MpiLaunch launch) {
  // MPI is the process's.
  static std::mutex mutex;
  static std::weak_ptr<Transport> joined;
  const std::scoped_lock lock(mutex);
  if (std::shared_ptr<Transport> transport = joined.lock()) return transport;
  // The transport names no MPI library, since distributions give MPICH's different names.
  const std::vector<std::string> names{TENET_MPI_LIBRARIES};
  if (names.empty()) fail<MissingError>("this build of Tenet has no MPI transport, as CMake found no MPI");
  const SharedObject mpi("an MPI library", names, SharedObject::Symbols::Global);
  const SharedObject library("Tenet's MPI transport", std::array{own_library("libtenet_mpi.so")});
  std::shared_ptr<Transport> transport(
      library.function<Transport*(double, MpiLaunch)>("tenet_join_mpi")(timeout, launch));
  joined = transport;
  return transport;
}

}  // namespace tenet
