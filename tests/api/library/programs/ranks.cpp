// One rank of an MPI job, which ranks.py starts. The argument says what goes wrong on rank 1, if anything.

#include <tenet/tenet.h>

#include <csignal>
#include <iostream>
#include <numeric>
#include <thread>

namespace {

using namespace tenet;

/// Ranks may hold different values only in the parts of a sharded input that no other reads.
void compare_copies(const std::string& mishap, const Cluster& cluster, const Ints& ranks) {
  const int64_t size = cluster.size();
  const auto ones = [&](const char* unless) {
    return tensor(std::vector<int64_t>(size, mishap == unless && cluster.rank() == 1 ? 2 : 1));
  };
  const Tensor constant = ones("has_another_constant");
  const Function weighted = [&](const Tensors& x) {
    return Tensors{sum(shard(x[0], ranks) * sum(x[1]) * sum(constant))};
  };
  const Tensor own = tensor(std::vector<int64_t>(size, cluster.rank() + 1));
  const Tensors total = compile(weighted, {.cluster = cluster})({own, ones("has_another_input")});
  if (total[0].to_vector<int64_t>()[0] != size * (size + 1) / 2 * size * size)
    throw Error("the sum is wrong");
}

void take_part(const std::string& mishap) {
  const Cluster cluster = Cluster::join(mishap == "stalls" ? 2 : mishap == "lingers" ? 5 : 600);
  const auto befalls = [&](const char* name) { return mishap == name && cluster.rank() == 1; };
  Ints ranks(cluster.size() + (mishap == "overreaches" ? 1 : 0));
  std::iota(ranks.begin(), ranks.end(), 0);
  const Size columns = Size::variable("columns", 1, 9);
  const auto results_of = [](const Tensor& x) { return Tensors{x * 2, sum(x, 0), x - max(x, 0)}; };
  const Function sharded = [&](const Tensors& x) {
    return results_of(shard(x[0], ranks) + (befalls("differs") ? 1 : 0));
  };

  for (const Compiled& f : {compile(sharded, {.allreduce = Allreduce::Ring, .cluster = cluster}),
                            compile(sharded, {.cluster = cluster}, {{7, columns}})}) {
    for (const int64_t width : {5, 2}) {
      const Tensor x = reshape(arange(7 * width) % 11, {7, width});
      const Tensors actual = f({x});
      const Tensors expected = results_of(x);
      eval(expected, {.backend = "eval"});
      for (size_t i = 0; i < actual.size(); ++i) {
        if (actual[i].to_vector<int64_t>() != expected[i].to_vector<int64_t>())
          throw Error("a result is wrong");
      }
      if (befalls("returns")) return;
      if (befalls("throws")) throw Error("rank 1 gives up");
      if (befalls("exits")) std::exit(0);
      if (befalls("dies")) std::raise(SIGKILL);
      if (befalls("stalls")) std::raise(SIGSTOP);
    }
  }
  compare_copies(mishap, cluster, ranks);
  if (befalls("lingers")) std::this_thread::sleep_for(std::chrono::seconds(6));
  std::cout << "rank " + std::to_string(cluster.rank()) + " is right\n";
}

}  // namespace

int main(int argc, char** argv) {
  try {
    take_part(argc > 1 ? argv[1] : "");
    return 0;
  } catch (const std::exception& error) {
    std::cerr << std::string(error.what()) + "\n";
    return 1;
  }
}
