"""An output folder whose files appear only when complete, and replace only our own.

Files are named by text relative to the folder, with forward slashes: there may be a million
masks, and a Path for each would take longer than writing them.
"""

import glob
import json
import os
import posixpath
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType

from filelock import BaseFileLock, FileLock, Timeout

from niidmsl_cli.errors import OutputError
from niidmsl_cli.pipeline.job import REPORT_FILE
from niidmsl_cli.runtime.interrupts import interrupts_held

RECORD = ".niidmsl-files.json"  # which files in the folder are ours to replace
_STAGE = ".niidmsl-partial"
WORK = f"{_STAGE}/work"  # the finished parts of a long job that has not been published


class OutputFolder:
    """Write into `path` inside a `with` block; a clean exit moves the files to `out`.

    After a failure `out` is as it was. A killed run leaves a hidden folder behind, which the
    next run with the same `out` removes. Only a run that publishes removes `WORK` from it.
    """

    def __init__(
        self, out: Path, *, overwrite: bool, inputs: Iterable[Path] = (), keeps_work: bool = False
    ) -> None:
        """If it `keeps_work`, `out` is made at once, so that `WORK` can lie in it."""
        self.out = out
        self._overwrite = overwrite
        self._inputs = {Path(os.path.realpath(path)) for path in inputs}
        self._target = Path(os.path.realpath(out))
        name = self._target.name  # may be as long as a name can be
        beside = self._target.parent / f".{name[:40]}-{zlib.crc32(os.fsencode(name)):x}{_STAGE}"
        # An existing folder may be a mount point, or the only writable place nearby.
        is_inside = keeps_work or os.path.isdir(out)  # noqa: PTH112
        self._stage = self._target / _STAGE if is_inside else beside
        self._patterns: list[str] = []
        self._cleanup = ExitStack()
        self.path = self._stage / "results"

    def __enter__(self) -> OutputFolder:
        if not self._overwrite and os.path.lexists(self._target / WORK):
            raise OutputError(
                f"{self.out} holds an unfinished run; add --resume to carry on, or --overwrite"
            )
        try:
            with ExitStack() as cleanup:
                self._earlier_files()
                self._open_stage(cleanup)
                self._cleanup = cleanup.pop_all()
        except OSError as error:
            raise self._cannot_write(error) from error
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with interrupts_held(), self._cleanup:
            try:
                if error is None:
                    self._publish()
                    shutil.rmtree(self._target / WORK, ignore_errors=True)
            except OSError as failure:
                error = failure
        if isinstance(error, OSError):
            raise self._cannot_write(error) from error

    def expect(self, patterns: Iterable[str]) -> None:
        """Refuse now, not after the work, if files matching these globs are not ours."""
        self._patterns += patterns
        folders = self._matching(_folders(set(self._patterns)))
        self._refuse_foreign(self._matching(self._patterns) - self._earlier_files(), folders)

    def write_in_place(self) -> None:
        """From now on `path` is `out` itself, for results that must be seen as they grow."""
        earlier = self._earlier_files()
        self._target.mkdir(exist_ok=True)
        self._write_record(self._target, earlier, self._patterns)
        self._remove(earlier)
        self.path = self._target

    def discard(self) -> None:
        """Remove what a killed run left behind, unless a run is still writing there."""
        with suppress(OSError, OutputError), ExitStack() as cleanup:
            self._open_stage(cleanup)

    def _open_stage(self, cleanup: ExitStack) -> None:
        for parent in reversed(self._stage.parents):
            if not parent.exists():
                cleanup.callback(_remove_if_empty, parent)
        self._stage.mkdir(parents=True, exist_ok=True)
        # The system frees the lock when its holder dies.
        lock = FileLock(self._stage / "lock", timeout=0, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise OutputError(f"{self.out}: another run is writing to this folder") from None
        except OSError, NotImplementedError:
            pass  # a network file system without locks
        cleanup.callback(_remove_stage, self._stage, lock)
        shutil.rmtree(self.path, ignore_errors=True)
        self.path.mkdir()

    def _publish(self) -> None:
        if self.path == self._target:
            self._write_record(self._target, self._matching(self._patterns))
            return
        files = set(_files_under(self.path))
        if not self._target.exists():
            self._write_record(self.path, files)
            self.path.rename(self._target)
            return
        earlier = self._earlier_files()
        self._refuse_foreign(files - earlier, _folders(files))
        self._write_record(self._target, earlier | files)
        self._remove(earlier)
        _move_into(self.path, self._target)
        self._write_record(self._target, files)

    def _earlier_files(self) -> set[str]:
        """Our own files in the folder, having checked that they may be replaced."""
        if not self._target.exists():
            return set()
        if not self._target.is_dir():
            raise OutputError(f"{self.out} is a file; -o takes a folder")
        if not self._overwrite and any(path.name != _STAGE for path in self._target.iterdir()):
            raise OutputError(f"{self.out} is not empty; add --overwrite or choose another with -o")
        try:
            record = json.loads((self._target / RECORD).read_text(encoding="utf-8"))
            listed = set(record["files"]) | self._matching(record["patterns"])
            earlier = {
                name
                for name, entry in self._entries(listed)
                if entry.is_file(follow_symlinks=False)
            }
        except FileNotFoundError, ValueError, LookupError, TypeError:
            return set()
        for path in self._inputs:
            if path.is_relative_to(self._target):
                given = "/".join(path.relative_to(self._target).parts)
                frames = (name for name in earlier if name.endswith(".png"))
                if given in earlier or given in map(posixpath.dirname, frames):
                    raise OutputError(
                        f"{self.out / given} is an input of this run and would be replaced; "
                        "choose another folder with -o"
                    )
        return earlier

    def _entries(self, names: set[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Those of these names that exist. Nothing behind a link or ".." counts."""
        for folder in set(map(posixpath.dirname, names)):
            path = self._target / folder
            if path.is_relative_to(self._target) and path.is_dir() and path.resolve() == path:
                prefix = f"{folder}/" if folder else ""
                for entry in list(os.scandir(path)):
                    if prefix + entry.name in names:
                        yield prefix + entry.name, entry

    def _matching(self, patterns: Iterable[str]) -> set[str]:
        return {
            name.replace(os.sep, "/")
            for pattern in patterns
            for name in glob.glob(pattern, root_dir=self._target, include_hidden=True)  # noqa: PTH207
        }

    def _refuse_foreign(self, files: set[str], folders: set[str]) -> None:
        blocked = [name for name, _ in self._entries(files)] + [
            name
            for name, entry in self._entries(folders)
            if not entry.is_dir(follow_symlinks=False)
        ]
        if blocked:
            raise OutputError(
                f"{self.out / min(blocked)} is in the way and was not written by niidmsl; "
                "move it or choose another folder with -o"
            )

    def _remove(self, names: set[str]) -> None:
        for name in sorted(names, key=lambda name: name != REPORT_FILE):
            os.unlink(f"{self._target}/{name}")  # noqa: PTH108
        for folder in sorted(_folders(names), reverse=True):
            _remove_if_empty(self._target / folder)

    def _write_record(self, folder: Path, files: set[str], patterns: Iterable[str] = ()) -> None:
        draft = self._stage / RECORD
        record = {"files": sorted(files), "patterns": list(patterns)}
        draft.write_text(json.dumps(record), encoding="utf-8")
        draft.replace(folder / RECORD)

    def _cannot_write(self, error: OSError) -> OutputError:
        return OutputError(f"{self.out}: cannot write the results: {error.strerror or error}")


def _files_under(folder: str | Path, prefix: str = "") -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if entry.is_dir():
            yield from _files_under(entry.path, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name


def _folders(names: set[str]) -> set[str]:
    """Every folder on the way to these files."""
    parents = set(map(posixpath.dirname, names)) - {""}
    return parents | _folders(parents) if parents else parents


def _move_into(source: Path, target: Path) -> None:
    """Whole folders at once where the target has none, and the report last."""
    for path in sorted(source.iterdir(), key=lambda path: path.name == REPORT_FILE):
        if (target / path.name).is_dir():
            _move_into(path, target / path.name)
        else:
            path.rename(target / path.name)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _remove_stage(stage: Path, lock: BaseFileLock) -> None:
    """Under the lock as far as possible, so that the next run's files are never touched."""
    is_unfinished = stage.name == _STAGE and (stage.parent / WORK).exists()
    shutil.rmtree(stage / "results" if is_unfinished else stage, ignore_errors=True)
    is_left = os.path.lexists(lock.lock_file)  # Windows cannot remove an open file
    lock.release()
    if is_left:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
    _remove_if_empty(stage)
