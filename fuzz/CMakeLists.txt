find_package(Threads REQUIRED)

tenet_library(fuzz PUBLIC tenet_front PRIVATE Threads::Threads)
