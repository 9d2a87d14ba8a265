"""Finds a data file in the folder EVOFRAME_DATA, or else downloads and caches it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import evoframe as ef

Contents = TypeVar("Contents")

RETRIES = 2
_TIMEOUT = 20  # Seconds.


def read_data_file(url: str, read: Callable[[Path], Contents]) -> Contents:
    """Read the file that `url` names. `read` raises ValueError at a wrong file, which then is never cached."""
    name = url.rpartition("/")[2]
    path = _find(name) or _download(url, name, read)
    try:
        return read(path)
    except (OSError, ValueError) as error:
        raise ef.EvoframeError(
            f"{path} is not the expected file: {str(error).strip()}. Replace it with {url}"
        ) from error


def _find(name: str) -> Path | None:
    folder = os.environ.get("EVOFRAME_DATA")
    if not folder:
        return None
    root = Path(folder).expanduser()
    if not root.is_dir():
        raise ef.EvoframeError(f"EVOFRAME_DATA is {folder!r}, which is not a folder. It should hold {name}.")
    return min(root.rglob(name), key=lambda path: (len(path.parts), path), default=None)


def _download(url: str, name: str, read: Callable[[Path], object]) -> Path:
    import pooch

    def fetch_and_check(source: str, draft: str, _: object) -> None:
        pooch.HTTPDownloader(timeout=_TIMEOUT)(source, draft, None)
        read(Path(draft))

    cache = Path(os.environ.get("EVOFRAME_CACHE") or pooch.os_cache("evoframe")).expanduser()
    try:
        source = pooch.create(cache, "", registry={name: None}, urls={name: url}, retry_if_failed=RETRIES)
        return Path(source.fetch(name, downloader=fetch_and_check))
    except (OSError, ValueError) as error:
        cause = error if isinstance(error, ValueError) else type(error).__name__
        raise ef.EvoframeError(
            f"Could not download {name} ({cause}). Get it from {url} and put it in {cache}, "
            "or in any folder that the variable EVOFRAME_DATA names."
        ) from error
