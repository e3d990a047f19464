"""Loads utrace.torch when the program imports torch. `utrace run` puts this folder on PYTHONPATH.

Every Python of the job runs this, so it imports nothing that the interpreter has not loaded already.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _import_hook() -> None:
    from importlib import import_module, machinery, util

    # The job's Python need not have the package on its path.
    if "utrace" not in sys.modules and util.find_spec("utrace") is None:
        spec = machinery.PathFinder.find_spec("utrace", [os.path.dirname(os.path.dirname(_FOLDER))])
        if spec is not None and spec.loader is not None:
            sys.modules["utrace"] = util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules["utrace"])
    import_module("utrace.torch")


class _TorchWatcher:
    """A finder that finds nothing of its own. It has the hook imported once `import torch` has finished."""

    is_finding = False

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "torch" or self.is_finding:
            return None
        from importlib.util import find_spec

        self.is_finding = True
        try:
            spec = find_spec(name)
        finally:
            self.is_finding = False
        if spec is None or not hasattr(spec.loader, "__dict__") or isinstance(spec.loader, type):
            return spec
        loader = spec.loader

        def exec_module(module: ModuleType) -> None:
            del vars(loader)["exec_module"]
            loader.exec_module(module)  # type: ignore[union-attr]
            if module.__name__ != "torch":
                return
            try:
                _import_hook()
            except Exception as error:  # The job must go on.
                print(f"utrace: PyTorch's collectives are not recorded: {error!r}", file=sys.stderr)

        vars(loader)["exec_module"] = exec_module
        return spec


def _run_hidden_sitecustomize() -> None:
    """Python runs only the first sitecustomize on its path, so the user's or the system's is run from here."""
    sys.path[:] = [entry for entry in sys.path if entry != _FOLDER]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


sys.meta_path.insert(0, _TorchWatcher())
_run_hidden_sitecustomize()
