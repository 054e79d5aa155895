"""API errors, as the Status objects that clients print."""

from typing import Any

_REASONS = {400: "BadRequest", 401: "Unauthorized", 404: "NotFound", 405: "MethodNotAllowed", 500: "InternalError"}


class ApiError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code

    def body(self) -> dict[str, Any]:
        failure = {"status": "Failure", "message": str(self), "reason": _REASONS[self.code], "code": self.code}
        return {"kind": "Status", "apiVersion": "v1", "metadata": {}, **failure}
