// Greedy decoding with GPT-2. One compilation serves every position, and the KV cache is updated in place.
//
//   gpt2 model.safetensors COUNT TOKEN...
//
// It prints the COUNT tokens that follow these.

#include <tenet/tenet.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>

namespace {

using namespace tenet;

constexpr int64_t kHeadWidth = 64;

class Gpt2 {
 public:
  explicit Gpt2(NamedTensors weights)
      : weights_(std::move(weights)),
        context_(weights_.at("wpe.weight").dim(0)),
        heads_(weights_.at("wpe.weight").dim(1) / kHeadWidth),
        position_(Size::variable("position", 0, context_ - 1)) {
    while (weights_.contains(block(std::ssize(caches_)) + "ln_1.weight")) {
      const Tensor empty = zeros({heads_, context_, kHeadWidth});
      caches_.push_back({State(empty), State(empty)});
    }
  }

  /// The likeliest token after this one, which stands at the size "position".
  Tensor next(const Tensor& token) const {
    Tensor x = weights_.at("wte.weight")[token] + weights_.at("wpe.weight")[position_];
    for (int64_t layer = 0; layer < std::ssize(caches_); ++layer) {
      const std::string name = block(layer);
      x = x + linear(name + "attn.c_proj",
                     attended(caches_[layer], linear(name + "attn.c_attn", normalized(name + "ln_1", x))));
      x = x +
          linear(name + "mlp.c_proj", gelu(linear(name + "mlp.c_fc", normalized(name + "ln_2", x)), true));
    }
    return argmax(matmul(weights_.at("wte.weight"), normalized("ln_f", x)));
  }

 private:
  struct Cache {
    State keys;
    State values;
  };

  static std::string block(int64_t layer) { return "h." + std::to_string(layer) + "."; }

  Tensor linear(const std::string& name, const Tensor& x) const {
    return matmul(x, weights_.at(name + ".weight")) + weights_.at(name + ".bias");
  }

  Tensor normalized(const std::string& name, const Tensor& x) const {
    return layer_norm(x, weights_.at(name + ".weight"), weights_.at(name + ".bias"));
  }

  /// Adds a row to the cache, and gives all its rows so far.
  Tensor remembered(const State& cache, const Tensor& row) const {
    cache.set(cache.get().with({Slice{}, position_}, row));
    return cache.get()[{Slice{}, Slice{0, position_ + 1}}];
  }

  Tensor attended(const Cache& cache, const Tensor& projections) const {
    const Tensor parts = reshape(projections, {3, heads_, kHeadWidth});
    const Tensor scores =
        einsum("hd,htd->ht", {parts[0], remembered(cache.keys, parts[1])}) / std::sqrt(kHeadWidth);
    return reshape(einsum("ht,htd->hd", {softmax(scores), remembered(cache.values, parts[2])}), {-1});
  }

  NamedTensors weights_;
  int64_t context_;
  int64_t heads_;
  Size position_;
  std::vector<Cache> caches_;
};

void decode(const std::vector<std::string>& arguments) {
  if (arguments.size() < 4) throw InputError("usage: gpt2 model.safetensors COUNT TOKEN...");
  const Gpt2 model(load(arguments[1]));
  const Compiled step = compile([&](const Tensors& token) { return Tensors{model.next(token[0])}; });

  std::vector<int64_t> tokens;
  for (const std::string& token : std::span(arguments).subspan(3)) tokens.push_back(std::stoll(token));
  const int64_t total = std::ssize(tokens) + std::stoll(arguments[2]);
  std::chrono::steady_clock::time_point compiled;
  for (int64_t position = 0; position + 1 < total; ++position) {
    const auto next = step({tokens[position]}, {{"position", position}})[0].item<int64_t>();
    if (position == 0) compiled = std::chrono::steady_clock::now();
    if (position + 1 == std::ssize(tokens)) std::cout << tokens.emplace_back(next) << '\n';
  }
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - compiled;
  std::cerr << step.compilations() << " compilation, then " << taken.count() / std::max<int64_t>(total - 2, 1)
            << " ms a token\n";
}

}  // namespace

int main(int argc, char** argv) {
  try {
    decode({argv, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
