"""Named random streams from one seed, so that changing one setting never redraws another stream."""

import zlib
from functools import lru_cache

import numpy as np

from .lazy_dataclass import dataclass
from .sample import Array

# The offset between repetitions in a stream: 2¹²⁸ over the golden ratio, as in numpy's `jumped`.
_STRIDE = 0x9E3779B97F4A7C15F39CC0605CEDC835


@dataclass(frozen=True)
class RandomStreams:
    """The random streams of one repetition, or of a range of repetitions along a leading axis."""

    seed: int
    repetitions: int | range = 0

    def draw_uniform(self, name: str, n: int, column_count: int) -> Array:
        """Return (..., n, column_count) draws in the open interval (0, 1). A larger `n` adds rows.

        Sources transform these instead of using numpy's distributions: only the raw bits are
        stable across numpy releases, and a saved seed must reproduce its sample.
        """
        requested = self.repetitions
        repetitions = requested if isinstance(requested, range) else range(requested, requested + 1)
        bit_generator = self._create_bit_generator(name, repetitions.start)
        raw = np.empty((len(repetitions), n, column_count), np.uint64)
        for repetition in raw:
            repetition[:] = bit_generator.random_raw((n, column_count))
            bit_generator.advance(_STRIDE * repetitions.step - n * column_count)
        draws = ((raw >> np.uint64(12)) + 0.5) * 2.0**-52
        return draws if isinstance(requested, range) else draws[0]

    def draw_normal(self, name: str, n: int, column_count: int) -> Array:
        """Return (..., n, column_count) standard normal draws, by the Box–Muller transform."""
        u = self.draw_uniform(name, n, 2 * column_count)
        draws: Array = np.sqrt(-2 * np.log(u[..., ::2])) * np.cos(2 * np.pi * u[..., 1::2])
        return draws

    def draw_permutation(self, name: str, n: int) -> Array:
        """Return (..., n) random permutations of `range(n)`."""
        return np.argsort(self.draw_uniform(name, n, 1)[..., 0], axis=-1)

    def _create_bit_generator(self, name: str, repetition: int) -> np.random.PCG64DXSM:
        bit_generator = np.random.PCG64DXSM(_get_seed_sequence(name, self.seed))
        bit_generator.advance(_STRIDE * repetition)
        return bit_generator


@lru_cache(maxsize=64)
def _get_seed_sequence(name: str, seed: int) -> np.random.SeedSequence:
    """Return the hashed seed of a stream, which all its repetitions share."""
    return np.random.SeedSequence([zlib.crc32(name.encode()), seed])
