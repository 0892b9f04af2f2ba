#pragma once

// What every other header needs: errors, types, sizes and options.

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <tenet/rules.h>

namespace tenet::api {

/// All that the library throws. One that is of none of the classes below is a fault in Tenet.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller is at fault. The message says how.
class InputError : public Error {
 public:
  using Error::Error;
};

/// Rules were to be used that are not proved. The message has their verdicts.
class UnprovedError : public InputError {
 public:
  UnprovedError(const std::string& message, Verdict worst) : InputError(message), worst_(worst) {}
  Verdict worst() const { return worst_; }

 private:
  Verdict worst_;
};

/// The machine lacks something, or another process of a Cluster has gone.
class MissingError : public Error {
 public:
  using Error::Error;
};

/// The call's stop was requested.
class Interrupted : public Error {
 public:
  using Error::Error;
};

enum class DType : uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64 };

/// As in "f32".
std::string to_string(DType type);

/// What may stand for a size, an axis or a position.
template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;

template <Integer T>
constexpr int64_t saturated(T value) {
  return value > 0 && static_cast<int64_t>(value) < 0 ? INT64_MAX : static_cast<int64_t>(value);
}

/// The size of an axis: a number, or a polynomial in variables whose values come when a compiled function is
/// called. `==` throws InputError if its answer may depend on those values.
class Size {
 public:
  Size() = default;
  template <Integer T>
  Size(T value) : fixed_(saturated(value)) {}  // NOLINT(google-explicit-constructor): a number is a size
  /// The bounds are inclusive. Memory is reserved for the greatest.
  static Size variable(std::string name, int64_t least, int64_t greatest);

  bool is_fixed() const { return symbolic_ == nullptr; }
  /// Throws InputError unless it is fixed.
  int64_t value() const;

 private:
  friend Access;
  int64_t fixed_ = 0;
  std::shared_ptr<const void> symbolic_;
};

Size operator+(const Size& a, const Size& b);
Size operator-(const Size& a, const Size& b);
Size operator*(const Size& a, const Size& b);
bool operator==(const Size& a, const Size& b);

using Shape = std::vector<Size>;
/// The value of each variable, by name.
using SizeValues = std::map<std::string, int64_t>;

/// As in "[batch, 3]".
std::string to_string(const Shape& shape);

/// How far float results may move from the evaluator's: not at all, within reductions, or anywhere.
enum class Math : uint8_t { Exact, Default, Fast };

/// How devices merge partial results. A ring sends less, in more rounds.
enum class Allreduce : uint8_t { Automatic, Direct, Ring };

/// The processes that `mpiexec` started. With one in Options, device d is the process of rank d. Every
/// process must then run the same sharded programs in the same order, and each gets all of their results.
class Cluster {
 public:
  /// Starts MPI, unless it has been started. A process that waits for a tensor for longer than `timeout`
  /// seconds ends the job. When the last copy is destroyed this process leaves, and waits until all have; any
  /// that still needs it throws. Throws MissingError if Tenet was built without MPI.
  static Cluster join(double timeout = 1800);

  int rank() const;
  int size() const;

 private:
  friend Access;
  Cluster() = default;
  std::shared_ptr<void> held_;
};

/// How to compile and run.
struct Options {
  /// "llvm", "c", "cuda", "ptx", "eval" for the reference evaluator, or one that has been registered.
  std::string backend = "llvm";
  Math math = Math::Default;
  int threads = 0;        ///< 0 is one for each core
  int gpu = 0;            ///< which one, or for several devices the first
  bool simulate = false;  ///< runs "cuda" and "ptx" on the PTX simulator
  /// Where compiled code is kept between processes. If it is empty, none is.
  std::string cache_directory = {};
  Allreduce allreduce = Allreduce::Automatic;
  std::optional<Cluster> cluster = {};
  std::string cpu = "host";  ///< what to compile for: or "sse2", "avx2", "avx512" or "neon"
  std::string arch = {};     ///< a GPU to compile for in place of the one that is there, as in "sm_90"
  /// Tried before the shipped rules. They are proved at their first use, which may throw UnprovedError.
  std::optional<Rules> rules = {};
  std::vector<std::string> disabled_rules = {};    ///< globs, as for Rules::select
  std::vector<std::string> disabled_fusions = {};  ///< classes of fusion, by name
  /// Loop actions, of which each kernel takes those that are legal for it, and no others.
  std::optional<std::string> actions = {};
  int beam = 0;  ///< above 0, loop actions are searched for by timing, in a beam this wide
};

/// Throws now what any compilation with these options would: for a back end that is not available, a name
/// that is misspelt, or rules that are not proved.
void check_options(const Options& options);

/// The built-in back ends that this machine can run, on its own GPU or on the simulator. "eval" is the first.
std::vector<std::string> available_backends(bool simulate = false);

/// While one lives, compiling and running on its thread call `check` between their steps. What it throws ends
/// the call, and changes no State. A run is one step if it sets a State or is on a GPU.
class Watch {
 public:
  explicit Watch(std::function<void()> check);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

 private:
  std::function<void()> outer_;
};

}  // namespace tenet::api

// Programs say `tenet::Tensor`. The library itself has other uses for some of these names.
#ifndef TENET_BUILDING_LIBRARY
namespace tenet {
using namespace api;
}
#endif
