import bz2
import gzip
import lzma
import zipfile

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from query2box.model.errors import InputError
from query2box.training.reading.text import BLOCK_SIZE, read_text
from tests.reading.results import facts_of, refusal_of

TEXT = "Zoë\tlives_in\tSão Paulo\n"
FACTS = [("Zoë", "lives_in", "São Paulo")]
FILLER = "a\tb\tc\n" * (BLOCK_SIZE // 5)


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff")))
@example("head,relation,tail\nAda,works_at,壕零唤骄壕零唤骄壕零唤\nBo,lives_in,São Paulo\n")
def test_valid_utf8_is_never_garbled(save, text):
    assert read_text(save(text.encode())) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_change_nothing(save, encoding, line_end):
    assert facts_of(save((TEXT * 2).replace("\n", line_end).encode(encoding))) == FACTS


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_the_first_accent_may_come_late(save, encoding):
    assert facts_of(save((FILLER + TEXT).encode(encoding))) == [*FACTS, ("a", "b", "c")]


def test_other_encodings_are_named(save):
    assert facts_of(save("Ада,знает,Бо".encode("cp1251")), encoding="cp1251")[0][1] == "знает"
    assert "no such encoding" in refusal_of(save(TEXT), encoding="klingon")
    assert "--encoding utf-16-le" in refusal_of(save("a,b,c\n".encode("utf-16-le")))


def test_a_wrong_byte_is_located(save):
    assert "line 2: this is not utf-8" in refusal_of(save(TEXT.encode() + b"\xe9\tb\tc\n"), encoding="utf8")


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("GZ", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_compressed_files_are_read_whole_or_refused(save, suffix, compress):
    packed = compress(TEXT.encode() * 100)
    assert facts_of(save(packed, f"facts.tsv.{suffix}")) == FACTS
    assert "cannot be read" in refusal_of(save(packed[:-6], f"facts.tsv.{suffix}"))


def test_a_zip_holds_one_file(tmp_path):
    path = tmp_path / "facts.tsv.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("facts.tsv", TEXT)
    assert facts_of(path) == FACTS
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("more.tsv", TEXT)
    assert "holds 2 files" in refusal_of(path)


def test_only_saved_files_are_read(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_text(tmp_path / "missing.jsonl")
    with pytest.raises(InputError, match="not a regular file"):
        read_text(tmp_path)
