"""Docker images: pulled when missing, and extended with a case's system packages."""

from __future__ import annotations

import io
import logging
import re

from docker.errors import APIError, DockerException, NotFound
from requests import RequestException

from harness.errors import Skipped, Unbuildable
from harness.model.results.lock import digest
from harness.model.text.sizes import describe_size
from harness.record import Record
from harness.runners.base import Say
from harness.runners.docker.client import Clients, Json, explanation
from harness.store.core import Store
from harness.system import cancellation, machine
from harness.system.once import Once
from harness.system.packages import install_line

log = logging.getLogger(__name__)
# Get "https://registry.example/v2/": dial tcp: lookup registry.example on 10.0.0.1:53: no such host
_REQUEST_DETAILS = re.compile(r'Get "https?://[^"]*": |dial tcp: lookup .*?: (?=[a-z]{2,} )')
_UNKNOWN_PACKAGE = re.compile(r"Unable to locate package \S+|No match for argument: \S+")
_OFFLINE = re.compile(r"Failed to fetch|Could not resolve|Temporary failure")


class Image(Record, frozen=True):
    """An image that the Engine has."""

    id: str
    cpu: str
    variables: dict[str, str]


def _as_image(facts: Json) -> Image:
    variables = {}
    for line in (facts.get("Config") or {}).get("Env") or ():
        name, equals, value = line.partition("=")
        if equals:
            variables[name] = value
    return Image(facts["Id"], machine.cpu_named(facts["Architecture"]), variables)


def _error_in(event: Json) -> str:
    """`error` is the older field, which the Engine's API has deprecated."""
    detail = event.get("errorDetail") or {}
    return str(detail.get("message") or event.get("error") or "")


def _install_failure(output: str) -> Unbuildable:
    unknown = _UNKNOWN_PACKAGE.search(output)
    if unknown and not _OFFLINE.search(output):
        return Unbuildable(f"system_packages: {unknown[0]}", detail=output)
    reason = "system_packages: the image's package manager failed"
    return Unbuildable(reason, transient=True, detail=output)


class Images:
    """Pulls images, and derives those that a case's system packages need."""

    def __init__(self, store: Store, client: Clients) -> None:
        self._store = store
        self._client = client
        self._images: Once[Image] = Once()

    def get(self, name: str, packages: tuple[str, ...], say: Say) -> Image:
        return self._images.get((name, packages), lambda: self._get(name, packages, say))

    def _get(self, name: str, packages: tuple[str, ...], say: Say) -> Image:
        base = self._inspect(name) or self._pull(name, say)
        if not packages:
            return base
        key = digest(base.id, sorted(packages))
        tag = f"repro-harness-derived:{key}"
        with self._store.locked(self._store.root / "images" / key):
            return self._inspect(tag) or self._derive(base, tag, packages, say)

    def _inspect(self, name: str) -> Image | None:
        try:
            return _as_image(self._client().inspect_image(name))
        except NotFound:
            return None
        except APIError as error:
            raise Skipped(f"the image {name} cannot be had: {explanation(error)}") from None

    def _pull(self, name: str, say: Say) -> Image:
        say(f"pulling {name}")
        layers: dict[str, int] = {}
        try:
            for event in self._client().pull(name, stream=True, decode=True):
                cancellation.check()
                if said := _error_in(event):
                    raise DockerException(said)
                if event.get("status") == "Downloading":
                    layers[event["id"]] = event.get("progressDetail", {}).get("current", 0)
                    say(f"pulling {name}: {describe_size(sum(layers.values()))}")
        except (DockerException, RequestException) as error:
            why = _REQUEST_DETAILS.sub("", explanation(error))
            problem = f"the image {name} is not here and cannot be pulled ({why})"
            raise Skipped(f"{problem}; pull or import it") from None
        return _as_image(self._client().inspect_image(name))

    def _derive(self, base: Image, tag: str, packages: tuple[str, ...], say: Say) -> Image:
        say(f"installing {' '.join(packages)}")
        line = install_line(packages)
        log.debug("in a new image: $ %s", line)
        events = self._client().build(
            fileobj=io.BytesIO(f"FROM {base.id}\nUSER 0\nRUN {line}\n".encode()),
            tag=tag,
            rm=True,
            forcerm=True,
            decode=True,
            network_mode="host",
        )
        output = ""
        for event in events:
            cancellation.check()
            output += event.get("stream", "")
            if _error_in(event):
                raise _install_failure(output)
        return _as_image(self._client().inspect_image(tag))
