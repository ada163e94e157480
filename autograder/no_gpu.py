"""Runs code that asks for a GPU on the CPU. Such an answer is right on Colab, and the grader has no GPU."""

import functools
import sys
from collections.abc import Callable
from typing import Any


def run_cuda_on_cpu(source: str) -> None:
    """Make this thread use the CPU in the place of CUDA, if `source` names it. Import torch first."""
    # Redirecting slows every torch call, so it is done only for code that needs it.
    if "cuda" in source and "torch" in sys.modules:
        _redirect(sys.modules["torch"])


@functools.cache
def _redirect(torch: Any) -> None:
    def on_cpu(value: object) -> object:
        names_a_gpu = isinstance(value, str | torch.device) and str(value).partition(":")[0] == "cuda"
        return "cpu" if names_a_gpu else value

    class OnCpu(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(
            self, function: Callable[..., Any], types: object, args: Any = (), kwargs: Any = None
        ) -> Any:
            if function is torch.Tensor.cuda:
                return args[0]
            kwargs = {name: on_cpu(value) for name, value in (kwargs or {}).items()}
            return function(*map(on_cpu, args), **kwargs)

    OnCpu().__enter__()
    torch.cuda.synchronize = lambda device=None: None
