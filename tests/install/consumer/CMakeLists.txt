cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(TENET_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(tenet GIT_REPOSITORY ${TENET_GIT_URL} GIT_TAG ${TENET_GIT_TAG})
  FetchContent_MakeAvailable(tenet)
else()
  find_package(tenet 0.1 REQUIRED)
endif()

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE tenet::tenet)
