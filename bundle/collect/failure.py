"""The error for one item that could not be collected. It becomes a gap, and the collection continues."""


class Failure(Exception):
    def __init__(self, code: str, message: str, remedy: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.remedy = remedy
