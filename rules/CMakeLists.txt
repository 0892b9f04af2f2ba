tenet_library(rules PUBLIC tenet_ir)
tenet_embed(tenet_rules rule_table_files tables/*.rules)
