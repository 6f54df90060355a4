"""Fetch a corpus into a hidden folder, which takes its real name only once it is verified."""

import hashlib
import os
import shutil
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import requests
from filelock import FileLock

from ser_zoo.errors import UserError, require
from ser_zoo.files import atomic
from ser_zoo.progress import notice, progress

TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Archive:
    url: str
    algorithm: str
    checksum: str

    def fetch_into(self, folder: Path) -> None:
        shutil.rmtree(folder)  # whatever an interrupted attempt unpacked
        archive = folder / ".archive.zip"
        _save(self.url, archive, show_progress=True)
        with archive.open("rb") as file:
            intact = hashlib.file_digest(file, self.algorithm).hexdigest() == self.checksum
        require(intact, f"{self.url} does not have the published checksum")
        with zipfile.ZipFile(archive) as members:
            members.extractall(folder)  # zipfile drops ".." and leading "/", and makes no links
        archive.unlink()


@dataclass(frozen=True)
class LooseFiles:
    """A corpus with no archive. An interrupted download goes on from the files that it has."""

    url: str
    names: Sequence[str]
    checksum: str  # SHA-256 of the files' SHA-256 digests, in the order of their names

    def fetch_into(self, folder: Path) -> None:
        def fetch(name: str) -> bytes:
            if not (folder / name).exists():
                _save(f"{self.url}/{name}", folder / name)
            return hashlib.sha256((folder / name).read_bytes()).digest()

        for stale in folder.glob(".*.partial"):  # of an attempt that was killed
            stale.unlink()
        with ThreadPoolExecutor(8) as pool:
            digests = list(
                progress(pool.map(fetch, sorted(self.names)), "Downloading", total=len(self.names))
            )
        if hashlib.sha256(b"".join(digests)).hexdigest() != self.checksum:
            shutil.rmtree(folder)
            raise UserError(f"the files from {self.url} do not have the published checksum")


def _save(url: str, path: Path, show_progress: bool = False) -> None:
    with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        size = int(response.headers.get("Content-Length", 0)) or None
        bar = progress(None, "Downloading", total=size, unit="B", unit_scale=True, disable=not show_progress)
        with bar, atomic(path) as partial, partial.open("wb") as file:
            for chunk in response.iter_content(2**16):
                bar.update(file.write(chunk))


def is_present(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def download(source: Archive | LooseFiles, folder: Path, title: str) -> None:
    staging = folder.with_name(f".{folder.name}.download")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            if is_present(folder):  # another run fetched it while this one waited
                return
            notice(f"Downloading {title} to {folder}")
            staging.mkdir(exist_ok=True)
            source.fetch_into(staging)
            os.replace(staging, folder)
    except (OSError, UserError) as error:
        cause = f"no connection to {source.url}" if isinstance(error, requests.ConnectionError) else error
        raise UserError(
            f"could not download {title}: {cause}.\nTry again, or pass the folder of a copy with --data.root."
        ) from error
