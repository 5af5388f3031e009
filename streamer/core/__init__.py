"""What observations, models, definitions and mappings are. Nothing here reads or writes."""
