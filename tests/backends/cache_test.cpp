#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "backends/driver/engine.h"
#include "ir/eval/evaluator.h"
#include "passes/observer.h"
#include "rules/engine/shipped.h"
#include "support/store.h"
#include "tests/support/programs.h"

namespace tenet {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kRoomy = 1 << 20;

class Cache : public ::testing::Test {
 protected:
  Cache() {
    std::string name = fs::temp_directory_path() / "tenet-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) fail<MissingError>("cannot make the folder {}", name);
    parent = name;
    folder = parent / "above" / "cache";
  }
  ~Cache() override { fs::remove_all(parent); }

  /// Each file with its inode, which changes if it is written again.
  std::map<fs::path, ino_t> files() const {
    std::map<fs::path, ino_t> all;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      struct stat status{};
      stat(entry.path().c_str(), &status);
      all[entry.path()] = status.st_ino;
    }
    return all;
  }

  static Digest key(int number) { return digest_of({std::to_string(number)}); }

  fs::path parent;
  fs::path folder;
};

TEST(Digest, IsBlake3) {
  EXPECT_TRUE(bytes_of(digest_of({})).starts_with("\xaf\x13\x49\xb9\xf5\xf9\xa1\xa6"));
  EXPECT_EQ(digest_of({"ab", "c"}), digest_of({"abc"}));
}

TEST_F(Cache, TheStoreGivesBackWhatItKeptAndIsPrivate) {
  DiskStore(folder, kRoomy).insert(key(1), "one");
  const DiskStore store(folder, kRoomy);
  EXPECT_EQ(store.find(key(1)), "one");
  EXPECT_EQ(store.find(key(2)), std::nullopt);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(files().begin()->first).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Cache, AnyDamageMakesAnEntryAbsent) {
  const DiskStore store(folder, kRoomy);
  store.insert(key(1), "some machine code");
  const fs::path path = files().begin()->first;
  const std::string whole = read_file(path);
  for (size_t at = 0; at < whole.size(); ++at) {
    write_file(path, whole.substr(0, at));
    EXPECT_EQ(store.find(key(1)), std::nullopt) << "cut at " << at;
    std::string flipped = whole;
    flipped[at] ^= 1;
    write_file(path, flipped);
    EXPECT_EQ(store.find(key(1)), std::nullopt) << "flipped at " << at;
  }
  write_file(path, whole + "x");
  EXPECT_EQ(store.find(key(1)), std::nullopt);
  write_file(path, whole);
  EXPECT_EQ(store.find(key(1)), "some machine code");

  fs::remove(path);
  store.insert(key(2), "another entry");
  fs::rename(files().begin()->first, path);
  EXPECT_EQ(store.find(key(1)), std::nullopt);

  fs::remove(path);
  fs::create_directory(path);
  store.insert(key(1), "in the way");
  EXPECT_EQ(store.find(key(1)), std::nullopt);
  EXPECT_EQ(files().size(), 1) << "a draft was left";
}

TEST_F(Cache, WhatOthersMayWriteIsNotTrusted) {
  DiskStore(folder, kRoomy).insert(key(1), "one");
  fs::permissions(folder, fs::perms::others_write, fs::perm_options::add);
  EXPECT_FALSE(DiskStore(folder, kRoomy).is_usable());
  fs::permissions(folder, fs::perms::owner_all);
  EXPECT_EQ(DiskStore(folder, kRoomy).find(key(1)), "one");
  fs::permissions(files().begin()->first, fs::perms::group_write, fs::perm_options::add);
  EXPECT_EQ(DiskStore(folder, kRoomy).find(key(1)), std::nullopt);
}

TEST_F(Cache, TheLeastRecentlyUsedEntriesGoFirst) {
  const DiskStore store(folder, 3 * 4096);
  write_file(folder / "notes.txt", std::string(20'000, 'x'));
  const fs::path draft = folder / (std::string(64, 'a') + ".draft-0");
  write_file(draft, "left by a process that died");
  for (int i = 0; i < 5; ++i) store.insert(key(i), "small");
  store.insert(key(5), std::string(20'000, 'x'));
  store.find(key(0));
  store.trim();
  std::vector<int> kept;
  for (int i = 0; i < 6; ++i) {
    if (store.find(key(i))) kept.push_back(i);
  }
  EXPECT_THAT(kept, ::testing::ElementsAre(0, 3, 4));
  EXPECT_FALSE(fs::exists(draft));
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
}

TEST_F(Cache, ProcessesThatShareItSeeOnlyWholeEntries) {
  const auto value = [](int number) { return std::string(30'000, static_cast<char>('a' + number)); };
  const auto churn = [&](int seed) {
    const DiskStore store(folder, 100'000);
    int found = 0;
    for (int turn = 0; turn < 200; ++turn) {
      const int number = static_cast<int>(hash_combine(seed, turn) % 5);
      if (const std::optional<std::string> entry = store.find(key(number))) {
        if (*entry != value(number)) return false;
        ++found;
      }
      store.insert(key(number), value(number));
      store.trim();
    }
    return found > 0;
  };
  std::vector<pid_t> children;
  for (int seed = 1; seed <= 4; ++seed) {
    children.push_back(fork());
    ASSERT_GE(children.back(), 0);
    if (children.back() == 0) _exit(churn(seed) ? 0 : 1);
  }
  for (const pid_t child : children) {
    int ending = -1;
    waitpid(child, &ending, 0);
    EXPECT_EQ(ending, 0);
  }
  EXPECT_LE(files().size(), 3);
  for (const auto& [path, inode] : files()) EXPECT_EQ(fs::file_size(path), sizeof(Digest) + 30'000);
}

class Compiled : public Cache {
 protected:
  static constexpr const char* kText = "input x: i32[4]\noutput y = x * [1, 2, 3, 4] + flip(x, [true])";

  /// Compiles through the cache and checks the results. Gives whether the passes ran.
  bool passes_ran(const std::string& text, CompileOptions options = {}) {
    Graph graph;
    const UOp sink = testing::program(graph, text);
    const size_t nodes = graph.size();
    options.cache_directory = folder;
    const std::unique_ptr<Executable> executable = compile(sink, options);
    const bool made_nodes = graph.size() != nodes;
    const Inputs inputs = testing::patterned_inputs(sink);
    EXPECT_EQ(executable->run(inputs), evaluate(sink, inputs));
    return made_nodes;
  }
};

TEST_F(Compiled, AWarmStartRunsNoPassAndWritesNothing) {
  const std::string text =
      fmt::format("input a: f32[40, 30]\nb = reshape(iota(f32, 1500), [30, 50])\noutput y = {}",
                  testing::matmul_text("a", "b", 40, 30, 50));
  EXPECT_TRUE(passes_ran(text));
  const auto before = files();
  EXPECT_FALSE(passes_ran(text));
  EXPECT_EQ(files(), before);
}

TEST_F(Compiled, OtherWeightsRunThePassesButNotLlvm) {
  EXPECT_TRUE(passes_ran(kText));
  const auto before = files();
  EXPECT_TRUE(passes_ran("input x: i32[4]\noutput y = x * [1, 2, 3, 5] + flip(x, [true])"));
  EXPECT_EQ(files().size(), before.size() + 1);
  EXPECT_THAT(files(), ::testing::IsSupersetOf(before));
}

TEST_F(Compiled, ObserversSeeEverythingAndLlvmIsStillSkipped) {
  struct Counter : Observer {
    void kernel_lowered(UOp /*kernel*/, UOp /*linear*/, const Target& /*target*/) override { ++events; }
    void memory_planned(UOp /*kernel_graph*/, const MemoryPlan& /*plan*/) override { events += 1000; }
    int events = 0;
  } cold, warm;
  passes_ran(kText, {.observers = {&cold}});
  passes_ran(kText);
  const auto before = files();
  EXPECT_TRUE(passes_ran(kText, {.observers = {&warm}}));
  EXPECT_GE(warm.events, 1000);
  EXPECT_EQ(warm.events, cold.events);
  EXPECT_EQ(files(), before);
}

TEST_F(Compiled, EachThingThatCanChangeTheCodeIsInTheKey) {
  const std::vector<Rule> rules = parse_rules({"a.rules", "table t for i32\nr: x - x => 0"});
  const std::vector<Rule> other_text = parse_rules({"a.rules", "table t for i32\nr: x * 0 => 0"});
  const std::vector<Rule> other_type = parse_rules({"a.rules", "table t for i64\nr: x - x => 0"});
  const std::vector<CompileOptions> variants = {
      {.threads = 1},
      {.threads = 3},
      {.math = MathMode::Exact, .threads = 1},
      {.threads = 1, .extra_rules = {rules.data()}},
      {.threads = 1, .extra_rules = {other_text.data()}},
      {.threads = 1, .extra_rules = {other_type.data()}},
      {.threads = 1, .disabled_rules = {shipped_tables({"algebra"})[0]}},
      {.threads = 1, .random_actions = 1},
      {.threads = 1, .random_actions = 2},
      {.threads = 1, .check_stages = true},
      {.target = Target{.l2_bytes = 4096}},
  };
  for (size_t i = 0; i < variants.size(); ++i) EXPECT_TRUE(passes_ran(kText, variants[i])) << i;
  for (size_t i = 0; i < variants.size(); ++i) EXPECT_FALSE(passes_ran(kText, variants[i])) << i;
  for (const char* text : {"input a: i32[4]\ninput b: i32[4]\noutput y = a * b - a",
                           "input a: i32[4]\ninput b: i32[4]\noutput y = a * b - b",
                           "input a: i32[5]\ninput b: i32[5]\noutput y = a * b - b",
                           "input a: u32[5]\ninput b: u32[5]\noutput y = a * b - b"}) {
    EXPECT_TRUE(passes_ran(text)) << text;
  }
}

TEST_F(Compiled, DamagedEntriesAreReplaced) {
  passes_ran(kText);
  for (const bool truncate : {false, true}) {
    for (const auto& [path, inode] : files()) {
      std::string bytes = read_file(path);
      bytes[bytes.size() / 2] ^= 1;
      write_file(path, truncate ? bytes.substr(0, bytes.size() / 3) : bytes);
    }
    EXPECT_TRUE(passes_ran(kText));
    EXPECT_FALSE(passes_ran(kText));
  }
}

TEST_F(Compiled, AFolderThatCannotBeWrittenIsNoError) {
  write_file(parent / "above", "a file where the folder's parent should be");
  EXPECT_TRUE(passes_ran(kText));
  EXPECT_TRUE(passes_ran(kText));

  fs::remove(parent / "above");
  passes_ran(kText);
  fs::permissions(folder, fs::perms::owner_read | fs::perms::owner_exec);
  EXPECT_FALSE(passes_ran(kText));
  EXPECT_TRUE(passes_ran(kText, {.math = MathMode::Exact}));
  fs::permissions(folder, fs::perms::owner_all);
}

TEST_F(Compiled, ItStaysWithinItsSize) {
  for (int size = 1; size <= 6; ++size)
    passes_ran(fmt::format("input x: i32[{}]\noutput y = -x", size), {.cache_bytes = 5 * 4096});
  EXPECT_EQ(files().size(), 5);
  EXPECT_FALSE(passes_ran("input x: i32[6]\noutput y = -x"));
  EXPECT_TRUE(passes_ran("input x: i32[1]\noutput y = -x"));
}

}  // namespace
}  // namespace tenet
