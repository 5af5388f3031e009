"""Reading back what a feed left in a store."""


def counts(beliefs, model="m"):
    """Every key's lifetime counts. Empty if there is no such model."""
    entry = beliefs.store.catalog().entries.get(model)
    return beliefs.store.rows(entry) if entry and entry.model else {}


def steps(beliefs, model="m"):
    """By the Unix time at which a step starts, every key's counts in it."""
    entry = beliefs.store.catalog().entries[model]
    tables = {step: beliefs.store.rows(entry, step) for step in beliefs.store.steps(entry)}
    return {step * entry.model.step: table for step, table in tables.items() if table}
