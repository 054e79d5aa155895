"""Extracts the text of Word, Excel, PowerPoint and OpenDocument files. Each paragraph or table row is one line."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from bundle.ingest.converters import Content
from bundle.ingest.text.exports.csv_exports import header_index

_BODIES = {"word/document.xml": "text", "content.xml": "text", "word/comments.xml": "comments"}
_PICTURE = re.compile(r"(?:\w+/media|Pictures)/[^/]+")
_EMBEDDED = re.compile(r"\w+/embeddings/[^/]+")
_SLIDE = re.compile(r"ppt/slides/slide(\d+)\.xml")
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "line-break": "\n", "noBreakHyphen": "-"}
# Deleted text, field codes, formatting (which has tab stops), and the second copy of each text box.
_NOT_SHOWN = frozenset({"del", "moveFrom", "instrText", "pPr", "Fallback", "tracked-changes", "posOffset"})
_CELL_GAP = "   "


def convert(data: bytes, max_size: int) -> Content | None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        # `zipfile` never returns more than a member's declared size, so the declared sizes are safe to add up.
        if sum(entry.file_size for entry in archive.infolist()) > max_size:
            return Content(unread="it unpacks to more than --max-expanded allows")
        texts = {_BODIES[name]: name for name in names if name in _BODIES}
        texts |= {f"slide {found[1]}": found[0] for found in map(_SLIDE.fullmatch, names) if found}
        if "xl/workbook.xml" in names:
            parts = list(_sheets(data))
        elif texts:
            parts = [(part, _text(ElementTree.fromstring(archive.read(name))).encode()) for part, name in texts.items()]
        else:
            return None
        parts += [(name.rpartition("/")[2], archive.read(name)) for name in names if _EMBEDDED.fullmatch(name)]
        return Content(parts, pictures=sum(bool(_PICTURE.fullmatch(name)) for name in names))


def _text(element: ElementTree.Element) -> str:
    tag = element.tag.rpartition("}")[2]
    if tag in _NOT_SHOWN:
        return ""
    if tag in _CHARACTERS:
        return _CHARACTERS[tag]
    if tag == "s":
        return " " * min(int(next(iter(element.attrib.values()), 1)), 1000)
    if tag in ("tr", "table-row"):
        return _CELL_GAP.join(filter(None, (_text(cell).rstrip("\n") for cell in element))) + "\n"
    # Word keeps its text in `t` elements. OpenDocument mixes text and elements.
    mixed = "opendocument:xmlns:text" in element.tag
    inner = "".join(_text(child) + (child.tail or "" if mixed else "") for child in element)
    return (element.text or "" if mixed or tag == "t" else "") + inner + ("\n" if tag in ("p", "h") else "")


def _sheets(data: bytes) -> Iterator[tuple[str, bytes]]:
    import openpyxl

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # openpyxl warns about the styles and extensions that it drops.
        for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()
            rows = [["" if cell is None else str(cell) for cell in row] for row in sheet.iter_rows(values_only=True)]
            text = io.StringIO()
            if header_index(rows) is None:
                text.writelines(_CELL_GAP.join(filter(None, row)) + "\n" for row in rows)
            else:
                csv.writer(text, lineterminator="\n").writerows(rows)
            yield sheet.title, text.getvalue().encode()
