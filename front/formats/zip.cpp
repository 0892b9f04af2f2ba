#include "front/formats/zip.h"

#include <zip.h>

#include <algorithm>
#include <memory>

#include "front/formats/npy.h"
#include "support/file_bytes.h"
#include "support/limits.h"

namespace tenet {
namespace {

using ZipArchive = std::shared_ptr<zip_t>;

/// No deflate stream unpacks to more than this many times its size.
constexpr uint64_t kBestDeflateRatio = 1032;

[[noreturn]] void fail_with(const zip_error_t* error) {
  if (zip_error_code_zip(error) == ZIP_ER_MEMORY) throw std::bad_alloc();
  if (zip_error_code_zip(error) == ZIP_ER_CRC) fail("it is damaged: its checksum is wrong");
  fail("the zip archive is truncated or damaged");
}

ZipArchive open_zip(std::string_view bytes) {
  zip_error_t error{};
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  if (zip_t* archive = zip_open_from_source(source, ZIP_RDONLY, &error)) return {archive, zip_discard};
  zip_source_free(source);
  fail_with(&error);
}

Array read_member(zip_t* archive, const zip_stat_t& entry) {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(archive, entry.index, 0),
                                                               zip_fclose);
  if (!file) fail_with(zip_get_error(archive));
  return read_npy(entry.size, [&, unread = entry.size](std::span<char> into) mutable {
    const auto gives = [&](char* place, size_t count) { return zip_fread(file.get(), place, count); };
    unread -= into.size();
    char beyond = 0;  // libzip tests the checksum when it is asked to read past the end
    if (gives(into.data(), into.size()) != std::ssize(into) || (unread == 0 && gives(&beyond, 1) != 0))
      fail_with(zip_file_get_error(file.get()));
  });
}

void check_member(const zip_stat_t& entry) {
  if (entry.encryption_method != ZIP_EM_NONE) fail("its member {:?} is encrypted", entry.name);
  const bool is_deflated = entry.comp_method == ZIP_CM_DEFLATE;
  if (!is_deflated && entry.comp_method != ZIP_CM_STORE)
    fail("its member {:?} is packed by method {}, and Tenet reads only stored and deflated ones", entry.name,
         entry.comp_method);
  if (is_deflated ? entry.size / kBestDeflateRatio > entry.comp_size : entry.size != entry.comp_size)
    fail("its member {:?} claims {}, which its {} cannot hold", entry.name, describe_bytes(entry.size),
         describe_bytes(entry.comp_size));
}

}  // namespace

bool has_zip_magic(std::string_view bytes) {
  return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

std::vector<StoredTensor> list_zip(std::string_view bytes) {
  const ZipArchive archive = open_zip(bytes);
  const auto count = static_cast<uint64_t>(zip_get_num_entries(archive.get(), 0));
  if (count > kMaxArchiveEntries) fail("it has {} members, and the limit is {}", count, kMaxArchiveEntries);
  std::vector<StoredTensor> members;
  uint64_t packed = 0;
  uint64_t unpacked = 0;
  for (uint64_t index = 0; index < count; ++index) {
    zip_stat_t entry{};
    if (zip_stat_index(archive.get(), index, ZIP_FL_ENC_RAW, &entry) != 0 || entry.comp_size > bytes.size())
      fail_with(zip_get_error(archive.get()));
    check_member(entry);
    packed += entry.comp_size;
    if (packed > bytes.size()) fail("its members overlap");
    unpacked += entry.size;
    if (!std::string_view(entry.name).ends_with('/'))
      members.push_back({entry.name, [archive, entry] { return read_member(archive.get(), entry); }});
  }
  if (unpacked > std::max(kAlwaysUnpackedBytes, kMaxUnpackedRatio * bytes.size())) {
    fail("it unpacks to {}, and the limit is {} or {} times its size; save it without compression",
         describe_bytes(unpacked), describe_bytes(kAlwaysUnpackedBytes), kMaxUnpackedRatio);
  }
  return members;
}

}  // namespace tenet
