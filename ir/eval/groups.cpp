#include "ir/eval/groups.h"

#include <array>

#include "ir/core/typing.h"
#include "ir/eval/arithmetic.h"

namespace tenet::eval {
namespace {

class GroupRun {
 public:
  GroupRun(const Machine& machine, UOp linear) : nodes_(linear.sources()) {
    int64_t warps = 1;
    for (const UOp node : nodes_) {
      if (node.op() == Op::Thread) (node.role() == Role::Lane ? lanes_ : warps) = node.extent();
    }
    for (int64_t thread = 0; thread < lanes_ * warps; ++thread) threads_.push_back(machine);
  }

  void run() {
    // Where each block, by its Range or If, opens and closes.
    std::vector<size_t> opens(nodes_.empty() ? 0 : nodes_[0].graph().size());
    std::vector<size_t> closes(opens.size());
    for (size_t at = 0; at < nodes_.size(); ++at) {
      opens[nodes_[at].id()] = at;
      if (nodes_[at].op() == Op::End || nodes_[at].op() == Op::EndIf)
        closes[nodes_[at].sources().back().id()] = at;
    }
    Machine& first = threads_[0];
    for (size_t at = 0; at < nodes_.size(); ++at) {
      const UOp node = nodes_[at];
      switch (node.op()) {
        case Op::Range:
          set_counter(node, 0);
          if (node.extent() == 0) at = closes[node.id()];
          break;
        case Op::End:
          set_counter(node[1], first.integer(node[1]) + 1);
          if (first.integer(node[1]) < node[1].extent()) at = opens[node[1].id()];
          break;
        case Op::If:
          if (first.integer(node[0]) == 0) at = closes[node.id()];
          break;
        case Op::EndIf: break;
        case Op::Mma:
        case Op::Fragment: combine_shares(node); break;
        default:
          for (int64_t thread = 0; thread < std::ssize(threads_); ++thread) execute(node, thread);
      }
    }
  }

 private:
  void set_counter(UOp range, int64_t value) {
    for (Machine& thread : threads_) thread.set_counter(range, value);
  }

  void execute(UOp node, int64_t thread) {
    Machine& machine = threads_[thread];
    if (node.op() == Op::Thread) {
      machine.set_counter(node, node.role() == Role::Lane ? thread % lanes_ : thread / lanes_);
    } else if (node.op() == Op::Shuffle) {
      machine.lanes(node) = threads_[thread ^ node.arg_as<int64_t>()].lanes(node[0]);
    } else if (thread > 0 && in_space(node, Space::Shared)) {
      machine.memory(node) = threads_[0].memory(node);
    } else {
      machine.execute(node);
    }
  }

  void combine_shares(UOp node) {
    for (size_t first = 0; first < threads_.size(); first += kWarpLanes) {
      const std::span warp = std::span(threads_).subspan(first, kWarpLanes);
      std::vector<Share> shares;
      for (Machine& thread : warp) shares.push_back(share_of(thread, node));
      for (int64_t own = 0; own < kWarpLanes; ++own) {
        warp[own].lanes(node) = node.op() == Op::Mma ? multiply_shares(shares, own, warp[own].lanes(node[2]))
                                                     : deal_rows(shares, own, node);
      }
    }
  }

  std::span<const UOp> nodes_;
  int64_t lanes_ = 1;
  std::vector<Machine> threads_;
};

}  // namespace

void run_group(const Machine& machine, UOp linear) { GroupRun(machine, linear).run(); }

Share share_of(Machine& machine, UOp node) {
  Share share;
  for (const UOp source : node.sources().first(share_size(node))) share.push_back(machine.lanes(source));
  return share;
}

Lanes multiply_shares(std::span<const Share> warp, int64_t own_lane, const Lanes& sums) {
  Lanes result;
  for (int64_t position = 0; position < 4; ++position) {
    const int64_t column = own_lane % 4 * 2 + position % 2;
    Scalar total = lane(sums, position);
    for (int64_t term = 0; term < 16; ++term) {
      const int64_t holder = term % 8 / 2;
      const Scalar a = warp[own_lane / 4 * 4 + holder][0][term / 8 * 4 + position / 2 * 2 + term % 2];
      const Scalar b = warp[column * 4 + holder][1][term / 8 * 2 + term % 2];
      total =
          apply(Op::Fma, DType::F32, std::array{converted(a, DType::F32), converted(b, DType::F32), total});
    }
    result.push_back(total);
  }
  return result;
}

Lanes deal_rows(std::span<const Share> warp, int64_t own_lane, UOp fragment) {
  Lanes result;
  for (int64_t position = 0; position < fragment.shape()[0]; ++position) {
    int64_t row = own_lane / 4;
    int64_t column = own_lane % 4 * 2 + position % 2;
    if (fragment.arg_as<Ints>()[1] != 0) std::swap(row, column);
    result.push_back(warp[position / 2 * 8 + row][0][column]);
  }
  return result;
}

}  // namespace tenet::eval
