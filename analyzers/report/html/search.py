"""The words that the page's search matches for each finding, including words that the page does not show."""

from collections.abc import Iterable

from analyzers.findings.analysis import Finding

_MOST_CHARACTERS = 1_200_000


class SearchWords:
    """Hands out search words until a size limit is reached, so call `of` for the important findings first.

    `exhausted` counts the findings that got no words.
    """

    def __init__(self) -> None:
        self._room = _MOST_CHARACTERS
        self.exhausted = 0

    def of(self, findings: Iterable[Finding]) -> str:
        texts = (
            text
            for item in findings
            for text in (item.title, item.rule, *map(str, item.subjects), *(proof.shown for proof in item.evidence))
        )
        words = " ".join(dict.fromkeys(word for text in texts for word in text.lower().split()))
        if len(words) > self._room:
            self.exhausted += 1
            return ""
        self._room -= len(words)
        return words
