tenet_library(rules PUBLIC tenet_ir)
tenet_embed(tenet_rules rule_table_files tables/*.rules)
tenet_embed(tenet_rules gradient_table_files tables/gradient/*.rules)
tenet_embed(tenet_rules sharding_table_files tables/sharding/*.rules)
