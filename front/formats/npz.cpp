#include "front/formats/npz.h"

#include "front/formats/npy.h"
#include "front/formats/zip.h"

namespace tenet {

std::vector<StoredTensor> list_npz(std::string_view bytes) {
  constexpr std::string_view kEnding = ".npy";
  std::vector<StoredTensor> tensors;
  for (const ZipMember& member : list_zip(bytes)) {
    const size_t stem = member.name.size() - (member.name.ends_with(kEnding) ? kEnding.size() : 0);
    tensors.push_back(
        {member.name.substr(0, stem), [member] { return read_npy(member.size, member.open()); }});
  }
  return tensors;
}

}  // namespace tenet
