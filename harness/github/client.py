"""GitHub's REST API, for one operation: reads are retried and paged, and a write is sent once."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import httpx2

from harness import __version__
from harness.core.errors import InputError
from harness.core.secrets import WRITE_TOKEN, mask_only
from harness.github.errors import GitHubError, Operation
from harness.github.responses import failure
from harness.github.tokens import Token, read_token, write_token

UNSURE = "it was sent once and may have arrived: look on GitHub before you repeat it"

REQUEST_SECONDS = 15.0
OPERATION_SECONDS = 45.0
RETRY_PAUSES = (0.5, 1.5)
_MAX_PAGES = 20
_MAX_REDIRECTS = 3

T = TypeVar("T")


class GitHubClient:
    def __init__(self, http: httpx2.AsyncClient, operation: Operation, token: Token | None) -> None:
        self.operation = operation
        self.has_written = False
        self._http = http
        self._source = token.source if token else None
        self._secrets = {token.source: token.value} if token else {}

    async def get(self, path: str, read: Callable[[Any], T], **params: Any) -> T:
        """`read` turns GitHub's JSON into ours. If it cannot, the answer counts as a temporary failure."""
        return (await self._fetch(self._url(path, params), read))[0]

    async def collect(
        self, path: str, read: Callable[[Any], T | None], limit: int, *, within: str = "", **params: Any
    ) -> tuple[list[T], bool]:
        """Up to `limit` of the items that `read` keeps, and whether any more may exist.

        `within` is the key of the list, where a page is an object.
        """

        def read_page(body: Any) -> list[T]:
            body = body[within] if within else body
            if not isinstance(body, list):
                raise TypeError("a page is a list")
            return [item for item in map(read, body) if item is not None]

        url, found = self._url(path, params), list[T]()
        for _ in range(_MAX_PAGES):
            try:
                items, response = await self._fetch(url, read_page)
            except GitHubError:
                if len(found) < limit:
                    raise
                break  # we were only looking for one more
            found += [item for item in items if item not in found]  # pages shift when an item is added
            link = response.links.get("next", {}).get("url")
            if len(found) > limit or not link:
                return found[:limit], len(found) > limit
            if not (following := self._same_server_link(url, link)):
                break
            url = following
        return found, True

    async def post(self, path: str, content: dict[str, Any]) -> dict[str, Any]:
        """Never repeated: a write that seemed to fail may have arrived."""
        self.has_written = True
        encoded = json.dumps(content, ensure_ascii=False).encode(errors="replace")
        response, body = await self._follow("POST", self._url(path, {}), encoded)
        if response.status_code != 201:
            raise failure(self.operation, response, body, self._source)
        return body if isinstance(body, dict) else {}

    async def _fetch(self, url: httpx2.URL, read: Callable[[Any], T]) -> tuple[T, httpx2.Response]:
        for pause in RETRY_PAUSES:
            try:
                return await self._fetch_once(url, read)
            except GitHubError as error:
                if error.kind != "temporary":
                    raise
            await asyncio.sleep(pause)
        return await self._fetch_once(url, read)

    async def _fetch_once(self, url: httpx2.URL, read: Callable[[Any], T]) -> tuple[T, httpx2.Response]:
        response, body = await self._follow("GET", url)
        if response.status_code != 200:
            raise failure(self.operation, response, body, self._source)
        try:
            return read(body), response
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise failure(self.operation, response, None, self._source) from error

    async def _follow(
        self, method: str, url: httpx2.URL, content: bytes | None = None
    ) -> tuple[httpx2.Response, Any]:
        """A renamed repository redirects. Only 307 and 308 say that a write was not carried out."""
        for _ in range(1 + _MAX_REDIRECTS):
            response, body = await self._send(method, url, content)
            again = response.has_redirect_location and (method == "GET" or response.status_code in (307, 308))
            if not (moved := again and self._same_server_link(url, response.headers["location"])):
                break
            url = moved
        return response, body

    async def _send(self, method: str, url: httpx2.URL, content: bytes | None) -> tuple[httpx2.Response, Any]:
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                response = await self._http.request(method, url, content=content)
        except TimeoutError as error:
            cause = f"{url.host} did not answer within {REQUEST_SECONDS:g} s"
            raise self.operation.error("temporary", cause, "try again in a while") from error
        except httpx2.HTTPError as error:
            said = mask_only(str(error) or type(error).__name__, self._secrets)
            cause = f"the connection to {url.host} failed: {said}"
            raise self.operation.error("temporary", cause, "check your network and GITHUB_API_URL") from error
        try:
            return response, json.loads(mask_only(response.text, self._secrets))
        except (ValueError, RecursionError):
            return response, None

    def _url(self, path: str, params: dict[str, Any]) -> httpx2.URL:
        return httpx2.URL(f"{str(self._http.base_url).rstrip('/')}/{path}", params=params or None)

    def _same_server_link(self, current: httpx2.URL, link: str) -> httpx2.URL | None:
        """Where a link leads, unless that is another server, which must not see the token."""
        try:
            url = current.join(link)
        except (httpx2.InvalidURL, ValueError):
            return None
        return (
            url if (url.scheme, url.host, url.port) == (current.scheme, current.host, current.port) else None
        )


@asynccontextmanager
async def connect(
    api_url: str, operation: Operation, *, write: bool = False, human: bool = False
) -> AsyncIterator[GitHubClient]:
    """A client for one operation, under one deadline. `human` is for a read that no agent asked for."""
    token = write_token() if write else read_token(api_url, human=human)
    if write and not token:
        raise operation.error(
            "auth",
            f"{WRITE_TOKEN} is not set",
            "set it to a token that may write there; the token for reading is never used to write",
        )
    headers = {
        "Accept": "application/vnd.github+json",
        "Content-Type": "application/json",
        "User-Agent": f"gz-ia/{__version__}",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    if token:
        if not re.fullmatch(r"[!-~]+", token.value):  # the HTTP library's complaint would quote it
            raise operation.error(
                "auth", f"{token.source} holds a character that no token has", "copy it again"
            )
        headers["Authorization"] = f"Bearer {token.value}"
    try:
        http = httpx2.AsyncClient(base_url=api_url, headers=headers, timeout=None)
    except (httpx2.InvalidURL, ImportError, ValueError) as error:
        raise InputError(
            "config", f"cannot reach GitHub: {error}", "check GITHUB_API_URL, and any proxy"
        ) from error
    client = GitHubClient(http, operation, token)
    try:
        async with asyncio.timeout(OPERATION_SECONDS), http:
            yield client
    except TimeoutError as error:
        cause = f"it took over {OPERATION_SECONDS:g} s in all"
        raise operation.error("temporary", cause, "try again in a while") from error
    except asyncio.CancelledError as error:
        hints = [UNSURE] if client.has_written else []
        raise asyncio.CancelledError(operation.error("cancelled", "it was cancelled", *hints)) from error


def blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run a use case from plain code. Ctrl-C stops the request, and becomes the error `cancelled`."""

    async def run() -> T:
        try:
            return await work
        except asyncio.CancelledError as cancelled:
            if cancelled.args and isinstance(error := cancelled.args[0], GitHubError):
                raise error from cancelled
            raise

    return asyncio.run(run())
