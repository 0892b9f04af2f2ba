#include "backends/devices/mpi.h"

#include <array>
#include <mutex>

#include "backends/shared_object.h"

namespace tenet {

std::shared_ptr<Transport> join_mpi(double timeout) {
  // MPI is the process's.
  static std::mutex mutex;
  static std::weak_ptr<Transport> joined;
  const std::scoped_lock lock(mutex);
  if (std::shared_ptr<Transport> transport = joined.lock()) return transport;
  const SharedObject library("Tenet's MPI transport, which is built only where CMake finds MPI",
                             std::array{own_library("libtenet_mpi.so")});
  std::shared_ptr<Transport> transport(library.function<Transport*(double)>("tenet_join_mpi")(timeout));
  joined = transport;
  return transport;
}

}  // namespace tenet
