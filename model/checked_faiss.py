"""FAISS, imported only if one build of it is installed: they all write the same files."""

from importlib.metadata import distributions

from query2box.model.errors import SettingError

__all__ = ["faiss"]

_BUILDS = ("faiss-cpu", "faiss-gpu", "faiss-gpu-cu11", "faiss-gpu-cu12", "faiss-gpu-cuvs")

if len(_installed := [name for name in _BUILDS if any(distributions(name=name))]) > 1:
    raise SettingError(
        f"{' and '.join(_installed)} are installed together, and overwrite each other's files. "
        f"Run `pip uninstall -y {' '.join(_installed)}`, and then install only one: "
        "`pip install faiss-gpu` or `pip install faiss-cpu`."
    )

import faiss  # noqa: E402
