// No process waits for ever. The launcher ends the job if one dies; one that leaves says so to all the
// others; and one that waits too long for a message aborts the job.

#include "backends/devices/transport.h"

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "backends/devices/mpi.h"
#include "support/error.h"

namespace tenet {
namespace {

#ifdef OPEN_MPI
constexpr bool kIsOpenMpi = true;
#else
constexpr bool kIsOpenMpi = false;
#endif

constexpr int kFarewell = 0;
/// The least that MPI promises.
constexpr uint64_t kGreatestTag = 32767;
/// A count is an int.
constexpr size_t kLongestPiece = size_t{1} << 30;

void for_each_piece(std::span<std::byte> bytes, const auto& visit) {
  size_t done = 0;
  do {
    const size_t length = std::min(bytes.size() - done, kLongestPiece);
    visit(bytes.data() + done, static_cast<int>(length));
    done += length;
  } while (done < bytes.size());
}

class MpiTransport final : public Transport {
 public:
  MpiTransport(double timeout, MpiLaunch launch) : timeout_(timeout) {
    if (launch.by_open_mpi && !kIsOpenMpi) {
      fail<MissingError>(
          "this job was started by Open MPI's launcher, but this build of Tenet speaks MPICH's interface. "
          "Start it with MPICH's mpiexec, or build Tenet where CMake finds Open MPI");
    }
    int is_started = 0;
    int has_ended = 0;
    MPI_Initialized(&is_started);
    MPI_Finalized(&has_ended);
    if (has_ended != 0) fail<MissingError>("this process has left its cluster, and MPI cannot start twice");
    ends_mpi_ = is_started == 0;
    if (ends_mpi_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &thread_level_);
    MPI_Query_thread(&thread_level_);
    check_thread();
    // Under another MPI's launcher, each process may take itself for a whole job.
    if (const int size = place_in(MPI_COMM_WORLD).size; launch.size != 0 && launch.size != size) {
      fail<MissingError>(
          "the launcher started {} processes, but MPI sees {}: use the mpiexec of the MPI that Tenet loads",
          launch.size, size);
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &all_);
    MPI_Comm_set_errhandler(all_, MPI_ERRORS_ARE_FATAL);
    job_ = place_in(all_);
    MPI_Comm host = MPI_COMM_NULL;
    MPI_Comm_split_type(all_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    host_ = place_in(host);
    MPI_Comm_free(&host);
    joined = this;
    std::atexit(end_at_exit);
  }

  ~MpiTransport() override { end(); }

  /// `exit` destroys nothing on the stack, and a launcher may take a status of 0 for success.
  static void end_at_exit() {
    if (joined != nullptr) joined->end();
  }

  void end() {
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    if (std::exchange(joined, nullptr) == nullptr || has_ended != 0) return;
    // Unless something has gone wrong, the others may take as long as they like over work of their own.
    if (std::uncaught_exceptions() == 0) timeout_ = HUGE_VAL;
    leave();
    MPI_Comm_free(&all_);
    if (ends_mpi_) MPI_Finalize();
  }

  int rank() const override { return job_.rank; }
  int size() const override { return job_.size; }
  Place on_host() const override { return host_; }

  void exchange(uint64_t occasion, std::span<const Message> sends,
                std::span<const Message> receives) override {
    check_thread();
    const std::scoped_lock lock(mutex_);
    if (has_left_) fail<MissingError>("rank {} has left its cluster, after an earlier error", rank());
    const int tag = static_cast<int>(1 + occasion % kGreatestTag);
    for (const Message& message : sends) {
      for_each_piece(message.bytes,
                     [&](std::byte* data, int length) { send(message.peer, tag, data, length); });
    }
    try {
      for (const Message& message : receives) {
        for_each_piece(message.bytes,
                       [&](std::byte* data, int length) { receive(message.peer, tag, data, length); });
      }
    } catch (const std::exception&) {
      leave();  // while the caller still holds what is being sent
      throw;
    }
    finish_sends();
  }

 private:
  static Place place_in(MPI_Comm group) {
    Place place{};
    MPI_Comm_rank(group, &place.rank);
    MPI_Comm_size(group, &place.size);
    return place;
  }

  void check_thread() const {
    if (thread_level_ >= MPI_THREAD_SERIALIZED) return;
    int is_main = 0;
    MPI_Is_thread_main(&is_main);
    if (is_main == 0)
      fail<MissingError>(
          "MPI was started below MPI_THREAD_SERIALIZED, so only the thread that started it may use the "
          "cluster");
  }

  /// Polls hard at first, since most waits are brief.
  void wait_until(const std::string& awaited, const auto& is_done) const {
    const auto start = std::chrono::steady_clock::now();
    while (!is_done()) {
      const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
      if (waited.count() > timeout_) {
        fmt::print(stderr, "error: rank {} has waited {} s for {}, and ends the job\n", rank(), timeout_,
                   awaited);
        MPI_Abort(all_, 1);
      }
      if (waited > std::chrono::milliseconds(10)) {
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      } else {
        std::this_thread::yield();
      }
    }
  }

  void send(int peer, int tag, const std::byte* data, int length) {
    MPI_Isend(data, length, MPI_BYTE, peer, tag, all_, &sends_.emplace_back());
  }

  void finish_sends() {
    wait_until("another to take a message", [&] {
      int are_done = 0;
      MPI_Testall(static_cast<int>(sends_.size()), sends_.data(), &are_done, MPI_STATUSES_IGNORE);
      return are_done != 0;
    });
    sends_.clear();
  }

  /// Waits for the next message from the peer, and gives its envelope and length. It is left to be taken.
  std::pair<MPI_Status, int> next_from(int peer, const std::string& awaited) const {
    MPI_Status status;
    wait_until(awaited, [&] {
      int has_come = 0;
      MPI_Iprobe(peer, MPI_ANY_TAG, all_, &has_come, &status);
      return has_come != 0;
    });
    int length = 0;
    MPI_Get_count(&status, MPI_BYTE, &length);
    return {status, length};
  }

  void take(int peer, int tag, std::byte* data, int length) const {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(data, length, MPI_BYTE, peer, tag, all_, &request);
    wait_until(fmt::format("rank {}", peer), [&] {
      int is_done = 0;
      MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
      return is_done != 0;
    });
  }

  void receive(int peer, int tag, std::byte* data, int length) const {
    const auto [status, sent] = next_from(peer, fmt::format("rank {}", peer));
    if (status.MPI_TAG == kFarewell)
      fail<MissingError>("rank {} has left the cluster, and rank {} needs it", peer, rank());
    if (status.MPI_TAG != tag || sent != length)
      fail("ranks {} and {} are not running the same program at the same sizes", peer, rank());
    take(peer, tag, data, length);
  }

  /// Takes and drops whatever the others still send, until each has left too.
  void leave() {
    if (std::exchange(has_left_, true)) return;
    std::vector<int> staying;
    for (int peer = 0; peer < size(); ++peer) {
      if (peer != rank()) send(staying.emplace_back(peer), kFarewell, nullptr, 0);
    }
    while (!staying.empty()) {
      const auto [status, length] = next_from(MPI_ANY_SOURCE, fmt::format("rank {} to leave", staying[0]));
      take(status.MPI_SOURCE, status.MPI_TAG, std::vector<std::byte>(length).data(), length);
      if (status.MPI_TAG == kFarewell) std::erase(staying, status.MPI_SOURCE);
    }
    finish_sends();
  }

  static inline MpiTransport* joined = nullptr;

  double timeout_;
  bool ends_mpi_ = false;
  int thread_level_ = MPI_THREAD_SINGLE;
  MPI_Comm all_ = MPI_COMM_NULL;
  Place job_{};
  Place host_{};

  std::mutex mutex_;  ///< guards the two below, and MPI
  std::vector<MPI_Request> sends_;
  bool has_left_ = false;
};

}  // namespace
}  // namespace tenet

extern "C" tenet::Transport* tenet_join_mpi(double timeout, tenet::MpiLaunch launch) {
  return new tenet::MpiTransport(timeout, launch);
}
