"""Docker images: pulled when missing, extended with system packages, and asked for their glibc."""

from __future__ import annotations

import io
import re
import threading
from dataclasses import dataclass
from typing import Any

from harness.envs.store import Store
from harness.errors import Skipped, Unbuildable
from harness.model.lock import digest
from harness.model.sizes import describe_size
from harness.model.text import one_line
from harness.runners.base import Say
from harness.system import machine, stopping
from harness.system.once import Once
from harness.system.packages import install_line

LABEL = "repro-harness.session"
_local = threading.local()


def client() -> Any:
    """Raises Skipped if no Engine answers."""
    import docker

    if not hasattr(_local, "client"):
        try:
            _local.client = docker.from_env(timeout=120).api
        except docker.errors.DockerException as error:
            denied = "Permission denied" in str(error)
            why = "this user may not use the Docker Engine; join the docker group" if denied else ""
            raise Skipped(
                why or "no Docker Engine answers; start Docker, or set DOCKER_HOST"
            ) from None
    return _local.client


def problem() -> str | None:
    try:
        client()
    except Skipped as error:
        return str(error)
    return None


def explanation(error: Exception) -> str:
    return one_line(str(getattr(error, "explanation", None) or error))


def _error_in(event: dict[str, Any]) -> str:
    """`error` is the older field, which the Engine's API has deprecated."""
    return str((event.get("errorDetail") or {}).get("message") or event.get("error") or "")


@dataclass(frozen=True)
class Image:
    id: str
    cpu: str
    variables: dict[str, str]


class Images:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._images: Once[Image] = Once()

    def get(self, name: str, packages: tuple[str, ...], say: Say) -> Image:
        return self._images.get((name, packages), lambda: self._get(name, packages, say))

    def _get(self, name: str, packages: tuple[str, ...], say: Say) -> Image:
        facts = self._inspect(name) or self._pull(name, say)
        if packages:
            tag = f"repro-harness-derived:{digest(facts['Id'], sorted(packages))}"
            with self._store.locked(self._store.root / "images" / tag.partition(":")[2]):
                facts = self._inspect(tag) or self._derive(facts["Id"], tag, packages, say)
        variables = dict(
            line.split("=", 1)
            for line in (facts.get("Config") or {}).get("Env") or ()
            if "=" in line
        )
        return Image(facts["Id"], machine.cpu_named(facts["Architecture"]), variables)

    def _inspect(self, name: str) -> dict[str, Any] | None:
        import docker

        try:
            facts: dict[str, Any] = client().inspect_image(name)
        except docker.errors.NotFound:
            return None
        except docker.errors.APIError as error:
            raise Skipped(f"the image {name} cannot be had: {explanation(error)}") from None
        return facts

    def _pull(self, name: str, say: Say) -> dict[str, Any]:
        import docker
        import requests

        say(f"pulling {name}")
        layers: dict[str, int] = {}
        try:
            for event in client().pull(name, stream=True, decode=True):
                stopping.check()
                if said := _error_in(event):
                    raise docker.errors.DockerException(said)
                if event.get("status") == "Downloading":
                    layers[event["id"]] = event.get("progressDetail", {}).get("current", 0)
                    say(f"pulling {name}: {describe_size(sum(layers.values()))}")
        except (docker.errors.DockerException, requests.RequestException) as error:
            why = re.sub(
                r'Get "https?://[^"]*": |dial tcp: lookup .*?: (?=[a-z]{2,} )',
                "",
                explanation(error),
            )
            raise Skipped(
                f"the image {name} is not here and cannot be pulled ({why}); pull or import it"
            ) from None
        return dict(client().inspect_image(name))

    def _derive(self, base: str, tag: str, packages: tuple[str, ...], say: Say) -> dict[str, Any]:
        say(f"installing {' '.join(packages)}")
        recipe = io.BytesIO(f"FROM {base}\nUSER 0\nRUN {install_line(packages)}\n".encode())
        log = ""
        for event in client().build(
            fileobj=recipe, tag=tag, rm=True, forcerm=True, decode=True, network_mode="host"
        ):
            stopping.check()
            log += event.get("stream", "")
            if _error_in(event):
                unknown = re.search(r"Unable to locate package \S+|No match for argument: \S+", log)
                offline = bool(
                    re.search(r"Failed to fetch|Could not resolve|Temporary failure", log)
                )
                why = (
                    unknown[0] if unknown and not offline else "the image's package manager failed"
                )
                raise Unbuildable(
                    f"system_packages: {why}", transient=offline or not unknown, detail=log
                )
        return dict(client().inspect_image(tag))
