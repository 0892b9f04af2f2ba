#include "backends/driver/compile_cache.h"

#include <algorithm>
#include <atomic>
#include <exception>

#include "backends/driver/encoding.h"
#include "backends/driver/pipeline.h"
#include "backends/runtime/host.h"
#include "support/float_environment.h"

namespace tenet {

/// A hash of the compiler's sources. Defined by tenet_fingerprint.
std::string_view compiler_fingerprint();
/// Defined by tenet_embed.
std::span<const EmbeddedFile> rule_table_files();

namespace {

/// Weights are hashed in pieces of this size, which the cores share out.
constexpr size_t kPieceBytes = size_t{1} << 20;

void add_rules(Encoder& key, std::span<const Rule* const> rules) {
  key.add(rules.size());
  for (const Rule* rule : rules) {
    key.add_all(rule->name(), rule->text(), static_cast<bool>(rule->validator()), rule->instances().size());
    for (const RuleInstance& instance : rule->instances()) key.add(instance.types);
  }
}

/// The values of Data count too, since passes may look at them.
Digest digest_of_program(UOp sink, int threads) {
  Encoder key;
  std::vector<std::string_view> pieces;
  const auto add_arg = [&]<class T>(const T& arg) {
    if constexpr (std::same_as<T, Array>) {
      key.add_all(arg.dtype(), arg.shape());
      const std::string_view bytes(reinterpret_cast<const char*>(arg.data()), arg.byte_count());
      for (size_t at = 0; at < bytes.size(); at += kPieceBytes)
        pieces.push_back(bytes.substr(at, kPieceBytes));
    } else {
      key.add(arg);
    }
  };
  const UOps nodes = toposort(sink);
  std::unordered_map<UOp, size_t> position_of;
  key.add(nodes.size());
  for (const UOp node : nodes) {
    position_of.emplace(node, position_of.size());
    key.add_all(node.op(), node.sources().size(), node.arg().index());
    for (const UOp source : node.sources()) key.add(position_of.at(source));
    std::visit(add_arg, node.arg());
  }

  std::vector<Digest> digests(pieces.size());
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (pieces.size() > 1)
  for (size_t i = 0; i < pieces.size(); ++i) digests[i] = digest_of({pieces[i]});
  key.add(digests);
  return digest_of({key.bytes()});
}

/// Small kernels share a module. The longest come first, so that no core is left with one at the end.
std::vector<std::string> join_into_modules(const Rendering& rendering, size_t module_bytes) {
  std::vector<std::string> modules;
  for (const auto& [kernel, program] : rendering.programs) {
    if (modules.empty() || modules.back().size() > module_bytes) modules.emplace_back();
    modules.back() += program.source;
  }
  std::ranges::stable_sort(modules, std::greater(), &std::string::size);
  return modules;
}

/// An object file from each module, made by `build` on up to `threads` threads.
std::vector<std::string> build_modules(std::span<const std::string> modules, int threads, const auto& build) {
  std::vector<std::string> objects(modules.size());
  std::vector<std::exception_ptr> errors(modules.size());
  std::atomic<bool> has_failed = false;
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (modules.size() > 1)
  for (size_t i = 0; i < modules.size(); ++i) {
    if (has_failed) continue;
    const DefaultFloatEnvironment environment;
    try {
      objects[i] = build(modules[i]);
    } catch (...) {
      errors[i] = std::current_exception();
      has_failed = true;
    }
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return objects;
}

}  // namespace

Digest digest_of_settings(const CompileOptions& options, const std::string& version, const Target& resolved) {
  // A binding must name every field, so a new one cannot be left out. `resolved` covers threads and target,
  // and with the back end's version the GPU. `allreduce` and `transport` act before a program is cut into
  // what is kept here.
  const auto& [backend, math, threads, extra_rules, disabled_rules, observers, random_actions, check_stages,
               target, disabled_fusions, cache_directory, cache_bytes, actions, registry, guards_memory, cpu,
               beam, gpu, allreduce, transport, cancellation, origins, constants, kernel_prefix] = options;
  Encoder key;
  key.add_all(backend, version, cpu, beam, math, random_actions, actions, check_stages, disabled_fusions,
              format_as(resolved), kernel_prefix);
  add_rules(key, extra_rules);
  add_rules(key, disabled_rules);
  key.add(rule_table_files().size());
  for (const EmbeddedFile& table : rule_table_files()) key.add_all(table.path, table.text);
  return digest_of({compiler_fingerprint(), key.bytes()});
}

Image image_for(UOp sink, const Backend& backend, const CompileOptions& options) {
  const Target target = target_of(options);
  const int threads = target.has_groups() ? host_target(options.threads).cores : target.cores;
  const DiskStore store(options.cache_directory, options.cache_bytes);
  const std::string version = store.is_usable() ? backend.version() : "";
  std::optional<Digest> image_key;
  if (store.is_usable() && options.observers.empty()) {
    image_key = digest_of({bytes_of(digest_of_settings(options, version, target)), "image",
                           bytes_of(digest_of_program(sink, threads))});
  }
  if (const std::optional<std::string> entry = image_key ? store.find(*image_key) : std::nullopt) {
    Image kept;
    Decoder(*entry).read(kept);
    return kept;
  }

  const Digest compiler = digest_of({compiler_fingerprint(), version});
  const auto object_of = [&](const std::string& module) {
    options.cancellation.poll();
    if (!store.is_usable()) return backend.build(module);
    const Digest key = digest_of({bytes_of(compiler), "object", module});
    std::optional<std::string> object = store.find(key);
    if (!object) store.insert(key, object.emplace(backend.build(module)));
    return *std::move(object);
  };
  const Rendering rendering = Pipeline(sink, options).rendered(backend.renderer());
  Image image = image_of(Leaves(sink), rendering);
  image.objects = build_modules(join_into_modules(rendering, backend.module_bytes()), threads, object_of);
  if (image_key) {
    Encoder entry;
    entry.add(image);
    store.insert(*image_key, entry.bytes());
  }
  store.trim();
  return image;
}

}  // namespace tenet
