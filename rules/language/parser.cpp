// The statements of a `.rules` file: `use`, `fn`, table headers and rules.

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include "rules/language/checker.h"
#include "rules/language/overloads.h"
#include "rules/language/prelude.h"
#include "rules/language/term_kinds.h"
#include "support/limits.h"
#include "support/text_file.h"

namespace tenet {

/// Defined by tenet_embed.
std::span<const EmbeddedFile> rule_library_files();
std::span<const EmbeddedFile> prelude_files();

namespace {

constexpr int kMaxUses = 64;
constexpr size_t kMaxTypeChoices = 20'000;

/// Checks the rule at every choice of the types that `chosen` does not yet hold.
void instantiate(const RuleSyntax& syntax, std::span<const TypeRange> ranges, std::vector<TypeChoice>& chosen,
                 std::vector<RuleInstance>& instances) {
  if (chosen.size() == ranges.size()) {
    std::ranges::move(check_rule(syntax, chosen), std::back_inserter(instances));
    return;
  }
  const TypeRange& range = ranges[chosen.size()];
  for (const DType type : range.types) {
    chosen.push_back({range.name, type});
    instantiate(syntax, ranges, chosen, instances);
    chosen.pop_back();
  }
}

std::string stem_of(const EmbeddedFile& file) { return std::filesystem::path(file.path).stem(); }

const EmbeddedFile* shipped_prelude(const std::string& name) {
  const auto found = std::ranges::find(prelude_files(), name, stem_of);
  return found == prelude_files().end() ? nullptr : &*found;
}

bool is_use(const Tokens& statement) {
  return statement.at("use") && statement.peek(1).kind == Token::Kind::String;
}

}  // namespace

class RuleParser {
 public:
  /// Only a user's own file is read for its rules. Shipped functions are checked by the tests.
  enum class Source : uint8_t { Rules, Prelude, ShippedPrelude, Library };

  /// `uses` counts the files that have been read for others.
  RuleParser(Source source, std::shared_ptr<const Definitions> given, int& uses)
      : source_(source), prelude_{{std::move(given)}}, uses_(uses) {}

  std::vector<Rule> parse(SourceFile file) {
    for (Tokens& tokens : split_statements(std::move(file))) {
      try {
        statement(tokens);
      } catch (const InputError& error) {
        errors_.emplace_back(error.what());
      }
      if (errors_.size() >= kMaxErrors) break;
    }
    if (!errors_.empty()) fail("{}", fmt::join(errors_, "\n"));
    return std::move(rules_);
  }

  const Prelude& prelude() const { return prelude_; }

  /// A path is taken from `folder`.
  static Prelude read(const std::string& name, const std::filesystem::path& folder,
                      std::shared_ptr<const Definitions> given, int& uses) {
    if (++uses > kMaxUses) fail("more than {} files are used; does one use itself?", kMaxUses);
    const EmbeddedFile* shipped = shipped_prelude(name);
    const std::filesystem::path path = folder / name;
    std::error_code ignored;
    if (shipped == nullptr && !path.has_extension() && !std::filesystem::exists(path, ignored)) {
      std::vector<std::string> names;
      std::ranges::transform(prelude_files(), std::back_inserter(names), stem_of);
      fail("`{}` is neither a file nor one of the preludes {}", name, fmt::join(names, ", "));
    }
    RuleParser parser(shipped != nullptr ? Source::ShippedPrelude : Source::Prelude, std::move(given), uses);
    parser.parse(shipped != nullptr ? SourceFile{std::string(shipped->path), std::string(shipped->text)}
                                    : read_rules_file(path));
    return parser.prelude_;
  }

 private:
  void statement(Tokens& tokens) {
    if (tokens.at("table") && !tokens.at(":", 1)) return header(tokens);
    if (is_use(tokens)) return use(tokens);
    if (tokens.at("fn") && !tokens.at(":", 1) && !tokens.at("for", 1)) return function(tokens);
    if (tokens.at("use") && tokens.peek(1).kind == Token::Kind::Name && !tokens.at("for", 1))
      fail_at(tokens.peek(1).where, "put the name in quotes, as in `use \"llvm\"` or `use \"ops.rules\"`");
    if (source_ == Source::Rules) rule(tokens);
  }

  /// Rules that have been read keep the definitions that they saw.
  Definitions& definitions() {
    std::shared_ptr<const Definitions>& shared = prelude_.context.definitions;
    if (own_ == nullptr || shared.use_count() > 1) {
      auto copy = shared ? std::make_shared<Definitions>(*shared) : std::make_shared<Definitions>();
      own_ = copy.get();
      shared = std::move(copy);
    }
    return *own_;
  }

  void use(Tokens& tokens) {
    tokens.next();
    const Token& name = tokens.next();
    tokens.expect_end();
    const std::filesystem::path folder = std::filesystem::path(name.where.file->name).parent_path();
    const Prelude used = located(name.where, [&] { return read(name.text, folder, nullptr, uses_); });
    if (used.context.definitions) definitions().add_all(*used.context.definitions, name.where);
  }

  void function(Tokens& tokens) {
    const auto defined =
        parse_function(tokens, prelude_.context.definitions.get(), source_ != Source::Library);
    if (source_ <= Source::Prelude) check_first_choice(*defined);
    definitions().define(defined);
  }

  void header(Tokens& tokens) {
    header_failed_ = true;
    prelude_.types.clear();
    tokens.expect("table");
    if (tokens.at("for")) tokens.fail_expecting("the table's name");
    table_ = tokens.expect_name("the table's name").text;
    prelude_.types = parse_for(tokens);
    prelude_.context.has_poison = tokens.accept("with");
    if (prelude_.context.has_poison) tokens.expect("poison");
    tokens.expect_end();
    header_failed_ = false;
  }

  void rule(Tokens& tokens) {
    const Token& name = tokens.expect_name("a rule's name, or `table`");
    const std::vector<TypeWords> own_types = parse_for(tokens);
    if (!tokens.accept(":")) tokens.fail_expecting("`:` after the rule's name and types");
    const Location start = tokens.peek().where;
    const std::vector<TypeWords>& types = own_types.empty() ? prelude_.types : own_types;
    const RuleSyntax syntax = parse_body(tokens, prelude_.context, types);

    if (header_failed_ && types.empty()) return;  // the one error has been reported
    if (table_.empty() && !header_failed_) fail_at(name.where, "a rule needs a `table NAME` line above it");
    if (types.empty()) fail_at(name.where, "neither this rule nor its table has `for TYPES`");

    Rule rule;
    rule.name_ = fmt::format("{}.{}", table_, name.text);
    rule.where_ = name.where;
    rule.text_ = one_line(start, tokens.peek().where);
    rule.needs_ = syntax.needs;
    rule.context_ = prelude_.context;
    rule.meaning_ = (rule.context_.has_poison ? "with poison " : "") + syntax.functions.fingerprint();
    for (const TypeWords& words : types) rule.types_.push_back(words.range());
    if (const auto [first, is_new] = places_.emplace(rule.name_, name.where); !is_new) {
      const std::string message =
          fmt::format("`{}` is already defined on line {}", rule.name_, first->second.line());
      errors_.emplace_back(LocatedError(name.where, message).what());
    }
    add_instances(syntax, rule);
    const auto is_reduction = [](const Term& root) {
      return root.kind == Term::Kind::Fold || reduces_a_tensor(root);
    };
    if (!rule.needs_.empty() && granted_by(MathMode::Default).covers(rule.needs_) &&
        !std::ranges::all_of(rule.instances_, is_reduction, &RuleInstance::pattern)) {
      fail_at(start,
              "`--math default` grants these licences inside reductions only, so the pattern must be one");
    }
    rules_.push_back(std::move(rule));
  }

  static void add_instances(const RuleSyntax& syntax, Rule& rule) {
    size_t choices = 1;
    for (const TypeRange& range : rule.types_) choices *= range.types.size();
    if (choices > kMaxTypeChoices)
      fail_at(rule.where_, "a rule has at most {} choices of its types, not {}", kMaxTypeChoices, choices);
    rule.instances_.reserve(choices * syntax.patterns.size());
    std::vector<TypeChoice> chosen;
    instantiate(syntax, rule.types_, chosen, rule.instances_);
    if (rule.instances_.empty())
      fail_at(rule.where_, "no choice of its types has the widths that its guard asks for");
  }

  Source source_;
  Prelude prelude_;
  Definitions* own_ = nullptr;  ///< those of `prelude_`, once this has made them
  int& uses_;
  std::string table_;
  bool header_failed_ = false;
  std::unordered_map<std::string, Location> places_;
  std::vector<Rule> rules_;
  std::vector<std::string> errors_;
};

std::vector<Rule> parse_rules(SourceFile file, std::shared_ptr<const Definitions> given) {
  int uses = 0;
  return RuleParser(RuleParser::Source::Rules, std::move(given), uses).parse(std::move(file));
}

Prelude read_preludes(std::span<const std::string> names) {
  Prelude prelude{.names = {names.begin(), names.end()}};
  int uses = 0;
  for (const std::string& name : names) {
    const Prelude next = RuleParser::read(name, "", prelude.context.definitions, uses);
    prelude.context.definitions = next.context.definitions;
    prelude.context.has_poison |= next.context.has_poison;
    if (!next.types.empty()) prelude.types = next.types;
  }
  return prelude;
}

std::vector<std::string> used_files(const std::string& path) {
  std::vector<std::string> files = {path};
  for (size_t i = 0; i < files.size() && i <= kMaxUses; ++i) {
    const std::filesystem::path file = files[i];
    // A pipe can be read only once.
    if (std::error_code absent; !std::filesystem::is_regular_file(file, absent)) continue;
    for (const Tokens& statement : split_statements(read_rules_file(file))) {
      if (is_use(statement) && shipped_prelude(statement.peek(1).text) == nullptr)
        files.push_back(file.parent_path() / statement.peek(1).text);
    }
  }
  files.erase(files.begin());
  return files;
}

const Definitions& library_functions() {
  static const std::shared_ptr<const Definitions> kLibrary = [] {
    int uses = 0;
    RuleParser parser(RuleParser::Source::Library, nullptr, uses);
    for (const auto& [path, text] : rule_library_files())
      parser.parse({std::string(path), std::string(text)});
    return parser.prelude().context.definitions;
  }();
  return *kLibrary;
}

}  // namespace tenet
