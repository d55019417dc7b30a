"""An output folder whose files appear only when complete, and replace only our own."""

import glob
import json
import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType
from typing import IO

from niidmsl_cli.errors import OutputError
from niidmsl_cli.pipeline.interrupts import interrupts_held
from niidmsl_cli.pipeline.job import REPORT_FILE

RECORD = ".niidmsl-files.json"  # which files in the folder are ours to replace
_STAGE = ".niidmsl-partial"


class OutputFolder:
    """Write into `path` inside a `with` block; a clean exit moves the files to `out`.

    After a failure `out` is as it was. A killed run leaves a hidden folder behind, which the
    next run with the same `out` removes.
    """

    def __init__(self, out: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
        self.out = out
        self._overwrite = overwrite
        self._inputs = {Path(os.path.realpath(path)) for path in inputs}
        self._target = Path(os.path.realpath(out))
        beside = self._target.parent / f".{self._target.name[:50]}{_STAGE}"
        # An existing folder may be a mount point, or the only writable place nearby.
        self._stage = self._target / _STAGE if os.path.isdir(out) else beside  # noqa: PTH112
        self._patterns: list[str] = []
        self._cleanup = ExitStack()
        self.path = self._stage / "results"

    def __enter__(self) -> "OutputFolder":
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
            except OSError as failure:
                error = failure
        if isinstance(error, OSError):
            raise self._cannot_write(error) from error

    def expect(self, patterns: Iterable[str]) -> None:
        """Refuse now, not after the work, if files matching these globs are not ours."""
        self._patterns += patterns
        self._refuse_foreign(self._matching(self._patterns), self._earlier_files())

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
        lock = cleanup.enter_context((self._stage / "lock").open("w"))
        if not _try_lock(lock):
            raise OutputError(f"{self.out}: another run is writing to this folder")
        cleanup.callback(shutil.rmtree, self._stage, ignore_errors=True)
        cleanup.callback(lock.close)  # some file systems cannot remove an open file
        shutil.rmtree(self.path, ignore_errors=True)
        self.path.mkdir()

    def _publish(self) -> None:
        if self.path == self._target:
            self._write_record(self._target, self._matching(self._patterns))
            return
        files = {
            (Path(folder) / name).relative_to(self.path).as_posix()
            for folder, _, names in os.walk(self.path)
            for name in names
        }
        if not self._target.exists():
            self._write_record(self.path, files)
            self.path.rename(self._target)
            return
        earlier = self._earlier_files()
        self._refuse_foreign(files, earlier)
        self._write_record(self._target, earlier | files)
        self._remove(earlier)
        for name in sorted(files, key=lambda name: name == REPORT_FILE):
            (self._target / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).replace(self._target / name)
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
            paths = {name: self._target / name for name in listed}
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return set()
        # Links and ".." lead out of the folder, where nothing is ours.
        inside = {
            parent
            for parent in {path.parent for path in paths.values()}
            if parent.is_relative_to(self._target) and parent.resolve() == parent
        }
        earlier = {name for name, path in paths.items() if path.parent in inside and path.is_file()}
        for name in earlier:
            is_frame = name.endswith(".png") and paths[name].parent in self._inputs
            if is_frame or paths[name] in self._inputs:
                raise OutputError(
                    f"{self.out / name} is an input of this run and would be replaced; "
                    "choose another folder with -o"
                )
        return earlier

    def _matching(self, patterns: Iterable[str]) -> set[str]:
        found = (
            name
            for pattern in patterns
            for name in glob.glob(pattern, root_dir=self._target, include_hidden=True)  # noqa: PTH207
        )
        return {Path(name).as_posix() for name in found}

    def _refuse_foreign(self, names: set[str], earlier: set[str]) -> None:
        folders = {parent for name in names for parent in Path(name).parents[:-1]}
        blocked = {name for name in names - earlier if os.path.lexists(self._target / name)}
        blocked |= {
            str(folder)
            for folder in folders
            if (self._target / folder).is_symlink() or (self._target / folder).is_file()
        }
        if blocked:
            raise OutputError(
                f"{self.out / min(blocked)} is in the way and was not written by niidmsl; "
                "move it or choose another folder with -o"
            )

    def _remove(self, names: set[str]) -> None:
        for name in sorted(names, key=lambda name: name != REPORT_FILE):
            (self._target / name).unlink()
        folders = {parent for name in names for parent in Path(name).parents[:-1]}
        for folder in sorted(folders, reverse=True):
            _remove_if_empty(self._target / folder)

    def _write_record(self, folder: Path, files: set[str], patterns: Iterable[str] = ()) -> None:
        draft = self._stage / RECORD
        record = {"files": sorted(files), "patterns": list(patterns)}
        draft.write_text(json.dumps(record), encoding="utf-8")
        draft.replace(folder / RECORD)

    def _cannot_write(self, error: OSError) -> OutputError:
        return OutputError(f"{self.out}: cannot write the results: {error.strerror or error}")


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _try_lock(file: IO[str]) -> bool:
    """False if another run holds the lock. The system frees it when its holder dies."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # other errors mean a network file system without locks
            return not isinstance(error, BlockingIOError)
    return True
