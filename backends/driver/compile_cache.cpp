#include "backends/driver/compile_cache.h"

#include "backends/driver/encoding.h"
#include "backends/runtime/host.h"

namespace tenet {

/// A hash of the compiler's sources. Defined by tenet_fingerprint.
std::string_view compiler_fingerprint();
/// Defined by tenet_embed.
std::span<const EmbeddedFile> rule_table_files();

namespace {

/// Weights are hashed in pieces of this size, which the cores share out.
constexpr size_t kPieceBytes = size_t{1} << 20;

Digest digest_of_compiler(const Backend& backend) {
  return digest_of({compiler_fingerprint(), backend.version()});
}

void add_rules(Encoder& key, std::span<const Rule* const> rules) {
  key.add(rules.size());
  for (const Rule* rule : rules) {
    key.add_all(rule->name(), rule->text(), static_cast<bool>(rule->validator()), rule->instances().size());
    for (const RuleInstance& instance : rule->instances()) key.add(instance.types);
  }
}

void add_options(Encoder& key, const CompileOptions& options, const Target& resolved) {
  // A binding must name every field, so a new one cannot be left out. `resolved` covers threads and target,
  // and with the back end's version the GPU. `allreduce` and `transport` act before a program is cut into
  // what is kept here.
  const auto& [backend, math, threads, extra_rules, disabled_rules, observers, random_actions, check_stages,
               target, disabled_fusions, cache_directory, cache_bytes, actions, registry, guards_memory, cpu,
               beam, gpu, allreduce, transport, cancellation] = options;
  key.add_all(backend, cpu, beam, math, random_actions, actions, check_stages, disabled_fusions,
              format_as(resolved));
  add_rules(key, extra_rules);
  add_rules(key, disabled_rules);
  key.add(rule_table_files().size());
  for (const EmbeddedFile& table : rule_table_files()) key.add_all(table.path, table.text);
}

/// The values of Data count too, since passes may look at them.
void add_program(Encoder& key, UOp sink, int threads) {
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
}

}  // namespace

Digest digest_of_settings(const CompileOptions& options, const Backend& backend, const Target& target) {
  Encoder key;
  add_options(key, options, target);
  return digest_of({bytes_of(digest_of_compiler(backend)), key.bytes()});
}

CompileCache::CompileCache(UOp sink, const CompileOptions& options, const Backend& backend,
                           const Target& target)
    : store_(options.cache_directory, options.cache_bytes),
      backend_(backend),
      threads_(target.has_groups() ? host_target(options.threads).cores : target.cores),
      cancellation_(options.cancellation) {
  if (!store_.is_usable()) return;
  compiler_ = digest_of_compiler(backend);
  if (!options.observers.empty()) return;
  Encoder key;
  add_options(key, options, target);
  add_program(key, sink, threads_);
  image_key_ = digest_of({bytes_of(compiler_), "image", key.bytes()});
}

std::optional<Image> CompileCache::find_image() const {
  const std::optional<std::string> entry = image_key_ ? store_.find(*image_key_) : std::nullopt;
  if (!entry) return std::nullopt;
  Image image;
  Decoder(*entry).read(image);
  return image;
}

std::vector<std::string> CompileCache::objects_of(std::span<const std::string> modules) const {
  if (!store_.is_usable()) return build_modules(backend_, modules, threads_, cancellation_);
  const auto key_of = [&](const std::string& module) {
    return digest_of({bytes_of(compiler_), "object", module});
  };
  std::vector<std::string> objects;
  std::vector<std::string> missing;
  for (const std::string& module : modules) {
    if (std::optional<std::string> object = store_.find(key_of(module))) {
      objects.push_back(std::move(*object));
    } else {
      missing.push_back(module);
    }
  }
  std::vector<std::string> compiled = build_modules(backend_, missing, threads_, cancellation_);
  for (size_t i = 0; i < missing.size(); ++i) {
    store_.insert(key_of(missing[i]), compiled[i]);
    objects.push_back(std::move(compiled[i]));
  }
  return objects;
}

void CompileCache::keep(const Image& image) const {
  if (image_key_) {
    Encoder entry;
    entry.add(image);
    store_.insert(*image_key_, entry.bytes());
  }
  store_.trim();
}

}  // namespace tenet
