"""Makes every source of random numbers in a worker repeat, those that ask the system for a seed too."""

import os
import random
import sys
from typing import Any

import numpy.random  # NumPy would import it on first use, in every worker

_entropy = random.Random()


def replace_entropy() -> None:
    """Make unseeded generators draw their seeds from one that `seed_all` sets, and not from the system."""
    seed_instance = random.Random.seed

    def seed_or_draw(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed_instance(self, _entropy.getrandbits(64) if a is None else a, version)

    replacements: list[tuple[Any, str, object]] = [
        (random.Random, "seed", seed_or_draw),
        (random, "seed", seed_or_draw.__get__(vars(random)["_inst"])),
        (random, "_urandom", _entropy.randbytes),  # SystemRandom, `secrets`, and NumPy's unseeded generators
        (os, "urandom", _entropy.randbytes),
    ]
    if torch := sys.modules.get("torch"):
        replacements.append(
            (torch, "seed", lambda: torch.manual_seed(_entropy.getrandbits(63)).initial_seed())
        )
    for owner, name, replacement in replacements:
        setattr(owner, name, replacement)


def seed_all(seed: int) -> None:
    """Seed the global generators of Python, NumPy and torch, and the source of all further seeds."""
    _entropy.seed(seed + 1)
    random.seed(seed)
    numpy.random.seed(seed % (1 << 32))
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
