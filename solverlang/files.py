"""Reading and writing users' files."""

import csv
import io
import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from solverlang.errors import GrammarError, InputError

# fmt: off
__all__ = [
    "Row", "Table", "figure_format", "load_json", "read_table", "read_text", "save_figure",
    "save_json", "write_atomically",
]
# fmt: on

FilePath = str | os.PathLike[str]
LARGEST_FILE = 256 << 20
_SEPARATORS = "\t,;|"


def read_text(path: FilePath) -> str:
    """A UTF-8 file's text, with any line ends and with or without a byte-order mark."""
    try:
        if os.path.getsize(path) > LARGEST_FILE:
            raise InputError(f"{path}: larger than the limit of {LARGEST_FILE >> 20} MB")
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text; save it again with the UTF-8 encoding") from None


def write_atomically(path: FilePath, data: str | bytes) -> None:
    """Replace a file whole, so that an interruption leaves the old one as it was."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"{path}: cannot be written, as it is not a regular file")
        with open(temporary, "xb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from None
    finally:
        temporary.unlink(missing_ok=True)


def figure_format(path: FilePath) -> str:
    """The format that a plot's name asks for. Raises if it could not be written there."""
    if (suffix := Path(path).suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: a plot's name must end in .png, .svg or .pdf")
    if not Path(path).parent.is_dir():
        raise InputError(f"{path}: there is no folder {Path(path).parent}")
    return suffix[1:]


def save_figure(path: FilePath, figure: Any, **options: Any) -> None:
    """Write a matplotlib figure atomically. The options are those of its `savefig`."""
    figure.savefig(picture := io.BytesIO(), format=figure_format(path), **options)
    write_atomically(path, picture.getvalue())


def save_json(path: FilePath, kind: str, version: int, content: dict[str, Any]) -> None:
    """Write content with the name and version of its format."""
    document = {"format": kind, "version": version, **content}
    write_atomically(path, json.dumps(document, ensure_ascii=False, indent=1) + "\n")


@contextmanager
def loading(path: FilePath, kind: str, version: int, header: Any) -> Iterator[None]:
    """Check a saved file's `format` and `version`, and report what fails in the block as damage."""
    if not isinstance(header, dict) or header.get("format") != kind:
        raise InputError(f"{path}: not a {kind} file")
    if str(header.get("version")) not in map(str, range(1, version + 1)):
        raise InputError(
            f"{path}: format version {header.get('version')} is not known to this release, "
            f"which reads up to {version}; upgrade solverlang"
        )
    try:
        yield
    except (InputError, GrammarError) as error:
        raise InputError(f"{path}: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise InputError(
            f"{path}: a damaged {kind} file ({type(error).__name__}: {error})"
        ) from None


def load_json(path: FilePath, kind: str, version: int, build: Callable[[Any], Any]) -> Any:
    """Read what `save_json` wrote, in this version or an earlier one, and build from it."""
    try:
        document = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a {kind} file ({error})") from None
    with loading(path, kind, version, document):
        return build(document)


class Row(NamedTuple):
    """The cells of one row, and its line in the file."""

    line: int
    cells: list[str]


class Table(NamedTuple):
    """A header, and rows of the same width."""

    header: Row
    rows: list[Row]

    def columns(self, places: Sequence[int]) -> "Table":
        """With just these columns, in this order."""
        lines = self.header, *self.rows
        header, *rows = (Row(line, [cells[i] for i in places]) for line, cells in lines)
        return Table(header, rows)


def _rows(text: str, separator: str, path: FilePath, spaced: bool = False) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=spaced)
    try:
        return [Row(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None


def _filled(row: Row) -> int:
    return max(index for index, cell in enumerate(row.cells) if cell.strip()) + 1


def _agreement(rows: list[Row]) -> tuple[int, int]:
    """How many rows have the commonest width above one, and that width."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def read_table(path: FilePath, is_header: Callable[[list[str]], bool] | None = None) -> Table:
    """A table with tabs, commas, semicolons or bars between its cells, which keep their spaces.

    Empty rows and columns are dropped, and so are titles above the header. The header is the
    first row that passes `is_header`, or else the first that is as wide as the table.
    """
    text = read_text(path)
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text; save it again with the UTF-8 encoding")
    start = text[:100_000]
    options = {
        separator: _agreement(_rows(start, separator, path))
        for separator in _SEPARATORS
        if separator in start
    }
    separator = max(options, key=lambda option: options[option][0], default="\t")
    rows = _rows(text, separator, path)
    if not rows:
        raise InputError(f"{path}: the file is empty")
    spaced = (cell.startswith(" ") for row in rows for cell in row.cells[1:] if cell)
    if next(spaced, False) and all(spaced):  # the space is the separator's
        rows = _rows(text, separator, path, spaced=True)
    width = Counter(map(_filled, rows)).most_common(1)[0][0]

    def is_title(index: int) -> bool:
        cells = sum(map(bool, map(str.strip, rows[index].cells)))
        set_apart = index + 1 < len(rows) and rows[index + 1].line > rows[index].line + 1
        return cells < min(width, 2) or (set_apart and _filled(rows[index]) < width)

    fitting = (index for index in range(len(rows)) if not is_title(index))
    named = (
        i
        for i, row in enumerate(rows)
        if is_header and is_header([cell.strip() for cell in row.cells])
    )
    header, *rows = rows[next(named, None) or next(fitting, 0) :]
    width = _filled(header)
    for row in rows:
        if _filled(row) > width or len(row.cells) < width:
            raise InputError(
                f"{path}, line {row.line}: the header on line {header.line} has {width} cells, "
                f"but this row has {len(row.cells)}"
            )
    kept = [i for i in range(width) if any(row.cells[i].strip() for row in (header, *rows))]
    names = Row(header.line, [cell.strip() for cell in header.cells])
    return Table(names, [row for row in rows if row.cells != header.cells]).columns(kept)
