// A command's files are replaced together or not at all.

#include "front/formats/tensor_file.h"
#include "support/file_batch.h"
#include "tests/api/cli/file_fixture.h"

namespace tenet::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Writing : public FileTest {
 protected:
  Writing() {
    write("m.tenet", "output a = iota(f32, 2)\noutput b = iota(f32, 3)\noutput c = iota(f32, 100000)\n");
    write("out/a.npy", "earlier");
  }

  const Arguments run = {"run", "m.tenet", "--backend=eval", "--output-dir=out"};
};

TEST_F(Writing, AnOutputThatCannotBeWrittenLeavesTheOthers) {
  fs::create_directory(path("out/c.npy"));
  expect_bad_input(run, "out/c.npy: cannot write it");
  EXPECT_THAT(files_in("out"), ElementsAre("a.npy", "c.npy"));
  EXPECT_EQ(read_file(path("out/a.npy")), "earlier");
}

TEST_F(Writing, RunningOutOfRoomLeavesEarlierFiles) {
  write("out/c.npy", "earlier");
  const Outcome outcome = shell(R"(trap '' XFSZ && ulimit -f 64 && exec "$0" "$@" --json out/r.json)", run);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("out/c.npy: cannot write it"));
  EXPECT_THAT(files_in("out"), ElementsAre("a.npy", "c.npy"));
  EXPECT_EQ(read_file(path("out/a.npy")) + read_file(path("out/c.npy")), "earlierearlier");
}

TEST_F(Writing, AReportThatCannotBeWrittenLeavesTheOutputs) {
  Arguments arguments = run;
  arguments.emplace_back("--json=m.tenet/r.json");
  expect_bad_input(arguments, "r.json: cannot write it");
  EXPECT_THAT(files_in("out"), ElementsAre("a.npy"));
  EXPECT_EQ(read_file(path("out/a.npy")), "earlier");
}

TEST_F(Writing, StandAloneCIsWrittenAsAPair) {
  write("model.h", "earlier");
  fs::create_directory(path("model.c"));
  expect_bad_input({"compile", "m.tenet", "--standalone=model"}, "model.c: cannot write it");
  EXPECT_EQ(read_file(path("model.h")), "earlier");
}

TEST_F(Writing, AFailedRenamePutsBackThoseBeforeIt) {
  for (const bool is_last : {false, true}) {
    {
      FileBatch batch;
      for (const char* name : {"out/a.npy", "out/new", "out/blocked"}) batch.add(path(name), {"later"});
      if (!is_last) batch.add(path("out/after"), {"later"});
      fs::create_directory(path("out/blocked"));
      EXPECT_THROW(batch.commit(), InputError);
    }
    EXPECT_THAT(files_in("out"), ElementsAre("a.npy", "blocked"));
    EXPECT_EQ(read_file(path("out/a.npy")), "earlier");
    fs::remove(path("out/blocked"));
  }
}

TEST_F(Writing, OutputsKeepPermissionsAndNeverFollowLinks) {
  write("elsewhere", "precious");
  fs::create_symlink("../elsewhere", path("out/b.npy"));
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path("out/a.npy"), owner_only);
  output_of(run);
  EXPECT_THAT(files_in("out"), ElementsAre("a.npy", "b.npy", "c.npy"));
  EXPECT_EQ(read_file(path("elsewhere")), "precious");
  EXPECT_EQ(load_tensor(path("out/b.npy")).size(), 3);
  EXPECT_EQ(load_tensor(path("out/a.npy")).size(), 2);
  EXPECT_EQ(fs::status(path("out/a.npy")).permissions(), owner_only);
}

TEST_F(Writing, AReportGoesThroughALinkThatAFlagNames) {
  fs::create_symlink("target.json", path("link.json"));
  output_of({"info", "m.tenet", "--json=link.json"});
  EXPECT_TRUE(fs::is_symlink(path("link.json")));
  EXPECT_EQ(report("target.json")["outputs"].size(), 3);
}

}  // namespace
}  // namespace tenet::testing
