add_executable(checked_c checked_c.cpp)
target_link_libraries(checked_c PRIVATE tenet_fuzz)
