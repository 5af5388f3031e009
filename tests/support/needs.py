import os
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from scripts.programs import Missing


@contextmanager
def needed() -> Iterator[None]:
    """Skip the test if the block finds that a program cannot be had; with CI=true, fail it."""
    try:
        yield
    except Missing as error:
        if os.environ.get("CI") == "true":
            pytest.fail(f"CI=true allows no skip: {error}", pytrace=False)
        pytest.skip(f"NOT TESTED: {error}")
