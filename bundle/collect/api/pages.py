"""Lists one kind, page by page, without parsing the objects."""

from collections.abc import Iterator
from typing import TypeVar
from urllib.parse import quote

import msgspec

from bundle.collect.api.client import ApiError, Client, Query
from bundle.collect.failure import Failure
from bundle.model.kinds import Resource

_PAGE = 500
_PAGE_OF_LARGE_OBJECTS = 100  # each may be a megabyte
_LARGE = ("secrets", "configmaps", "customresourcedefinitions")
_PAGE_SECONDS = 30
_CACHED_SECONDS = 8  # Events are not cached, so their list still waits for etcd.
_RESTARTS = 2
FROM_CACHE = {"resourceVersion": "0"}

T = TypeVar("T")


def path_of(resource: Resource, namespace: str | None) -> str:
    within = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"/{'apis' if resource.group else 'api'}/{resource.api_version}{within}/{resource.plural}"


class _ListMetadata(msgspec.Struct):
    token: str = msgspec.field(name="continue", default="")


class _Page(msgspec.Struct):
    items: list[msgspec.Raw] | None
    metadata: _ListMetadata = msgspec.field(default_factory=_ListMetadata)


def decoded(body: bytes, shape: type[T], what: str) -> T:
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise Failure(
            "api-error",
            f"The answer is not {what}: {error}.",
            "Check that the kubeconfig points to an API server, and that no proxy answers instead of it.",
        ) from error


def pages(
    client: Client, resource: Resource, namespace: str | None, selector: str = "", *, cached: bool = False
) -> Iterator[list[bytes]]:
    """Each page's objects as raw JSON. A `cached` list comes from the API server's memory, without asking etcd."""
    query: dict[str, str | int] = {"limit": _PAGE_OF_LARGE_OBJECTS if resource.plural in _LARGE else _PAGE}
    query |= {"fieldSelector": selector} if selector else {}
    query |= FROM_CACHE if cached else {}
    seconds = _CACHED_SECONDS if cached else _PAGE_SECONDS
    seen: set[int] = set()
    token, restarts = "", 0
    while True:
        try:
            body = client.get(path_of(resource, namespace), _with_continue_token(query, token), seconds)
        except ApiError as api_error:
            if api_error.status != 410 or (not api_error.next_page and (restarts := restarts + 1) > _RESTARTS):
                raise
            # The token has expired. The server usually offers a new token that continues from the same key.
            token = api_error.next_page
            continue
        page = decoded(body, _Page, "a list")
        items = list(map(bytes, page.items or ()))
        yield [item for item in items if hash(item) not in seen] if restarts else items
        if not (token := page.metadata.token):
            return
        seen.update(map(hash, items))


def _with_continue_token(query: Query, token: str) -> Query:
    """Adds the token and removes resourceVersion. A token includes a version, and the server refuses to get both."""
    return (
        {key: value for key, value in query.items() if key not in FROM_CACHE} | {"continue": token} if token else query
    )
