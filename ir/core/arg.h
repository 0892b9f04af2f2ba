#pragma once

#include <string>
#include <variant>
#include <vector>

#include "ir/core/array.h"
#include "ir/core/op.h"
#include "ir/core/size.h"

namespace tenet {

struct ParamArg {
  std::string name;
  DType dtype;
  Shape shape;
  Sizes sizes;  ///< empty unless one is symbolic, and then `shape` holds their bounds
  /// It keeps its value between runs, and the result of the same name is its next value. Never symbolic.
  bool is_state = false;
  bool operator==(const ParamArg&) const = default;
};

struct IotaArg {
  DType dtype;  ///< element i is i, cast to this type
  int64_t size;
  bool operator==(const IotaArg&) const = default;
};

struct VarArg {
  std::string name;
  DType dtype;
  std::optional<int64_t> min;  ///< inclusive bounds, for integer types
  std::optional<int64_t> max;
  bool operator==(const VarArg&) const = default;
};

enum class Space : uint8_t {
  Global,    ///< passes values between the kernels of a kernel graph
  Argument,  ///< what a call of this kernel or function passes in position `id`
  Local,     ///< private to one task of a kernel
  Register,  ///< private, and addressed by constants only: an accumulator
  Shared,    ///< in a Linear: common to the threads of one group
};

struct BufferArg {
  Space space;
  int64_t id;
  DType dtype;
  Shape shape;
  /// Empty unless one is symbolic. The buffer is laid out for their bounds, which `shape` holds, and an
  /// element beyond them has an arbitrary value.
  Sizes sizes;
  bool operator==(const BufferArg&) const = default;
};

/// How a loop runs. Whatever its role, it means the same as a plain loop.
enum class Role : uint8_t {
  Serial,
  Ordered,   ///< iterations may write the same place, so they must stay in order
  Parallel,  ///< iterations are tasks for the cores
  Unrolled,
  Vector,
  Lane,    ///< iterations are the threads of a warp
  Warp,    ///< iterations are the warps of a group
  Matrix,  ///< iterations are part of one step of a tensor core
};

inline constexpr int64_t kWarpLanes = 32;
constexpr bool is_thread(Role role) { return role == Role::Lane || role == Role::Warp; }

struct RangeArg {
  int64_t id;
  int64_t extent;
  Role role = Role::Serial;
  bool operator==(const RangeArg&) const = default;
};

struct PadArg {
  Ints before;
  Ints after;
  bool operator==(const PadArg&) const = default;
};

struct ShrinkArg {
  Ints start;
  Ints size;
  bool operator==(const ShrinkArg&) const = default;
};

struct ReduceArg {
  ReduceKind kind;  ///< any but Dot
  Ints axes;        ///< ascending; elements are taken in row-major order over them
  bool operator==(const ReduceArg&) const = default;
};

/// Devices are numbered from 0, and no list names one twice.
inline constexpr int64_t kMaxDevices = 256;

struct ShardArg {
  Ints devices;  ///< in the order of their parts, of which the earlier may be longer by one
  int64_t axis;  ///< its size is fixed
  bool operator==(const ShardArg&) const = default;
};

struct NamedArg {
  std::string name;
  std::vector<Ints> attributes;  ///< each list, and a list of one entry for each number
  bool operator==(const NamedArg&) const = default;
};

/// In place of the Ints, PadArg or ShrinkArg of a Reshape, Expand, Pad or Shrink, if an entry is symbolic.
using SizeLists = std::vector<Sizes>;

using Names = std::vector<std::string>;

/// What a node holds besides its sources. ir/core/op.h says which op takes which.
using Arg =
    std::variant<std::monostate, Scalar, DType, int64_t, Ints, Array, ParamArg, IotaArg, VarArg, BufferArg,
                 RangeArg, PadArg, ShrinkArg, ReduceArg, ReduceKind, Names, SizeLists, ShardArg, NamedArg>;

/// Equal arguments have equal hashes.
size_t hash_of(const Arg& arg);

constexpr size_t hash_combine(size_t seed, size_t value) {
  const size_t mixed = (seed ^ value) * 0x9e3779b97f4a7c15U;
  return mixed ^ (mixed >> 29);
}

}  // namespace tenet
