"""Saving a body under a name that is safe on every system."""

import hashlib
import mimetypes
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from email.message import Message
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from ..errors import CrawlError
from ..values import Response


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Under its own name, which decides a compression and is recorded inside an archive.
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def save(response: Response, folder: Path) -> Path:
    if response.body is None:
        raise CrawlError(f"The body of {response.url} was not downloaded")
    path = folder / _name(response)
    with replacing(path) as draft, response.open() as body, draft.open("wb") as file:
        shutil.copyfileobj(body, file)
    return path


def _name(response: Response) -> str:
    """Return `stem-digest.extension`. The digest of the URL keeps namesakes apart across runs."""
    header = Message()
    header["content-disposition"] = response.headers.get("content-disposition", "").split("\n")[0]
    given = header.get_filename() or unquote(response.url.partition("?")[0].rpartition("/")[2])
    name = PurePosixPath(given.replace("\\", "/")).name
    stem, suffix = re.fullmatch(r"(?s)(.*?)((?:\.tar)?\.[A-Za-z0-9]{1,8})?", name).groups("")  # type: ignore[union-attr]
    if suffix in ("", ".php", ".asp", ".aspx", ".jsp", ".cgi"):
        suffix = mimetypes.guess_extension(response.media_type) or ""
    stem = re.sub(r"[^\w-]+", "_", stem).strip("_-").encode()[:120].decode(errors="ignore")
    digest = hashlib.sha256(response.url.encode()).hexdigest()[:12]
    return f"{stem or 'file'}-{digest}{suffix}"
