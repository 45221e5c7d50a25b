"""Which notebook cell is running, if any."""

import sys
import uuid
from typing import Any

_KERNEL = uuid.uuid4().hex[:12]


def shell() -> Any:
    """Return the running IPython shell, without importing IPython where there is none."""
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def in_kernel() -> bool:
    """Whether output goes to a notebook, as opposed to a terminal."""
    return hasattr(shell(), "kernel")


def current_cell() -> str:
    """Name this run of this cell as `kernel/run`. Outside IPython the name is empty."""
    running = shell()
    if not running:
        return ""
    # The execution count stands still for cells that are kept out of the history; the id of the
    # kernel's request does not.
    request = getattr(running, "parent_header", None) or {}
    return f"{_KERNEL}/{request.get('header', {}).get('msg_id') or running.execution_count}"


def is_earlier(cell: str, than: str) -> bool:
    """Whether `cell` is another cell of the same kernel."""
    return bool(than) and cell != than and cell.partition("/")[0] == than.partition("/")[0]
