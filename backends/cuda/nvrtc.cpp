#include "backends/cuda/nvrtc.h"

#include <array>

#include "support/error.h"
#include "support/shared_object.h"

namespace tenet::cuda {
namespace {

constexpr size_t kLongestComplaint = 2000;
constexpr int kOutOfMemory = 1;
constexpr int kCompilationFailed = 6;
constexpr int kBuiltinsFailed = 7;

using Program = struct OpaqueProgram*;

class Nvrtc {
 public:
  static const Nvrtc& get() {
    static const Nvrtc kLoaded;
    return kLoaded;
  }

  template <class... Parameters>
  [[nodiscard]] int attempt(const char* symbol, Parameters... arguments) const {
    return library_.function<int(Parameters...)>(symbol)(arguments...);
  }

  void call(const char* symbol, auto... arguments) const { check(symbol, attempt(symbol, arguments...)); }

  void check(const char* symbol, int status, std::string_view log = "") const {
    if (status == 0) return;
    const std::string reason = fmt::format("{} gave {}\n{}", symbol,
                                           library_.function<const char*(int)>("nvrtcGetErrorString")(status),
                                           log.substr(0, kLongestComplaint));
    if (status == kOutOfMemory || status == kBuiltinsFailed)
      fail<MissingError>("NVRTC does not work: {}", reason);
    fail<InternalError>("NVRTC {}: {}", status == kCompilationFailed ? "rejects a kernel" : "failed", reason);
  }

  std::string version() const {
    int major = 0;
    int minor = 0;
    call("nvrtcVersion", &major, &minor);
    return fmt::format("{}.{}", major, minor);
  }

  /// Each size counts the terminating zero.
  std::string text(Program program, const char* size_symbol, const char* text_symbol) const {
    size_t size = 0;
    call(size_symbol, program, &size);
    std::string result(size, '\0');
    call(text_symbol, program, result.data());
    return result.substr(0, result.find('\0'));
  }

 private:
  Nvrtc()
      : library_("NVRTC, which is part of the CUDA 13 toolkit",
                 std::array<std::string, 2>{"libnvrtc.so.13", "/usr/local/cuda/lib64/libnvrtc.so.13"}) {
    // NVRTC opens its builtins by name, and so misses them in a folder that the loader does not search.
    library_.load_sibling("libnvrtc-builtins.so." + version());
  }

  SharedObject library_;
};

/// NVRTC 13.0 may mark bytes of a widened load as unused and then use them, and the assembler believes it. As
/// a comment, the mask still tells the simulator which bytes need not exist.
std::string without_byte_masks(std::string ptx) {
  constexpr std::string_view kComment = "// ";
  for (size_t at = 0; (at = ptx.find(".pragma \"used_bytes_mask ", at)) != std::string::npos;
       at += kComment.size() + 1)
    ptx.insert(at, kComment);
  return ptx;
}

}  // namespace

std::string nvrtc_version() { return "NVRTC " + Nvrtc::get().version(); }

std::string compile_to_ptx(const std::string& source, int architecture) {
  const Nvrtc& nvrtc = Nvrtc::get();
  Program program = nullptr;
  const char* const* no_headers = nullptr;
  nvrtc.call("nvrtcCreateProgram", &program, source.c_str(), "kernels.cu", 0, no_headers, no_headers);

  const std::string target = fmt::format("--gpu-architecture=compute_{}", architecture);
  // Its own cache would start the driver, and so keep this process from forking others that use it.
  const std::array options{target.c_str(),     "--fmad=false", "--ftz=false", "--prec-div=true",
                           "--prec-sqrt=true", "--minimal",    "--no-cache",  "-w"};
  const int status =
      nvrtc.attempt("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data());
  std::string output = status == 0 ? nvrtc.text(program, "nvrtcGetPTXSize", "nvrtcGetPTX")
                                   : nvrtc.text(program, "nvrtcGetProgramLogSize", "nvrtcGetProgramLog");
  nvrtc.call("nvrtcDestroyProgram", &program);
  nvrtc.check("nvrtcCompileProgram", status, output);
  return without_byte_masks(std::move(output));
}

}  // namespace tenet::cuda
