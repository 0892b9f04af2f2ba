#include "backends/runtime/fences.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "backends/runtime/memory.h"
#include "ir/eval/arithmetic.h"

namespace tenet {
namespace {

constexpr int64_t kAlignment = Array::kAlignment;
/// How far from a buffer a write is looked for, on a side that has no guard page.
constexpr int64_t kMargin = 256;
constexpr std::byte kUntouched{0xc3};

}  // namespace

std::byte poison_for(int64_t run) { return std::byte(run % 2 == 0 ? 0x5a : 0xa5); }

/// Room for one buffer at a time.
class Fences::Enclosure {
 public:
  std::span<std::byte> place(int64_t bytes, bool at_end) {
    const int64_t page = sysconf(_SC_PAGESIZE);
    if (std::ssize(room_) < bytes + kMargin) {
      const int64_t size = round_up(bytes + kMargin, page);
      pages_ = Pages(size + 2 * page, Pages::Use::Part);
      room_ = {pages_.data() + page, static_cast<size_t>(size)};
      if (mprotect(pages_.data(), page, PROT_NONE) != 0 ||
          mprotect(room_.data() + size, page, PROT_NONE) != 0)
        fail<MissingError>("cannot protect the pages around a buffer");
    }
    const int64_t start = at_end ? std::ssize(room_) - round_up(bytes, kAlignment) : 0;
    const int64_t before = std::min(start, kMargin);
    margins_ = {room_.subspan(start - before, before),
                room_.subspan(start + bytes, std::min(std::ssize(room_) - start - bytes, kMargin))};
    for (const std::span<std::byte> margin : margins_) std::ranges::fill(margin, kUntouched);
    return room_.subspan(start, bytes);
  }

  bool is_intact() const {
    return std::ranges::all_of(margins_, [](std::span<std::byte> margin) {
      return std::ranges::count(margin, kUntouched) == std::ssize(margin);
    });
  }

 private:
  Pages pages_;
  std::span<std::byte> room_;
  std::array<std::span<std::byte>, 2> margins_;
};

Fences::Fences() = default;
Fences::~Fences() = default;

void Fences::launch(CpuRuntime& runtime, CpuKernel kernel, std::span<const std::span<std::byte>> arguments,
                    const int64_t* variables, int64_t tasks, int64_t scratch_bytes, int64_t run) {
  const size_t count = arguments.size() + (scratch_bytes > 0 ? runtime.threads() : 0);
  while (enclosures_.size() < count) enclosures_.push_back(std::make_unique<Enclosure>());
  std::vector<std::byte*> places;
  for (size_t i = 0; i < count; ++i) {
    const bool is_scratch = i >= arguments.size();
    const std::span<std::byte> place =
        enclosures_[i]->place(is_scratch ? scratch_bytes : std::ssize(arguments[i]), run % 2 == 0);
    if (is_scratch) {
      std::ranges::fill(place, poison_for(run));
    } else {
      std::ranges::copy(arguments[i], place.begin());
    }
    places.push_back(place.data());
  }
  places.resize(arguments.size() + runtime.threads());
  runtime.launch_on_new_threads({kernel, places.data(), variables, tasks},
                                std::span(places).subspan(arguments.size()));

  for (size_t i = 0; i < count; ++i) {
    const std::string what = i < arguments.size() ? fmt::format("argument {}", i) : "scratch memory";
    if (!enclosures_[i]->is_intact()) fail<InternalError>("a kernel wrote outside its {}", what);
    if (i > 0 && i < arguments.size() && !std::equal(arguments[i].begin(), arguments[i].end(), places[i]))
      fail<InternalError>("a kernel wrote to its {}, which it may only read", what);
  }
  std::copy_n(places[0], arguments[0].size(), arguments[0].begin());
}

}  // namespace tenet
