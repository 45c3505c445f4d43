"""Read one document's file with the reader for its kind, within the limits of size."""

import gzip
import zlib
from pathlib import Path

from firstdrop.config.file_kinds import kind_of
from firstdrop.data.blocks import Content, Unreadable
from firstdrop.data.lines import BYTE_ORDER_MARK, MAX_RECORD_BYTES
from firstdrop.data.readers.markdown import read_markdown

# Most of such a file may be pictures, which are never unpacked.
MAX_BINARY_BYTES = 512 * 2**20


def _unpacked(path: Path, limit: int) -> bytes:
    is_packed = path.suffix.lower() == ".gz"
    if not is_packed and path.stat().st_size <= limit:
        return path.read_bytes()
    if is_packed:
        with gzip.open(path) as file:
            if len(data := file.read(limit + 1)) <= limit:
                return data
    raise Unreadable(f"it is over {limit >> 20} MB{' when unpacked' if is_packed else ''}")


def _decoded(data: bytes, encoding: str) -> str:
    try:
        if "\0" not in (text := data.decode(encoding)):
            return text.removeprefix(BYTE_ORDER_MARK)
    except UnicodeError:
        pass
    raise Unreadable.not_text(encoding)


def _read(path: Path, encoding: str) -> Content:
    kind = kind_of(path.name)
    data = _unpacked(path, MAX_BINARY_BYTES if kind in ("pdf", "docx") else MAX_RECORD_BYTES)
    # Every job that fetches passages imports this module, and few have these readers' libraries.
    if kind == "html":
        from firstdrop.data.readers.html_page import read_html

        return read_html(data, encoding)
    if kind == "pdf":
        from firstdrop.data.readers.pdf import read_pdf

        return read_pdf(data)
    if kind == "docx":
        from firstdrop.data.readers.word import read_word

        return read_word(data)
    if kind == "rst":
        from firstdrop.data.readers.rst import read_rst

        return read_rst(_decoded(data, encoding))
    return read_markdown(_decoded(data, encoding), mdx=kind == "mdx", hides=kind != "text")


def read_file(path: Path, encoding: str) -> Content:
    """Whatever is wrong with the file itself is raised as Unreadable."""
    try:
        return _read(path, encoding)
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise Unreadable("it is not a whole gzip file") from None
    except PermissionError:
        raise Unreadable("there is no permission to read it") from None
    except RecursionError:
        raise Unreadable("its parts are nested too deeply") from None
