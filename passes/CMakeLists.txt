tenet_library(passes PUBLIC tenet_rules)
