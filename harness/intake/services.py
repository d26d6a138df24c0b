"""What importing a report may need beyond the report itself."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from harness.envs.conda.backend import CondaBackend
    from harness.envs.pypi.index.client import Index
    from harness.store.core import Store
    from harness.system.http import Http


class Services(Protocol):
    """Each is made when first asked for. An offline import of a file asks for none."""

    @property
    def store(self) -> Store: ...

    @property
    def http(self) -> Http: ...

    @property
    def index(self) -> Index: ...

    @property
    def backend(self) -> CondaBackend: ...
