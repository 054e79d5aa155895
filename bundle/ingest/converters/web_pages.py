"""Extracts the visible text of a web page."""

import re
from html.parser import HTMLParser

_HIDDEN = frozenset({"script", "style", "title", "template", "svg", "noscript"})
_BLOCKS = frozenset(
    "address article aside blockquote dd details div dl dt fieldset figure footer form h1 h2 h3 h4 h5 h6 header hr li "  # noqa: SIM905
    "main nav ol p pre section summary table textarea tr ul".split()
)
_PREFORMATTED = frozenset({"pre", "textarea", "code", "samp", "tt"})
# CSS can also preserve line breaks, but CSS is not read. Columns, times and prompts identify such text.
_LOOKS_PREFORMATTED = re.compile(r"\n(?: *\S+(?: \S+)? {2,}\S|.{0,24}\d\d:\d\d:\d\d|\$ \w|apiVersion: )")
_SOURCE_BREAK = re.compile(r"[ \t]*\n\s*")
_CELL_GAP = "   "


def page_text(page: str) -> tuple[str, int]:
    """The text, and the number of pictures."""
    parser = _Parser()
    parser.feed(page.replace("\r\n", "\n"))
    parser.close()
    parser.end_line()
    return "".join(f"{line}\n" for line in parser.lines).replace("\xa0", " "), parser.pictures


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self.pictures = 0
        self._line: list[str] = []
        self._hidden = self._preformatted = 0
        self._in_cell = False

    def end_line(self, *, even_if_empty: bool = False) -> None:
        if self._line or even_if_empty:
            self.lines.append("".join(self._line).rstrip())
        self._line = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._hidden += tag in _HIDDEN
        self._preformatted += tag in _PREFORMATTED
        self.pictures += tag == "img"
        if tag in ("td", "th"):
            self._line += [_CELL_GAP] if self._line else []
            self._in_cell = True
        elif tag == "br":
            self.end_line(even_if_empty=True)
        elif tag in _BLOCKS and not (self._in_cell and self._line[-1:] == [_CELL_GAP]):
            self.end_line()

    def handle_endtag(self, tag: str) -> None:
        self._hidden -= tag in _HIDDEN and self._hidden > 0
        self._preformatted -= tag in _PREFORMATTED and self._preformatted > 0
        if tag in ("td", "th", "tr", "table"):
            self._in_cell = False
        if tag in _BLOCKS and not self._in_cell:
            self.end_line()

    def handle_data(self, data: str) -> None:
        if self._hidden:
            return
        if not self._preformatted and not _LOOKS_PREFORMATTED.search(data):
            data = _SOURCE_BREAK.sub(" ", data if self._line else re.sub(r"\A *\n\s*|\A +\Z", "", data))
        for index, piece in enumerate(data.split("\n")):
            if index:
                self.end_line(even_if_empty=True)
            if piece:
                self._line.append(piece)
