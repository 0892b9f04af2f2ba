// Input past each limit is refused, with little memory and time. Large files here are sparse.

#include "support/limits.h"

#include "tests/api/cli/file_fixture.h"

namespace tenet::testing {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;

std::string little_endian(uint64_t value, size_t bytes) {
  return {reinterpret_cast<const char*>(&value), bytes};
}

std::string npy_claiming(const std::string& shape) {
  const std::string header = fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({})}}", shape);
  return "\x93NUMPY\2\0"s + little_endian(header.size(), 4) + header;
}

std::string times(size_t count, std::string_view text) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

class Limits : public FileTest {
 protected:
  Limits() { write("same.tenet", "input x: f32[1]\noutput y = x\n"); }

  /// Allows 200 MiB of memory, apart from mapped files, and 30 seconds of processor time.
  Outcome capped(const Arguments& arguments) const {
#ifdef __SANITIZE_ADDRESS__
    // The sanitizer reserves terabytes as it starts, so it is asked to cap each allocation instead.
    const std::string cap = "export ASAN_OPTIONS=max_allocation_size_mb=200";
#else
    const std::string cap = "ulimit -d 204800";
#endif
    return shell(cap + R"( && ulimit -t 30 && exec "$0" "$@")", arguments);
  }

  void expect_refused(const Arguments& arguments, const std::string& complaint) const {
    const Outcome outcome = capped(arguments);
    EXPECT_EQ(outcome.status, 2) << complaint;
    EXPECT_THAT(outcome.err, HasSubstr(complaint));
    EXPECT_LT(outcome.err.size(), 20'000);
  }

  void expect_input_refused(const std::string& file, const std::string& complaint) const {
    expect_refused({"run", "same.tenet", "--backend=eval", "--input", "x=" + file}, complaint);
  }

  void write_sparse(const std::string& name, const std::string& start, uint64_t size) const {
    write(name, start);
    std::filesystem::resize_file(path(name), size);
  }
};

TEST_F(Limits, TheCapOnMemoryHolds) {
  write("large.tenet", "output y = expand(f32([1]), [100000000]) + iota(f32, 100000000)\n");
  EXPECT_THAT(capped({"run", "large.tenet", "--backend=eval"}).err,
              ::testing::AnyOf(HasSubstr("not enough memory"), HasSubstr("allocation-size-too-big")));
}

TEST_F(Limits, SizesOfFiles) {
  write_sparse("big.rules", "table mine for u8\n", kMaxRulesBytes * 2);
  expect_refused({"prove", "big.rules"}, "big.rules: it has 32 MiB, and the limit is 16 MiB");
  write_sparse("big.tenet", "input x: f32[1]\n", kMaxProgramBytes + 1);
  expect_refused({"run", "big.tenet"}, "the limit is 16 GiB");
  write_sparse("zeros.tenet", "input x: f32[1]\n", kMaxProgramBytes);
  expect_refused({"run", "zeros.tenet"}, "it is not text");
  write_sparse("big.pb", "", kMaxProtoBytes + 1);
  expect_input_refused("big.pb", "the limit is 2 GiB");
  write_sparse("big.npy", npy_claiming("1,"), kMaxTensorFileBytes + 1);
  expect_input_refused("big.npy", "the limit is 1 TiB");
}

TEST_F(Limits, StreamsThatNeverEnd) {
  expect_input_refused("/dev/zero", "it is a device");
  expect_refused({"prove", "/dev/zero"}, "it is a device");
  const Outcome outcome = shell(R"(ulimit -t 30 && yes '# more' | "$0" prove /dev/stdin)");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("longer than the limit of 16 MiB"));
}

TEST_F(Limits, Texts) {
  write("deep.tenet", "output y = " + times(100'000, "(") + "1");
  expect_refused({"run", "deep.tenet"}, "nests more than 200 deep");
  write("deep.rules", "table mine for u8\nrule: " + times(100'000, "~") + "x => x");
  expect_refused({"prove", "deep.rules"}, "nests more than 200 deep");
  write("long.tenet", std::string(kMaxTokens + 1, ','));
  expect_refused({"run", "long.tenet"}, "more than the limit of 8000000 names, numbers and symbols");
  write("wrong.rules", "table mine for u8\n" + times(100'000, "$\n"));
  expect_refused({"prove", "wrong.rules"}, "wrong.rules:101:1: error");
}

TEST_F(Limits, RanksAndElements) {
  const std::string deepest = times(kMaxRank, "1, ");
  write("deepest.tenet", fmt::format("output y = reshape(f32([7]), [{}])\n", deepest));
  EXPECT_THAT(output_of({"run", "deepest.tenet"}), HasSubstr("1] = [7.0]"));
  for (const auto& [shape, complaint] :
       {std::pair{deepest + "1", "at most 64 axes"}, {"4294967296, 4294967296", "more than 2^48 elements"}}) {
    write("past.tenet", fmt::format("input x: f32[{}]\noutput y = x\n", shape));
    expect_refused({"compile", "past.tenet", "--emit=tensor"}, complaint);
    write("past.npy", npy_claiming(shape) + "1234");
    expect_input_refused("past.npy", complaint);
  }
  // Each 0x08 is a size, 0x10 the type and 0x25 one float.
  write("past.pb", times(kMaxRank + 1, "\x08\1") + "\x10\1\x25"s + "1234");
  expect_input_refused("past.pb", "at most 64 axes");
}

TEST_F(Limits, HeadersThatClaimMoreThanTheFileHolds) {
  write_sparse("cut.npy", npy_claiming("1000000000,"), 3'000'000'000);
  expect_input_refused("cut.npy", "it is truncated: f32[1000000000] takes 4000000000 bytes");
  write_sparse("header.npy", "\x93NUMPY\2\0\xff\xff\xff\xff"s, 5'000'000'000);
  expect_input_refused("header.npy", "its header claims 4 GiB, and the limit is 1 MiB");
  write("cut.pb", "\x08\x80\x94\xeb\xdc\x03\x10\1\x4a\4"s + "1234");
  expect_input_refused("cut.pb", "it is truncated: f32[1000000000]");
  write("header.safetensors", little_endian(UINT64_MAX, 8) + "{}");
  expect_input_refused("header.safetensors", "the limit is 64 MiB");
  const std::string nested = R"({"x": )" + std::string(20'000'000, '[');
  write("nested.safetensors", little_endian(nested.size(), 8) + nested);
  expect_input_refused("nested.safetensors", "malformed");
}

TEST_F(Limits, Archives) {
  write("claim.npy", npy_claiming("1000000000,") + "1234");
  python(R"(
import struct, zipfile
with zipfile.ZipFile("bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive, archive.open("x.npy", "w") as member:
    np.lib.format.write_array_header_1_0(member, {"descr": "|u1", "fortran_order": False, "shape": (260 << 20,)})
    for _ in range(260):
        member.write(bytes(1 << 20))
with zipfile.ZipFile("claim.npz", "w", zipfile.ZIP_DEFLATED) as archive:
    archive.write("claim.npy")
with zipfile.ZipFile("lie.npz", "w", zipfile.ZIP_DEFLATED) as archive:
    archive.write("claim.npy")
    archive.filelist[0].file_size += 4 * 999_999_999
with zipfile.ZipFile("overlap.npz", "w") as archive:
    archive.writestr("x.npy", bytes(100_000))
    archive.filelist *= 5000
with zipfile.ZipFile("many.npz", "w") as archive:
    archive.writestr("x.npy", "")
    archive.filelist *= 250_001
header = ("{" + ",".join(f'"{number}":{{}}' for number in range(250_001)) + "}").encode()
open("many.safetensors", "wb").write(struct.pack("<Q", len(header)) + header)
)");
  expect_input_refused("bomb.npz", "it unpacks to 260 MiB, and the limit is 256 MiB or 100 times its size");
  expect_input_refused("claim.npz", "it is truncated: f32[1000000000]");
  expect_input_refused("lie.npz", "claims 3.725 GiB");
  expect_input_refused("overlap.npz", "its members overlap");
  expect_input_refused("many.npz", "it has 250001 members, and the limit is 250000");
  expect_input_refused("many.safetensors", "more than the limit of 250000 tensors");
}

TEST_F(Limits, OneTensorOfAFileOfGigabytesCostsOnlyItself) {
  const std::string header =
      R"({"rest": {"dtype": "U8", "shape": [6000000000], "data_offsets": [0, 6000000000]},
      "x": {"dtype": "F32", "shape": [1], "data_offsets": [6000000000, 6000000004]}})";
  write_sparse("large.safetensors", little_endian(header.size(), 8) + header,
               8 + header.size() + 6'000'000'004);
  EXPECT_EQ(capped({"run", "same.tenet", "--backend=eval", "--input=x=large.safetensors"}).err,
            "y: f32[1] = [0.0]\n");
}

TEST_F(Limits, AnInputIsHeldOnce) {
  const std::string header = npy_claiming("30000000,");
  write_sparse("large.npy", header, header.size() + 120'000'000);
  expect_input_refused("large.npy", "input \"x\" is f32[30000000], which does not fit");
}

}  // namespace
}  // namespace tenet::testing
