// The speed of the rewriter under the rules that run on kernels. bench/rewriter_vs_tinygrad.py gives the
// `simplify` expressions to tinygrad too.

#include <benchmark/benchmark.h>

#include <charconv>
#include <fstream>
#include <list>

#include "bench/index_expressions.h"
#include "ir/core/build.h"
#include "ir/core/traverse.h"
#include "rules/engine/rewriter.h"
#include "rules/engine/shipped.h"

namespace tenet::bench {
namespace {

struct Options {
  uint64_t seed = 0;
  int count = 50;           ///< of expressions in each workload
  std::string export_path;  ///< if set, the expressions and their results go there, and nothing is timed
};

bool read_option(std::string_view argument, Options& options) {
  const std::string_view name = argument.substr(0, argument.find('=') + 1);
  const std::string_view value = argument.substr(name.size());
  const auto read = [&](auto& number) {
    const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
    return error == std::errc() && end == value.end();
  };
  if (name == "--seed=") return read(options.seed);
  if (name == "--count=") return read(options.count) && options.count > 0;
  options.export_path = value;
  return name == "--export=" && !value.empty();
}

/// A workload's expressions, each in a graph of its own so that nothing is shared between them.
struct Batch {
  Batch(const Workload& workload, const Options& options) {
    // Mixed first, or nearby seeds would give the same expressions in another order.
    const uint64_t seed = hash_combine(options.seed, 0) + 1;
    for (int number = 0; number < options.count; ++number) {
      roots.push_back(index_expression(graphs.emplace_back(), workload, hash_combine(seed, number)));
    }
  }

  std::list<Graph> graphs;
  UOps roots;
};

/// Making the input is not timed. Making the Rewriter and freeing each graph once it is done are.
void simplify(benchmark::State& state, const RuleSet& rules, const Workload& workload,
              const Options& options) {
  int64_t nodes = 0;
  while (state.KeepRunning()) {
    state.PauseTiming();
    Batch batch(workload, options);
    for (const Graph& graph : batch.graphs) nodes += static_cast<int64_t>(graph.size());
    state.ResumeTiming();
    for (const UOp root : batch.roots) {
      benchmark::DoNotOptimize(Rewriter(rules).rewrite(root));
      batch.graphs.pop_front();
    }
  }
  state.SetItemsProcessed(nodes);
}

/// A list of nodes, sources first and the root last. Each is its op, then its value, its name and bounds, or
/// the positions of its sources.
std::string as_json(UOp root) {
  std::unordered_map<UOp, size_t> positions;
  std::string text;
  for (const UOp node : toposort(root)) {
    text += fmt::format(R"({}["{}")", positions.empty() ? "[" : ",", node.op());
    if (node.is_const()) text += fmt::format(",{}", node.value());
    if (const auto* var = std::get_if<VarArg>(&node.arg()))
      text += fmt::format(R"(,"{}",{},{})", var->name, var->min.value(), var->max.value());
    for (const UOp source : node.sources()) text += fmt::format(",{}", positions.at(source));
    text += "]";
    positions.emplace(node, positions.size());
  }
  return text + "]";
}

/// One line of JSON for each expression: its workload, itself and its result.
bool export_expressions(const RuleSet& rules, const Options& options) {
  std::ofstream file(options.export_path);
  for (const Workload& workload : kWorkloads) {
    const Batch batch(workload, options);
    for (const UOp root : batch.roots) {
      file << fmt::format("[\"{}\",{},{}]\n", workload.name, as_json(root),
                          as_json(Rewriter(rules).rewrite(root)));
    }
  }
  return file.flush().good();
}

UOp variable(Graph& graph, size_t number) {
  return graph.make(Op::Var, {}, VarArg{fmt::format("v{}", number), DType::Index, 0, 999});
}

/// Unrelated expressions side by side.
UOp wide_graph(Graph& graph, size_t nodes) {
  UOps results;
  while (graph.size() < nodes) {
    const UOp flat = variable(graph, results.size()) * 64 + graph.make(Op::Range, {}, RangeArg{0, 64});
    results.push_back(floor_div(flat, 16) * 32 + floor_mod(flat, 16));
  }
  return graph.make(Op::Sink, results, Names(results.size(), "y"));
}

/// Each division takes the last one's result.
UOp deep_chain(Graph& graph, size_t nodes) {
  const UOp step = graph.make(Op::Range, {}, RangeArg{0, 64});
  UOp value = variable(graph, 0);
  while (graph.size() < nodes) value = floor_mod(floor_div(value * 7 + step + 3, 2), 1009);
  return value;
}

/// A sum of distinct terms, with a constant that has to be carried to its end.
UOp long_sum(Graph& graph, size_t nodes) {
  UOp sum = graph.index(1);
  for (size_t term = 0; graph.size() < nodes; ++term) sum = sum + variable(graph, term) * 3;
  return sum;
}

/// Each term has all of the earlier ones subtracted from it, so each step turns every sign.
UOp alternating_sum(Graph& graph, size_t nodes) {
  UOp sum = graph.index(1);
  for (size_t term = 0; graph.size() < nodes; ++term) sum = variable(graph, term) - sum;
  return sum;
}

/// Every prefix of a long sum is divided and compared, so each asks for a linear form.
UOp divided_sums(Graph& graph, size_t nodes) {
  UOps results;
  UOp sum = variable(graph, 0);
  while (graph.size() < nodes) {
    const UOp term = variable(graph, results.size() + 1);
    sum = sum + term * 3;
    results.push_back(binary(Op::Lt, floor_mod(sum, 6), term));
  }
  return graph.make(Op::Sink, results, Names(results.size(), "y"));
}

/// Each term is a new loop counter, so every prefix has other free ranges.
UOp sum_of_ranges(Graph& graph, size_t nodes) {
  UOp sum = variable(graph, 0);
  for (int64_t id = 0; graph.size() < nodes; ++id) sum = sum + graph.make(Op::Range, {}, RangeArg{id, 4});
  return sum;
}

/// Making the graph is timed too, as the cost of a node is part of the claim.
void scale(benchmark::State& state, const RuleSet& rules, UOp (*make)(Graph&, size_t)) {
  while (state.KeepRunning()) {
    Graph graph;
    benchmark::DoNotOptimize(Rewriter(rules).rewrite(make(graph, state.range(0))));
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
  state.SetComplexityN(state.range(0));
}

void register_benchmarks(const RuleSet& rules, const Options& options) {
  for (const Workload& workload : kWorkloads) {
    benchmark::RegisterBenchmark(fmt::format("simplify/{}", workload.name), simplify, std::cref(rules),
                                 workload, options)
        ->Unit(benchmark::kMicrosecond);
  }
  for (const auto& [name, make] : {std::pair{"wide_graph", &wide_graph},
                                   {"deep_chain", &deep_chain},
                                   {"long_sum", &long_sum},
                                   {"alternating_sum", &alternating_sum},
                                   {"divided_sums", &divided_sums},
                                   {"sum_of_ranges", &sum_of_ranges}}) {
    benchmark::RegisterBenchmark(fmt::format("scale/{}", name), scale, std::cref(rules), make)
        ->RangeMultiplier(10)
        ->Range(1'000, 1'000'000)
        ->Complexity(benchmark::oN)
        ->Unit(benchmark::kMillisecond);
  }
}

}  // namespace
}  // namespace tenet::bench

// NOLINTNEXTLINE(bugprone-exception-escape): a benchmark that throws has nothing to report
int main(int argc, char** argv) {
  using namespace tenet;
  benchmark::Initialize(&argc, argv);
  bench::Options options;
  for (const std::string_view argument : std::span(argv, argc).subspan(1)) {
    if (bench::read_option(argument, options)) continue;
    fmt::print(stderr,
               "error: `{}` is not --seed=N, --count=N, --export=FILE or one of Google Benchmark's options\n",
               argument);
    return 2;
  }

  const RuleSet rules(shipped_rules_of(Phase::Kernels), {});
  if (!options.export_path.empty()) {
    if (bench::export_expressions(rules, options)) return 0;
    fmt::print(stderr, "error: cannot write {}\n", options.export_path);
    return 2;
  }
  bench::register_benchmarks(rules, options);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}
