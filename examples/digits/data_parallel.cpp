// The same training under mpiexec. Each rank takes a part of every batch, and an allreduce sums the
// gradients.

#include <numeric>

#include "training.h"

namespace digits {
namespace {

void train_together(const NamedTensors& data, const std::string& output) {
  const Cluster cluster = Cluster::join();
  Ints ranks(cluster.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  Trainer trainer(initial_weights(random::key(0)), {.cluster = cluster}, ranks);
  train(trainer, data, random::key(1), cluster.rank() == 0);
  if (cluster.rank() != 0) return;
  NamedTensors saved{{"accuracy", accuracy(trainer.weights(), data)}, {"ranks", cluster.size()}};
  add_named(saved, "final.", trainer.weights());
  save(output, saved);
}

}  // namespace
}  // namespace digits

int main(int argc, char** argv) { return digits::run_main(argc, argv, digits::train_together); }
