#include "front/formats/safetensors.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <nlohmann/json.hpp>

#include "front/formats/npy.h"
#include "support/file_bytes.h"
#include "support/limits.h"

namespace tenet {
namespace {

using Json = nlohmann::json;

constexpr size_t kLengthBytes = 8;
constexpr std::string_view kMetadata = "__metadata__";

/// The format's names are Tenet's, in capitals.
std::string type_name(DType type) {
  std::string name(name_of(type));
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  return name;
}

DType type_named(const std::string& name) {
  for (const DType type : kMachineTypes) {
    if (name == type_name(type)) return type;
  }
  fail("its element type {:?} is not supported", name);
}

struct Entry {
  std::string name;
  std::optional<std::string> dtype;
  std::optional<Shape> shape;
  Ints offsets;
};

/// Takes the header as a stream of events, since a tree of it could be many times its size.
class HeaderReader final : public Json::json_sax_t {
 public:
  std::vector<Entry> entries;

  bool start_object(size_t /*size*/) override { return depth_ < InTensor ? enter() : refuse(); }
  bool start_array(size_t /*size*/) override {
    if (at_field("shape")) entries.back().shape.emplace();
    return at_field("shape") || at_field("data_offsets") ? enter() : refuse();
  }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(std::string& text) override {
    if (depth_ == InTensor) {
      field_ = text;
      return true;
    }
    in_metadata_ = text == kMetadata;
    if (in_metadata_) return true;
    if (entries.size() == kMaxArchiveEntries)
      fail("it has more than the limit of {} tensors", kMaxArchiveEntries);
    entries.push_back({text});
    return true;
  }

  bool string(std::string& text) override {
    if (at_field("dtype")) entries.back().dtype = text;
    return depth_ == InTensor || refuse();
  }

  bool number_unsigned(uint64_t value) override {
    if (depth_ != InList || value > INT64_MAX) return refuse();
    Ints& list = field_ == "shape" ? *entries.back().shape : entries.back().offsets;
    list.push_back(static_cast<int64_t>(value));
    if (field_ == "shape") check_rank(list.size());
    return entries.back().offsets.size() <= 2 || refuse();
  }

  bool null() override { return in_metadata_ || refuse(); }
  bool boolean(bool /*value*/) override { return refuse(); }
  bool number_integer(int64_t /*value*/) override { return refuse(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return refuse(); }
  bool binary(Json::binary_t& /*value*/) override { return refuse(); }
  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override {
    fail("its header is not JSON: see byte {} of it", position);
  }

 private:
  enum Depth : int { Outside, InHeader, InTensor, InList };

  bool at_field(std::string_view name) const { return depth_ == InTensor && !in_metadata_ && field_ == name; }
  bool enter() { return ++depth_, true; }
  bool leave() { return --depth_, true; }

  [[noreturn]] bool refuse() const {
    if (in_metadata_) fail("its {} must hold only strings", kMetadata);
    if (entries.empty()) fail("its header is not a JSON object");
    fail("its header's entry for {:?} is malformed", entries.back().name);
  }

  int depth_ = Outside;
  bool in_metadata_ = false;
  std::string field_;
};

/// The tensors must tile the data, so a small file cannot stand for a great many copies of its bytes.
void check_layout(std::vector<Entry>& entries, uint64_t data_bytes) {
  for (const Entry& entry : entries) {
    if (!entry.dtype || !entry.shape || entry.offsets.size() != 2 || entry.offsets[0] > entry.offsets[1])
      fail("its header's entry for {:?} needs a dtype, a shape and two ascending data_offsets", entry.name);
  }
  std::ranges::stable_sort(entries, {}, &Entry::offsets);
  int64_t end = 0;
  for (const Entry& entry : entries) {
    if (entry.offsets[0] != end)
      fail("its tensor {:?} {}", entry.name, entry.offsets[0] < end ? "overlaps another" : "follows a gap");
    end = entry.offsets[1];
  }
  if (std::cmp_not_equal(end, data_bytes)) {
    fail("it is {}: its tensors take {} bytes, and it has {}",
         std::cmp_greater(end, data_bytes) ? "truncated" : "too long", end, data_bytes);
  }
}

}  // namespace

bool looks_like_safetensors(std::string_view bytes) {
  return bytes.size() > kLengthBytes && bytes[kLengthBytes] == '{';
}

std::vector<StoredTensor> list_safetensors(std::string_view bytes) {
  if (!looks_like_safetensors(bytes)) fail("it is not a safetensors file, or it is truncated");
  uint64_t length = 0;
  std::memcpy(&length, bytes.data(), kLengthBytes);
  if (length > kMaxSafetensorsHeaderBytes) {
    fail("its header claims {}, and the limit is {}", describe_bytes(length),
         describe_bytes(kMaxSafetensorsHeaderBytes));
  }
  if (length > bytes.size() - kLengthBytes) fail("it is truncated: the header is incomplete");
  HeaderReader header;
  Json::sax_parse(bytes.substr(kLengthBytes, length), &header);
  const std::string_view data = bytes.substr(kLengthBytes + length);
  check_layout(header.entries, data.size());

  std::vector<StoredTensor> tensors;
  for (Entry& entry : header.entries) {
    const std::string_view values = data.substr(entry.offsets[0], entry.offsets[1] - entry.offsets[0]);
    tensors.push_back({std::move(entry.name), [dtype = *entry.dtype, shape = *entry.shape, values] {
                         return array_from_bytes(type_named(dtype), shape, values);
                       }});
  }
  return tensors;
}

std::string encode_safetensors(const Inputs& tensors) {
  if (tensors.contains(kMetadata)) fail("safetensors cannot hold a tensor named {}", kMetadata);
  Json entries = Json::object();
  size_t end = 0;
  for (const auto& [name, array] : tensors) {
    const size_t start = std::exchange(end, end + array.byte_count());
    entries[name] = {
        {"dtype", type_name(array.dtype())}, {"shape", array.shape()}, {"data_offsets", {start, end}}};
  }
  std::string header;
  try {
    header = entries.dump();
  } catch (const Json::type_error&) {
    fail("safetensors cannot hold a name that is not UTF-8");
  }
  header.append(-header.size() % kLengthBytes, ' ');  // aligns the data
  const uint64_t length = header.size();
  std::string bytes = std::string(reinterpret_cast<const char*>(&length), kLengthBytes) + header;
  bytes.reserve(bytes.size() + end);
  for (const auto& [name, array] : tensors) bytes += bytes_of(array);
  return bytes;
}

}  // namespace tenet
