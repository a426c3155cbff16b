"""From a path to its bytes, and from bytes to text."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, AnyStr

import charset_normalizer
import pyarrow as pa

from query2box.model.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the strictest first
BLOCK_SIZE = 1 << 20
ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


def error_at(path: Path, line: int, problem: str, unit: str = "line") -> InputError:
    return InputError(f"{path}, {unit} {line}: {problem}")


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise InputError(f"{path}: the archive holds {len(names)} files. Unpack it, and name the folder.")
        return archive.open(names[0])


DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: io.BufferedReader(pa.input_stream(path, compression="zstd")),
    ".zip": _open_zip,
}


def plain_name(path: Path) -> Path:
    """The file's name in lower case, less the suffix of its compression."""
    name = Path(path.name.lower())
    return name.with_suffix("") if name.suffix in DECOMPRESSORS else name


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if not path.is_file():  # a pipe would lose what the first of several passes reads
        raise InputError(f"{path}: not a regular file. Name a saved file, not a folder or a pipe.")
    opener = DECOMPRESSORS.get(path.suffix.lower(), partial(Path.open, mode="rb"))
    try:
        with opener(path) as stream:
            yield stream
    except (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path}: cannot be read ({error}). Check that it is whole, and is what its name says."
        ) from error


def blocks_of(stream: IO[AnyStr]) -> Iterator[AnyStr]:
    """Runs of whole lines."""
    while block := stream.read(BLOCK_SIZE):
        yield block + stream.readline()


def choose_encoding(path: Path, given: str | None) -> str:
    try:
        "".encode(encoding := given or _detect_encoding(path))
    except LookupError:
        raise InputError(f"--encoding {given}: no such encoding. Try utf-8, utf-16 or cp1252.") from None
    return codecs.lookup(encoding).name


def _detect_encoding(path: Path) -> str:
    with open_bytes(path) as stream:
        sample = next((block for block in blocks_of(stream) if not block.isascii()), b"")
    sample += b" " * (len(sample) % 2)  # UTF-16's line end has a second byte
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    # The library's own ranking takes a little Chinese in UTF-8 for Windows-1252.
    possible = [name for name in ENCODINGS if any(name in match.could_be_from_charset for match in matches)]
    if not possible:
        raise InputError(
            f"{path}: not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding."
        )
    return possible[0]


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """Every kind of line end reads as a newline, and a byte-order mark is skipped."""
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    try:
        with open_bytes(path) as stream, io.TextIOWrapper(stream, codec) as text:
            yield text
    except UnicodeError as error:
        raise _undecodable(path, encoding) from error


def read_text(path: Path, encoding: str | None = None) -> str:
    with open_text(path, choose_encoding(path, encoding)) as text:
        return text.read()


def _undecodable(path: Path, encoding: str) -> InputError:
    problem = f"this is not {encoding} text. Save the file as UTF-8, or name its encoding with --encoding."
    with open_bytes(path) as stream, suppress(UnicodeError):
        for number, line in enumerate(io.TextIOWrapper(stream, encoding, "surrogateescape"), 1):
            if ESCAPED_BYTE.search(line):
                return error_at(path, number, problem)
    return InputError(f"{path}: {problem}")
