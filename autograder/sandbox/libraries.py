"""The libraries that an answer may import, and what they need in order to work in a confined worker."""

import multiprocessing.context
import multiprocessing.pool
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

# By the names that are imported. Each is a dependency of the engine.
OFFERED = (
    "einops joblib matplotlib nltk numpy pandas scipy sklearn tokenizers torch tqdm transformers".split()
)
# Slow imports that few answers need. A spawner's twin makes them when the first such answer comes.
ON_DEMAND = {
    "matplotlib": ["matplotlib.pyplot", "matplotlib.backends.backend_agg"],
    "nltk": ["nltk"],
    "pandas": ["pandas"],
    "scipy": ["scipy.special", "scipy.sparse"],
    "sklearn": ["sklearn.feature_extraction.text", "sklearn.preprocessing"],
    "torch": ["torch"],
    "tqdm": ["tqdm.auto"],
    "transformers": ["transformers"],
}
VARIABLES = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # under pandas, Arrow's own pool reserves a gigabyte of addresses
    "JOBLIB_MULTIPROCESSING": "0",  # any `n_jobs` then runs in the answer's own process
    "MPLBACKEND": "agg",  # draws without a screen
}
_CORES = 2


def folders() -> list[Path]:
    """Return the folders of the standard library and of the installed packages."""
    names = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    names += [*site.getsitepackages(), *site.getsitepackages([sys.base_prefix])]
    # One environment may extend another. Not all of sys.path: an editable install puts the course there.
    names += [name for name in sys.path if Path(name).name in ("site-packages", "dist-packages")]
    if site.ENABLE_USER_SITE:
        names.append(site.getusersitepackages())
    return [Path(name) for name in dict.fromkeys(names)]


def first_files() -> list[Path]:
    """Return a file of the standard library, and the one that importing each offered library starts with."""
    specs = map(find_spec, ["decimal", *OFFERED])
    return [Path(spec.origin) for spec in specs if spec and spec.origin]


def not_yet_imported(packages: Iterable[str]) -> list[str]:
    """Return the modules that `ON_DEMAND` lists for these packages, and that this process lacks."""
    return [module for package in packages for module in ON_DEMAND[package] if module not in sys.modules]


def not_available(module: str) -> str:
    """Tell a student that the grader lacks `module`, and what it has."""
    return (
        f"{module!r} is not available where answers are graded. "
        f"You may import the standard library, {', '.join(OFFERED[:-1])} and {OFFERED[-1]}."
    )


class _ThreadContext(multiprocessing.context.BaseContext):
    """Hands out locks between threads. Those between processes are files in /dev/shm, which is closed."""

    def get_context(self, method: str | None = None) -> Self:  # type: ignore[override]
        return self

    def Lock(self) -> Any:
        return threading.Lock()


def adapt_thread_pools() -> None:
    """Make `ThreadPool` work under confinement, and give pools one default size on every machine."""

    def start(self: Any, processes: int | None = None, initializer: Any = None, initargs: Any = ()) -> None:
        multiprocessing.pool.Pool.__init__(self, processes, initializer, initargs, context=_ThreadContext())

    multiprocessing.pool.ThreadPool.__init__ = start  # type: ignore[method-assign]
    os.cpu_count = lambda: _CORES  # each thread's stack counts against the limit on memory
