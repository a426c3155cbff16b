"""The service maps its own copy of a model, and never the operator's files.

A mapped file that is overwritten changes the answers, and one that is truncated kills the process. The
copy is made once for all workers, so they still share its memory, and it is there for a worker that
starts while the operator's path holds something broken.
"""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from query2box.app.scratch import locked
from query2box.model.engine import Engine
from query2box.model.errors import ModelError
from query2box.model.folder import MANIFEST, read_manifest


class ModelCopies:
    """`current` links to the last copy that a worker loaded. Workers take turns, under a lock."""

    def __init__(self, source: Path, folder: Path, load: Callable[[Path], Engine]) -> None:
        self._source, self._folder, self._load = source, folder, load
        self._current = folder / "current"

    def current_id(self) -> str | None:
        return self._current.readlink().name.partition("-")[0] if self._current.is_symlink() else None

    def load_current(self) -> Engine:
        with locked(self._folder):
            return self._load(self._current) if self._current.exists() else self._adopt()

    def load_if_new(self) -> Engine | None:
        """The source's model, unless it is the current one."""
        with locked(self._folder):
            return None if read_manifest(self._source).id == self.current_id() else self._adopt()

    def _adopt(self) -> Engine:
        try:
            copy = self._copy()
            try:
                engine = self._load(copy)
            except ModelError as error:  # name the file that the operator can mend
                raise ModelError(str(error).replace(str(copy), str(self._source))) from None
            link = copy / "link"
            link.symlink_to(copy.name)
            link.replace(self._current)
            return engine
        finally:
            self._remove_others()

    def _copy(self) -> Path:
        manifest = read_manifest(self._source)
        try:
            copy = Path(tempfile.mkdtemp(prefix=f"{manifest.id}-", dir=self._folder))
            (copy / MANIFEST).write_text(manifest.model_dump_json(exclude_unset=True), encoding="utf-8")
            for name in (Path(file).name for file in manifest.files):
                with suppress(FileNotFoundError):  # loading says which file is missing
                    shutil.copyfile(self._source / name, copy / name)
        except OSError as error:
            raise ModelError(
                f"Cannot copy {self._source} for serving: {error}. "
                "It must be readable, and --scratch needs room for two copies."
            ) from None
        return copy

    def _remove_others(self) -> None:
        """A removed file lives on for as long as a worker maps it."""
        for entry in self._folder.iterdir():
            if entry.resolve() != self._current.resolve():
                shutil.rmtree(entry, ignore_errors=True)
