"""From columns to one commit: the tally, the rule for ids, and retries."""
