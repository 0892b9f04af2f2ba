# Names every dependency that is missing, where each folder's own search would stop at the first.

set(missing)
# tenet_needs(TITLE ARGUMENTS...), with the arguments of find_package.
function(tenet_needs title name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    set(missing "${missing}\n  ${title}" PARENT_SCOPE)
  endif()
endfunction()

tenet_needs("LLVM 22.1 (llvmdev)" LLVM 22.1 CONFIG)
tenet_needs("Z3 5.1 (libz3)" Z3 5.1 CONFIG)
tenet_needs("ONNX with Protobuf (libonnx, libprotobuf)" ONNX CONFIG)
tenet_needs("Abseil (libabseil)" absl CONFIG)
tenet_needs("zlib (zlib)" ZLIB)
tenet_needs("libzip (libzip)" libzip CONFIG)
tenet_needs("fmt (fmt)" fmt CONFIG)
tenet_needs("CLI11 (cli11)" CLI11 CONFIG)
tenet_needs("nlohmann/json (nlohmann_json)" nlohmann_json CONFIG)
tenet_needs("a C++ compiler with OpenMP (cxx-compiler)" OpenMP COMPONENTS CXX)
if(missing)
  message(FATAL_ERROR "Tenet cannot be built without these, whose conda-forge packages are in brackets:${missing}\n"
                      "Install them, and add their prefix to CMAKE_PREFIX_PATH. A built wheel or archive needs none.")
endif()
