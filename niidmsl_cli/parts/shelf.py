"""Finished pieces of work, each under a key that names all that it depends on.

A piece lies in a folder of its own until the job is published. From then on its videos are
stretches of the published ones, and the rest lies in a hidden folder among the results.
Nothing that is read here is trusted: the folder may have come from someone else.
"""

import json
import os
import shutil
import uuid
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from niidmsl_cli.media.write.joining import VIDEO_FORMATS, count_frames
from niidmsl_cli.parts.identity import IDENTITY_FILE
from niidmsl_cli.pipeline.job import KEPT_FOLDER
from niidmsl_cli.pipeline.staging import WORK

_LIST = "files.json"
_CHECKED_BYTES = 2**20


class Stored(NamedTuple):
    """A file, or so many frames of a video."""

    path: Path
    first: int = 0
    frames: int = 0


class Piece(NamedTuple):
    key: str
    files: dict[str, Stored]  # by the name that they were written under


class Shelf:
    def __init__(self, out: Path) -> None:
        self.out = Path(os.path.realpath(out))
        self.work = self.out / WORK

    def begin(self, identity: str, resumes: bool) -> None:
        if not resumes or self.work.is_symlink():
            _remove(self.work)
        self.work.mkdir(exist_ok=True)
        _sync(draft := _written(self.scratch(), identity))
        draft.replace(self.work / IDENTITY_FILE)

    def leave(self) -> None:
        """A run that fails before it has finished anything is not one to resume."""
        if not any(self.work.glob(f"*/{_LIST}")):
            shutil.rmtree(self.work, ignore_errors=True)

    def scratch(self) -> Path:
        """An unused name, which goes when the job is published."""
        return self.work / f"draft-{uuid.uuid4().hex}"

    @contextmanager
    def drafting(self, key: str) -> Iterator[Path]:
        """A folder that becomes the piece in one step, once it is safely on the disk."""
        (draft := self.scratch()).mkdir()
        try:
            yield draft
            listed = {}
            for path in sorted(path for path in draft.rglob("*") if path.is_file()):
                name = path.relative_to(draft).as_posix()
                frames = count_frames(path) if path.suffix in VIDEO_FORMATS else 0
                listed[name] = f"{WORK}/{key}/{name}", _stamp(path), 0, frames
                _sync(path)
            _sync(_written(draft / _LIST, json.dumps(listed)))
            try:
                draft.rename(self.work / key)
            except OSError:
                if not (self.work / key / _LIST).exists():  # or a worker that seemed lost did it
                    raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def find(self, keys: Sequence[str], published: bool) -> dict[str, Piece]:
        """The pieces that are whole. The published results are looked at only if asked."""
        stamp, found = cache(_stamp), {}
        kept = _read(self.out / KEPT_FOLDER / _LIST) if published else {}
        for key in keys:
            for listed in (_read(self.work / key / _LIST), kept.get(key)):
                with suppress(OSError, ValueError, TypeError, AttributeError):
                    if listed and key not in found and all(map(_is_plain, listed)):
                        files = {
                            name: self._stored(stamp, *entry) for name, entry in listed.items()
                        }
                        found[key] = Piece(key, files)
        return found

    def discard(self, key: str) -> None:
        _remove(self.work / key)

    def _stored(
        self, stamp: Callable[[Path], int], name: str, expected: int, first: int, frames: int
    ) -> Stored:
        path = self.out / name
        is_ours = path.is_relative_to(self.out) and path.resolve() == path and path.is_file()
        if not is_ours or stamp(path) != expected or min(first, frames) < 0:
            raise ValueError(f"{name} is not what was written")
        return Stored(path, int(first), int(frames))


class Keeper:
    """Says where the pieces' files are in the `results` that are about to be published."""

    def __init__(self, results: Path, identity: str) -> None:
        self._results = results
        self._places: dict[str, dict[str, Stored]] = {}
        (results / KEPT_FOLDER).mkdir()
        _written(results / KEPT_FOLDER / IDENTITY_FILE, identity)

    def note(self, piece: Piece, name: str, place: Stored) -> None:
        self._places.setdefault(piece.key, {})[name] = place

    def shown(self, name: str) -> Path:
        """The place among the results for a file of this name."""
        (path := self._results / name).parent.mkdir(parents=True, exist_ok=True)
        return path

    def hidden(self, name: str) -> Path:
        return self.shown(f"{KEPT_FOLDER}/{name}")

    def keep(self, piece: Piece, name: str, is_shown: bool = False) -> Path:
        """Put a piece's whole file among the results. Returns where it can be read meanwhile."""
        stored = piece.files[name]
        if name not in self._places.get(piece.key, ()):
            target = self.shown(name) if is_shown else self.hidden(f"{piece.key}/{name}")
            try:
                target.hardlink_to(stored.path)
            except OSError:
                shutil.copyfile(stored.path, target)
            self.note(piece, name, stored._replace(path=target))
        return stored.path

    def close(self) -> None:
        """The pieces are removed next, so all that stands for them must be on the disk."""
        stamp = cache(_stamp)
        listed = {
            key: {
                name: (path.relative_to(self._results).as_posix(), stamp(path), first, frames)
                for name, (path, first, frames) in places.items()
            }
            for key, places in self._places.items()
        }
        _written(self._results / KEPT_FOLDER / _LIST, json.dumps(listed))
        paths = {one.path for places in self._places.values() for one in places.values()}
        for path in paths.union(filter(Path.is_file, self._results.glob(f"{KEPT_FOLDER}/*"))):
            _sync(path)


def _is_plain(name: str) -> bool:
    """Whether it stays within a folder."""
    return not Path(name).anchor and ".." not in Path(name).parts


def _stamp(path: Path) -> int:
    with path.open("rb") as file:
        return zlib.crc32(file.read(_CHECKED_BYTES) + path.stat().st_size.to_bytes(8))


def _read(path: Path) -> Mapping[str, Any]:
    with suppress(OSError, ValueError):
        if path.is_file() and isinstance(content := json.loads(path.read_bytes()), dict):
            return content
    return {}


def _written(path: Path, text: str) -> Path:
    path.write_text(text, encoding="utf-8")
    return path


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _remove(path: Path) -> None:
    if path.is_dir(follow_symlinks=False):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
