find_package(LLVM REQUIRED CONFIG)
if(LLVM_VERSION_MAJOR LESS 22)
  message(FATAL_ERROR "Tenet needs LLVM 22 or later, and found ${LLVM_PACKAGE_VERSION}")
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)

# A program with the property TENET_STATIC_LLVM takes only the parts of LLVM that it uses.
llvm_map_components_to_libnames(llvm_parts orcjit passes asmparser X86 AArch64 NVPTX)
add_library(tenet_llvm_parts INTERFACE)
target_link_libraries(tenet_llvm_parts INTERFACE ${llvm_parts})
set(llvm $<IF:$<BOOL:$<TARGET_PROPERTY:TENET_STATIC_LLVM>>,tenet_llvm_parts,LLVM>)

add_subdirectory(simulator)
add_subdirectory(mpi)
tenet_library(backends EXCEPT simulator mpi APART devices/mpi.cpp PUBLIC tenet_passes tenet_support
              PRIVATE ${llvm} OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
set_source_files_properties(devices/mpi.cpp PROPERTIES COMPILE_DEFINITIONS TENET_MPI_LIBRARIES=${mpi_libraries})
add_dependencies(tenet_backends tenet_simulator)
# Cached code counts only for the compiler that made it.
tenet_fingerprint(tenet_backends compiler_fingerprint support ir rules passes backends)
