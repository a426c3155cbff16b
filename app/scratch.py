"""The service's own folder, for its copy of the model and its workers' metrics."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from query2box.model.errors import SettingError

_PREFIX = "query2box-serve-"


@contextmanager
def scratch_folder(parent: Path | None) -> Iterator[Path]:
    """It is locked while in use, which tells it apart from those that killed services left behind."""
    with ExitStack() as stack:
        try:
            folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        except OSError as error:
            raise SettingError(
                f"Cannot write to {parent or 'a temporary folder'}: {error.strerror}. "
                "Give --scratch a folder with room for two copies of the model."
            ) from None
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        stack.enter_context(locked(folder))
        (folder / "models").mkdir()
        _remove_abandoned(folder.parent)
        yield folder


@contextmanager
def locked(folder: Path, wait: bool = True) -> Iterator[None]:
    """Across processes. The kernel releases the lock of one that dies."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _remove_abandoned(parent: Path) -> None:
    for models in parent.glob(f"{_PREFIX}*/models"):  # a folder without it may be too new to be locked
        with suppress(OSError), locked(models.parent, wait=False):
            shutil.rmtree(models.parent)
