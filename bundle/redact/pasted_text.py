"""Masks pasted text before it is parsed, because parsing separates a secret from the name that identifies it."""

from bundle.redact.redactor import Concealed
from bundle.redact.report_masker import ReportRedactor


class _RecordingRedactor(ReportRedactor):
    def __init__(self, concealed: Concealed) -> None:
        super().__init__()
        self._concealed = concealed

    def _placeholder(self, kind: str, value: bytes) -> bytes:
        placeholder = super()._placeholder(kind, value)
        self._concealed[placeholder] = kind, value
        return placeholder


def conceal(lines: list[str], concealed: Concealed) -> list[str]:
    """Returns the lines, masked as in a report. Adds each masked value to `concealed`, for `Redactor.adopt`."""
    text = "\n".join(lines).encode(errors="surrogatepass")
    masked = _RecordingRedactor(concealed).text(text)
    return lines if masked == text else masked.decode(errors="surrogatepass").split("\n")
