"""Whether traffic was shared out as planned: the check for a sample ratio mismatch."""

from scipy import special

from streamer.inference.posterior import Floats

ALARM = 0.001  # strict, because the check is repeated at every look


def check_split(trials: Floats, shares: Floats) -> tuple[float, float, bool]:
    """Pearson's χ² of the trials against the planned shares, its p-value, and whether to warn.

    >>> import numpy as np
    >>> chi2, p, warn = check_split(np.array([5200.0, 4800.0]), np.array([0.5, 0.5]))
    >>> chi2, round(p, 8), warn
    (16.0, 6.334e-05, True)
    """
    expected = shares * trials.sum()
    if not expected.all():
        return 0.0, 1.0, False
    chi2 = float(((trials - expected) ** 2 / expected).sum())
    # χ² overreacts to a trial or two where far less than one was expected, so G must agree.
    g = 2 * special.xlog1py(trials, (trials - expected) / expected).sum()
    p, p_of_g = special.chdtrc(len(trials) - 1, [chi2, max(g, 0)])
    return chi2, float(p), bool(max(p, p_of_g) < ALARM)
