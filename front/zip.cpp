// The records are those of section 4.3 of the format's specification, APPNOTE.TXT.

#include "front/zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

#include "ir/file_bytes.h"
#include "ir/limits.h"

namespace tenet {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryEntry = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kEnd64 = "PK\6\6";
constexpr std::string_view kEnd64Locator = "PK\6\7";
constexpr size_t kEndBytes = 22;
constexpr size_t kLocatorBytes = 20;

constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;
constexpr uint16_t kEncryptedFlag = 1;
constexpr uint16_t kZip64Field = 1;
/// No deflate stream unpacks to more than this many times its size.
constexpr uint64_t kBestDeflateRatio = 1032;
/// zlib counts in 32 bits.
constexpr size_t kLongestStep = size_t{1} << 30;

[[noreturn]] void fail_damaged() { fail("the zip archive is truncated or damaged"); }

/// Reads little-endian fields, and never past the end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes, uint64_t offset = 0) : rest_(bytes) { take(offset); }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) fail_damaged();
    const std::string_view front = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return front;
  }

  template <class Number>
  Number number() {
    Number value = 0;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  void expect(std::string_view signature) {
    if (take(signature.size()) != signature) fail_damaged();
  }

  size_t left() const { return rest_.size(); }

 private:
  std::string_view rest_;
};

struct Directory {
  uint64_t entries = 0;
  uint64_t offset = 0;
};

/// The last record may be followed by a comment, whose length it gives.
size_t find_end_record(std::string_view bytes) {
  for (size_t comment = 0; comment <= UINT16_MAX && kEndBytes + comment <= bytes.size(); ++comment) {
    const size_t start = bytes.size() - comment - kEndBytes;
    if (bytes.substr(start).starts_with(kEnd) &&
        Cursor(bytes, start + kEndBytes - 2).number<uint16_t>() == comment)
      return start;
  }
  fail_damaged();
}

Directory find_directory(std::string_view bytes) {
  const size_t end = find_end_record(bytes);
  Directory directory;
  if (end >= kLocatorBytes && bytes.substr(end - kLocatorBytes).starts_with(kEnd64Locator)) {
    Cursor record(bytes, Cursor(bytes, end - kLocatorBytes + 8).number<uint64_t>());
    record.expect(kEnd64);
    record.take(28);  // its length, versions and disks
    directory.entries = record.number<uint64_t>();
    record.take(8);  // the directory's length
    directory.offset = record.number<uint64_t>();
  } else {
    Cursor record(bytes, end + 10);
    directory.entries = record.number<uint16_t>();
    record.take(4);  // the directory's length
    directory.offset = record.number<uint32_t>();
  }
  return directory;
}

/// Each of `values` whose 32 bits are all set has its real value in the zip64 field, in this order.
void widen(std::string_view extra_fields, std::initializer_list<uint64_t*> values) {
  for (Cursor fields(extra_fields); fields.left() >= 4;) {
    const auto kind = fields.number<uint16_t>();
    Cursor field(fields.take(fields.number<uint16_t>()));
    for (uint64_t* value : values) {
      if (kind == kZip64Field && *value == UINT32_MAX) *value = field.number<uint64_t>();
    }
  }
}

std::string_view packed_bytes(std::string_view bytes, uint64_t offset, uint64_t size) {
  Cursor local(bytes, offset);
  local.expect(kLocalHeader);
  local.take(22);  // what the directory also says, and a streaming writer leaves blank
  const auto name_length = local.number<uint16_t>();
  local.take(name_length + local.number<uint16_t>());
  return local.take(size);
}

ZipMember read_entry(Cursor& entry, std::string_view bytes) {
  ZipMember member;
  entry.expect(kDirectoryEntry);
  entry.take(4);  // versions
  const auto flags = entry.number<uint16_t>();
  const auto method = entry.number<uint16_t>();
  entry.take(4);  // the time and date
  member.checksum = entry.number<uint32_t>();
  uint64_t packed_size = entry.number<uint32_t>();
  member.size = entry.number<uint32_t>();
  const auto name_length = entry.number<uint16_t>();
  const auto extra_length = entry.number<uint16_t>();
  const auto comment_length = entry.number<uint16_t>();
  entry.take(8);  // the disk and attributes
  uint64_t offset = entry.number<uint32_t>();
  member.name = entry.take(name_length);
  widen(entry.take(extra_length), {&member.size, &packed_size, &offset});
  entry.take(comment_length);

  if ((flags & kEncryptedFlag) != 0) fail("its member {:?} is encrypted", member.name);
  if (method != kStored && method != kDeflated)
    fail("its member {:?} is packed by method {}, and Tenet reads only stored and deflated ones", member.name,
         method);
  member.is_deflated = method == kDeflated;
  member.packed = packed_bytes(bytes, offset, packed_size);
  if (member.is_deflated ? member.size / kBestDeflateRatio > packed_size : member.size != packed_size)
    fail("its member {:?} claims {}, which its {} cannot hold", member.name, describe_bytes(member.size),
         describe_bytes(packed_size));
  return member;
}

}  // namespace

bool has_zip_magic(std::string_view bytes) {
  return bytes.starts_with(kLocalHeader) || bytes.starts_with(kEnd);
}

std::vector<ZipMember> list_zip(std::string_view bytes) {
  const Directory directory = find_directory(bytes);
  if (directory.entries > kMaxArchiveEntries)
    fail("it has {} members, and the limit is {}", directory.entries, kMaxArchiveEntries);
  std::vector<ZipMember> members;
  uint64_t packed = 0;
  uint64_t unpacked = 0;
  Cursor entries(bytes, directory.offset);
  for (uint64_t i = 0; i < directory.entries; ++i) {
    ZipMember member = read_entry(entries, bytes);
    packed += member.packed.size();
    if (packed > bytes.size()) fail("its members overlap");
    unpacked += member.size;
    if (!member.name.ends_with('/')) members.push_back(std::move(member));
  }
  if (unpacked > std::max(kAlwaysUnpackedBytes, kMaxUnpackedRatio * bytes.size())) {
    fail("it unpacks to {}, and the limit is {} or {} times its size; save it without compression",
         describe_bytes(unpacked), describe_bytes(kAlwaysUnpackedBytes), kMaxUnpackedRatio);
  }
  return members;
}

ZipReader::ZipReader(const ZipMember& member)
    : packed_(member.packed), unread_(member.size), expected_checksum_(member.checksum) {
  if (!member.is_deflated) return;
  inflater_.reset(new z_stream{}, [](z_stream* stream) {
    inflateEnd(stream);
    delete stream;
  });
  // A negative window size means that the stream has no header.
  if (inflateInit2(inflater_.get(), -MAX_WBITS) != Z_OK) throw std::bad_alloc();
}

void ZipReader::read(std::span<char> into) {
  if (into.size() > unread_) fail_damaged();
  if (into.empty()) return;
  if (inflater_) {
    inflate_into(into);
  } else {
    packed_.remove_prefix(packed_.copy(into.data(), into.size()));
  }
  checksum_ = crc32_z(checksum_, reinterpret_cast<const Bytef*>(into.data()), into.size());
  unread_ -= into.size();
  if (unread_ == 0 && checksum_ != expected_checksum_) fail("it is damaged: its checksum is wrong");
}

void ZipReader::inflate_into(std::span<char> into) {
  z_stream& stream = *inflater_;
  while (!into.empty()) {
    stream.next_in = reinterpret_cast<const Bytef*>(packed_.data());
    stream.avail_in = std::min(packed_.size(), kLongestStep);
    stream.next_out = reinterpret_cast<Bytef*>(into.data());
    stream.avail_out = std::min(into.size(), kLongestStep);
    const int status = inflate(&stream, Z_NO_FLUSH);
    packed_.remove_prefix(reinterpret_cast<const char*>(stream.next_in) - packed_.data());
    into = into.subspan(reinterpret_cast<char*>(stream.next_out) - into.data());
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && !(status == Z_STREAM_END && into.empty())) fail_damaged();
  }
}

}  // namespace tenet
