// Times steps of the digits example, on one batch. It saves the seconds that each took.

#include <chrono>

#include "examples/digits/training.h"

namespace digits {
namespace {

void time_steps(const NamedTensors& data, const std::string& output) {
  constexpr int kSteps = 500;
  Trainer trainer(initial_weights(random::key(0)), {});
  NamedTensors saved;
  add_named(saved, "initial.", trainer.weights());
  const Tensors batch = {data.at("train.images")[Slice{0, kBatch}],
                         data.at("train.labels")[Slice{0, kBatch}]};
  eval(batch);
  std::vector<double> seconds;
  while (seconds.size() < kSteps) {
    const auto start = std::chrono::steady_clock::now();
    trainer.step(batch[0], batch[1]);
    seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  saved["seconds"] = tensor(seconds);
  save(output, saved);
}

}  // namespace
}  // namespace digits

int main(int argc, char** argv) { return digits::run_main(argc, argv, digits::time_steps); }
