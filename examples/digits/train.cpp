// Trains the network in one process. It saves the weights, and their gradients on one batch, before and
// after.

#include "training.h"

namespace digits {
namespace {

void add_gradients(NamedTensors& saved, const std::string& when, const Tensors& weights,
                   const NamedTensors& data) {
  const Slice batch{0, kBatch};
  const Tensors results =
      loss_and_gradients(weights, data.at("test.images")[batch], data.at("test.labels")[batch]);
  add_named(saved, when + ".", weights);
  add_named(saved, when + ".gradient.", std::span(results).subspan(1));
}

void train_alone(const NamedTensors& data, const std::string& output) {
  NamedTensors saved;
  Trainer trainer(initial_weights(random::key(0)), {});
  add_gradients(saved, "initial", trainer.weights(), data);
  train(trainer, data, random::key(1), true);
  add_gradients(saved, "final", trainer.weights(), data);
  saved["accuracy"] = accuracy(trainer.weights(), data);
  save(output, saved);
}

}  // namespace
}  // namespace digits

int main(int argc, char** argv) { return digits::run_main(argc, argv, digits::train_alone); }
