"""The model folder: `model.json`, and the safetensors files that it names and checksums.

Those files carry the model's id in their names, and `model.json` is put in place last. So one rename
replaces a model, a crash leaves the old one whole, and no file changes under a process that maps it.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.numpy import save_file

from query2box.model.arrays import Arrays
from query2box.model.calibration import Calibration
from query2box.model.errors import ModelError
from query2box.model.graph import Graph
from query2box.model.links import Links
from query2box.model.manifest import FORMAT_VERSION, Architecture, Manifest
from query2box.model.mapping import mapped_arrays
from query2box.model.records import arrays_of, rebuilt
from query2box.model.scan_index import Codes
from query2box.model.trained import TrainedModel
from query2box.model.vocabulary import Vocabulary

MANIFEST = "model.json"
_PARTS = ("weights", "index", "links", "entities", "relations", "facts")
_OUR_FILE = re.compile(rf"({'|'.join(_PARTS)})-[0-9a-f]{{12}}\.safetensors")
_STAGING = ".query2box-writing-"


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse, before any training, a place where saving would fail or do harm."""
    try:
        if folder.is_symlink() and not folder.exists():
            raise ModelError(f"{folder} is a link to nothing. Remove it, or choose another --out.")
        if holds_model(folder):
            if not overwrite:
                raise ModelError(f"{folder} already holds a model. Add --overwrite to replace it.")
        elif folder.exists() and not (folder.is_dir() and all(map(_is_leftover, folder.iterdir()))):
            raise ModelError(
                f"{folder} exists and is not a model, so it is never replaced. Choose another --out."
            )
        nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        tempfile.TemporaryDirectory(prefix=_STAGING, dir=nearest).cleanup()
    except OSError as error:
        raise ModelError(f"Cannot write a model to {folder}: {error.strerror}.") from None


def save_model(
    model: TrainedModel, folder: Path, overwrite: bool = False, extras: Mapping[str, bytes] = {}
) -> str:
    """Write the model atomically, and return its id. `extras` are files for people to read.

    Other files in the folder are left alone.
    """
    contents = _contents(model)
    if not all(map(_finite, contents)):
        raise ModelError(f"The weights hold NaN or infinity, so nothing was written to {folder}.")
    check_destination(folder, overwrite)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        exists = folder.exists()
        # Inside a folder that exists, as it may be a mount point that nothing can be renamed onto.
        with tempfile.TemporaryDirectory(prefix=_STAGING, dir=folder if exists else folder.parent) as scratch:
            staged = Path(scratch, "model")
            manifest = _stage(model, contents, staged, extras)
            if exists:
                for name in (*manifest.files, MANIFEST, *extras):
                    (staged / name).replace(folder / name)
            else:
                staged.rename(folder)
        flush(folder)
        for file in folder.iterdir():
            if _OUR_FILE.fullmatch(file.name) and file.name not in manifest.files:
                file.unlink()
    except (OSError, SafetensorError) as error:
        raise ModelError(f"Cannot write a model to {folder}: {error}") from None
    return manifest.id


def delete_model(folder: Path, extras: Collection[str]) -> None:
    """Remove our files, and the folder too unless it holds others."""
    for path in folder.iterdir():
        if path.name.startswith(_STAGING):
            shutil.rmtree(path)
        elif path.name in (MANIFEST, *extras) or _OUR_FILE.fullmatch(path.name):
            path.unlink()
    with suppress(OSError):
        folder.rmdir()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        fields = json.loads(path.read_bytes())
        if isinstance(version := fields["format_version"], int) and version > FORMAT_VERSION:
            raise ModelError(
                f"{folder} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade query2box to open it."
            )
        manifest = Manifest.model_validate(fields)
    except (FileNotFoundError, NotADirectoryError):
        cause = f"it has no {MANIFEST}" if folder.exists() else "there is no such folder"
        raise ModelError(f"No model at {folder}: {cause}. `query2box train` writes one.") from None
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, ValidationError):
        raise _damaged(path, "it is not a query2box manifest") from None
    checksums = [manifest.files.get(_file_name(part, manifest.id), "") for part in _PARTS]
    if manifest.id != _model_id(manifest.architecture, checksums):
        raise _damaged(path, "its settings and checksums do not match its id")
    return manifest


def load_model(folder: Path) -> TrainedModel:
    """Check every file, and map it into memory, so that processes share one copy."""
    manifest = read_manifest(folder)
    names = [_file_name(part, manifest.id) for part in _PARTS]
    weights, index, links, entities, relations, facts = (
        _map(folder / name, manifest.files[name]) for name in names
    )
    return TrainedModel(
        architecture=manifest.architecture,
        weights=weights,
        links=rebuilt(Links, links),
        calibration=rebuilt(Calibration, links, "calibration."),
        codes=rebuilt(Codes, index),
        entities=rebuilt(Vocabulary, entities, kind="entity"),
        relations=rebuilt(Vocabulary, relations, kind="relation"),
        graph=Graph(*(facts[name] for name in Graph._fields)),
        valid_facts=facts["valid"],
        training=manifest.training,
        validation=manifest.validation,
        id=manifest.id,
        format_version=manifest.format_version,
    )


def _contents(model: TrainedModel) -> list[Arrays]:
    """Of each of `_PARTS`."""
    facts = {**model.graph._asdict(), "valid": model.valid_facts}
    links = arrays_of(model.links) | arrays_of(model.calibration, "calibration.")
    vocabularies = model.entities, model.relations
    return [model.weights, arrays_of(model.codes), links, *map(arrays_of, vocabularies), facts]


def _stage(
    model: TrainedModel, contents: list[Arrays], staged: Path, extras: Mapping[str, bytes]
) -> Manifest:
    staged.mkdir()
    for part, arrays in zip(_PARTS, contents, strict=True):
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, staged / part)
        (staged / part).chmod(staged.stat().st_mode & 0o666)  # safetensors ignores the umask
    checksums = [_checksum(staged / part) for part in _PARTS]
    id = _model_id(model.architecture, checksums)
    names = [(staged / part).rename(staged / _file_name(part, id)).name for part in _PARTS]
    manifest = Manifest(
        id=id,
        architecture=model.architecture,
        training=model.training,
        validation=model.validation,
        files=dict(zip(names, checksums, strict=True)),
    )
    (staged / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
    for name, content in extras.items():
        (staged / name).write_bytes(content)
    for path in (*staged.iterdir(), staged):
        flush(path)
    return manifest


def _map(path: Path, checksum: str) -> Arrays:
    try:
        if _checksum(path) != checksum:
            raise _damaged(path, f"its checksum is not the one in {MANIFEST}")
        arrays = mapped_arrays(path)
    except FileNotFoundError:
        raise _damaged(path, "it is missing") from None
    except (OSError, SafetensorError) as error:
        raise ModelError(f"Cannot read {path}: {error}") from None
    if not _finite(arrays):
        raise _damaged(path, "it holds NaN or infinity")
    return arrays


def _finite(arrays: Arrays) -> bool:
    return all(np.isfinite(array.sum()) for array in arrays.values() if array.dtype.kind == "f")


def holds_model(folder: Path) -> bool:
    """Damaged or newer models count, but another program's `model.json` does not."""
    try:
        return bool(json.loads((folder / MANIFEST).read_bytes())["format"] == "query2box")
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _is_leftover(path: Path) -> bool:
    """From a write that was killed, or the file system's own, at the root of a fresh volume."""
    return path.name.startswith(_STAGING) or bool(_OUR_FILE.fullmatch(path.name)) or path.name == "lost+found"


def _file_name(part: str, id: str) -> str:
    return f"{part}-{id}.safetensors"


def _model_id(architecture: Architecture, checksums: list[str]) -> str:
    settings = json.dumps(architecture.model_dump(exclude_unset=True), sort_keys=True)
    return hashlib.sha256(" ".join([settings, *checksums]).encode()).hexdigest()[:12]


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _damaged(path: Path, cause: str) -> ModelError:
    return ModelError(f"{path} is damaged: {cause}. Copy the model again, or train it again.")
