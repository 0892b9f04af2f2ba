#pragma once

// A small convolutional network for 8 by 8 images of digits, and the loop that trains it.

#include <tenet/tenet.h>

#include <array>
#include <cmath>
#include <iostream>

namespace digits {

using namespace tenet;

inline constexpr std::array kWeightNames = {"conv1.weight", "conv1.bias", "conv2.weight",
                                            "conv2.bias",   "fc.weight",  "fc.bias"};
inline constexpr size_t kWeights = kWeightNames.size();
inline constexpr int64_t kBatch = 64;
inline constexpr int kEpochs = 10;

inline Tensors initial_weights(const Tensor& key) {
  const Tensor keys = random::split(key, 3);
  const auto drawn = [&](int layer, const Shape& shape, double inputs) {
    return random::normal(keys[layer], shape) * std::sqrt(2 / inputs);
  };
  return {drawn(0, {16, 1, 3, 3}, 9), zeros({16}), drawn(1, {32, 16, 3, 3}, 144), zeros({32}),
          drawn(2, {10, 512}, 512),   zeros({10})};
}

inline Tensor logits_of(const Tensors& weights, const Tensor& images) {
  const auto layer = [](const Tensor& x, const Tensor& filters, const Tensor& bias) {
    return relu(conv(x, filters, {.padding = {1}}) + reshape(bias, {-1, 1, 1}));
  };
  const Tensor features = max_pool(layer(layer(images, weights[0], weights[1]), weights[2], weights[3]), {2});
  return matmul(reshape(features, {-1, 512}), transpose(weights[4])) + weights[5];
}

/// The mean cross-entropy, and then its gradient for each weight.
inline Tensors loss_and_gradients(const Tensors& weights, const Tensor& images, const Tensor& labels) {
  return value_and_grad([&](const Tensors& w) {
    return -mean(gather(log_softmax(logits_of(w, images)), expand_dims(labels, 1), 1));
  })(weights);
}

/// One step of gradient descent with momentum, which takes images and labels and gives the loss.
class Trainer {
 public:
  /// With `devices`, each takes a part of every batch.
  Trainer(const Tensors& weights, const Options& options, const Ints& devices = {})
      : step_(
            compile([this, devices](const Tensors& batch) { return traced_step(batch, devices); }, options)) {
    for (const Tensor& weight : weights) {
      weights_.emplace_back(weight);
      velocities_.emplace_back(zeros(weight.shape()));
    }
  }
  Trainer(const Trainer&) = delete;

  float step(const Tensor& images, const Tensor& labels) { return step_({images, labels})[0].item<float>(); }

  Tensors weights() const {
    Tensors values;
    for (const State& weight : weights_) values.push_back(weight.get());
    return values;
  }

 private:
  Tensors traced_step(const Tensors& batch, const Ints& devices) const {
    const auto spread = [&](const Tensor& x) { return devices.empty() ? x : shard(x, devices); };
    const Tensors results = loss_and_gradients(weights(), spread(batch[0]), spread(batch[1]));
    for (size_t i = 0; i < kWeights; ++i) {
      velocities_[i].set(0.9 * velocities_[i].get() + results[i + 1]);
      weights_[i].set(weights_[i].get() - 0.02 * velocities_[i].get());
    }
    return {results[0]};
  }

  std::vector<State> weights_;
  std::vector<State> velocities_;
  Compiled step_;
};

inline void show_progress(int epoch, float loss) {
  constexpr int kWidth = 30;
  const int done = kWidth * epoch / kEpochs;
  std::cerr << "\r[" << std::string(done, '#') << std::string(kWidth - done, ' ') << "] epoch " << epoch
            << '/' << kEpochs << ", loss " << std::fixed << loss << (epoch == kEpochs ? "\n" : "")
            << std::flush;
}

/// Goes through the training set in a new order each time.
inline void train(Trainer& trainer, const NamedTensors& data, const Tensor& key, bool shows_progress) {
  const Tensor& images = data.at("train.images");
  const Tensor keys = random::split(key, kEpochs);
  const int64_t steps = images.dim(0) / kBatch;
  const Size start = Size::variable("start", 0, images.dim(0) - kBatch);
  const Compiled batch_of = compile([&](const Tensors& order) {
    const Tensor chosen = order[0][Slice{start, start + kBatch}];
    return Tensors{images[chosen], data.at("train.labels")[chosen]};
  });
  for (int epoch = 1; epoch <= kEpochs; ++epoch) {
    const Tensor order = random::permutation(keys[epoch - 1], images.dim(0));
    float total = 0;
    for (int64_t step = 0; step < steps; ++step) {
      const Tensors batch = batch_of({order}, {{"start", step * kBatch}});
      total += trainer.step(batch[0], batch[1]);
    }
    if (shows_progress) show_progress(epoch, total / steps);
  }
}

inline double accuracy(const Tensors& weights, const NamedTensors& data) {
  return mean(argmax(logits_of(weights, data.at("test.images")), 1) == data.at("test.labels")).item<double>();
}

inline void add_named(NamedTensors& named, const std::string& prefix, std::span<const Tensor> weights) {
  for (size_t i = 0; i < kWeights; ++i) named[prefix + kWeightNames[i]] = weights[i];
}

/// Runs a program that takes two files, and reports what it throws.
inline int run_main(int argc, char** argv,
                    void (*program)(const NamedTensors& data, const std::string& output)) {
  try {
    if (argc != 3)
      throw InputError(std::string("usage: ") + argv[0] + " DATA.safetensors OUTPUT.safetensors");
    program(load(argv[1]), argv[2]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

}  // namespace digits
