"""The belief about a mean: a Bayesian bootstrap, with a phantom amount for the unseen tail.

Under Dirichlet(1, …, 1) weights on N amounts whose central moments are m₂ and m₃, their mean has
the variance m₂/(N + 1) and the third moment 2m₃/((N + 1)(N + 2)). docs/maths/amounts.md has more.
"""

import numpy as np
from scipy import special

from streamer.inference.buckets import Floats
from streamer.inference.samples import Samples, on_their_side


def mean_interval(samples: Samples, level: float) -> tuple[Floats, Floats]:
    """Never narrower than Student's, which is the wider for a handful. Infinite below n = 2."""
    s, tail = samples, (1 - level) / 2
    z, third = -special.ndtri(tail), _third_moment(s)
    sizes, back = np.unique(np.floor(s.effective.clip(2, 1_000) + 1e-9), return_inverse=True)
    half = -special.stdtrit(sizes - 1, tail)[back] * np.sqrt(s.variance / s.effective.clip(1))
    low = np.minimum(_at(s, third, s.floor, -z), s.mean - half)
    high = np.maximum(_at(s, third, s.ceiling, z), s.mean + half)
    low, high = (on_their_side(end, s.lowest, s.highest) for end in (low, high))
    return np.where(s.effective < 2, -np.inf, low), np.where(s.effective < 2, np.inf, high)


def draw_means(samples: Samples, size: int, rng: np.random.Generator) -> Floats:
    """`size` draws of each sample's mean, one draw of them all in a row.

    Low draws lean on the floor and high ones on the ceiling, as the interval's ends do. A sample
    of equal amounts always draws that amount, unless `sharing_phantoms` has given it some room.
    """
    z, third = rng.standard_normal((size, len(samples))), _third_moment(samples)
    low, high = (_at(samples, third, phantom, z) for phantom in (samples.floor, samples.ceiling))
    draws: Floats = low + special.ndtr(z) * (high - low)
    return draws


def _third_moment(s: Samples) -> Floats:
    """The skewness of the cells, at the exact variance."""
    n = s.effective.clip(1)

    def average(values: Floats) -> Floats:
        found: Floats = np.bincount(s.owners, s.counts * values, len(s)) / n
        return found

    apart = s.middles - s.mean[s.owners]
    apart -= average(apart)[s.owners]
    second, third = average(apart * apart), average(apart * apart * apart)
    result: Floats = (
        third * (s.variance * (n - 1) / n / np.where(second > 0, second, np.inf)) ** 1.5
    )
    return result


def _at(s: Samples, third: Floats, phantom: Floats, z: Floats | float) -> Floats:
    """The posterior's quantile at the normal score z: a Gamma's, by Wilson and Hilferty's cube."""
    n, size = s.effective, s.effective + 1
    second, shift = s.variance * (n - 1) / n.clip(1), (phantom - s.mean) / size
    m2 = n * (second / size + shift**2)
    m3 = n * ((third - 3 * shift * second) / size + (n - 1) * shift**3)
    deviation = np.sqrt(m2 / (size + 1))
    skew = 2 * m3 / ((size + 1) * (size + 2)) / np.where(deviation > 0, deviation, np.inf) ** 3
    k = skew.clip(-2, 2) / 6
    u = z - k
    value = s.mean + shift + deviation * u * (1 + k * u + (k * u) ** 2 / 3)
    result: Floats = value.clip(np.minimum(s.floor, s.mean), np.maximum(s.ceiling, s.mean))
    return result
