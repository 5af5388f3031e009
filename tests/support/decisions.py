"""Filling a model for the tests of decisions."""


def fill(beliefs, model="m", time=None, **results):
    """Each keyword is a key, with (successes, trials) for a coin or counts by category."""
    for key, result in results.items():
        if isinstance(result, dict):
            beliefs.observe(model, key, counts=result, time=time)
        else:
            beliefs.observe(model, key, successes=result[0], trials=result[1], time=time)


def column(answer, name):
    return [getattr(key, name) for key in answer.keys]
