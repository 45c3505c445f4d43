import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from firstdrop.errors import FirstdropError
from firstdrop.hashing import digest
from firstdrop.store import Shelf

KEYS = [digest(n) for n in range(20)]


def shelf(root, **settings):
    return Shelf(root, "replies", settings, "demo/512")


def test_a_file_cut_at_any_byte_gives_exactly_its_whole_records(tmp_path):
    writer = shelf(tmp_path)
    writer.append((key, {"reply": "é\n" + key}) for key in KEYS[:2])
    data = writer.file.read_bytes()
    for size in range(len(data) + 1):
        writer.file.write_bytes(data[:size])
        whole = data[: size + 1].count(b"\n")
        assert shelf(tmp_path).read(KEYS) == {key: {"reply": "é\n" + key} for key in KEYS[:whole]}


def test_a_damaged_record_is_skipped_and_later_ones_are_read(tmp_path):
    writer = shelf(tmp_path)
    writer.append([(KEYS[0], {"reply": "Oslo"}), (KEYS[1], {"reply": "Rome"})])
    writer.file.write_bytes(writer.file.read_bytes().replace(b"Oslo", b"Olso"))
    assert list(writer.read(KEYS)) == [KEYS[1]]


def test_the_first_answer_is_final_whoever_writes_later(tmp_path):
    shelf(tmp_path).append([(KEYS[0], {"reply": "first"})])
    with ThreadPoolExecutor(8) as threads:
        list(
            threads.map(
                lambda n: shelf(tmp_path).append((key, {"reply": n}) for key in KEYS), range(8)
            )
        )
    found = shelf(tmp_path).read(KEYS)
    assert found[KEYS[0]] == {"reply": "first"} and len(found) == len(KEYS)
    assert shelf(tmp_path, dtype="other").read(KEYS) == {}


def test_a_full_disk_is_a_plain_error_and_keeps_what_was_written(tmp_path):
    code = """
import sys; from pathlib import Path
from firstdrop.hashing import digest; from firstdrop.jobs import job; from firstdrop.store import Shelf
shelf = Shelf(Path(sys.argv[1]), "replies", {}, "demo/512")
with job(sys.argv[1] + "/log"):
    for n in range(20):
        shelf.append([(digest(n), {"reply": "x" * 200})])
"""
    result = subprocess.run(
        [sys.executable, "-B", "-c", code, tmp_path], capture_output=True, text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )  # fmt: skip
    assert (
        result.returncode == 1
        and "File too large" in result.stderr
        and "Traceback" not in result.stderr
    )
    assert set(shelf(tmp_path).read(KEYS)) == set(KEYS[:3])


def test_format_1_stays_readable(tmp_path):
    folder = tmp_path / "v1/replies/44136fa355b3678a1146ad16f7e8649e/demo/512"
    folder.mkdir(parents=True)
    (folder / "a.log").write_text("0" * 32 + ' 3158a83f {"time": 1, "reply": "Oslo"}\n')
    assert shelf(tmp_path).read(["0" * 32]) == {"0" * 32: {"reply": "Oslo"}}


def test_a_later_format_is_not_taken_for_an_empty_store(tmp_path):
    (tmp_path / "v2").mkdir()
    with pytest.raises(FirstdropError, match="later firstdrop"):
        shelf(tmp_path)
