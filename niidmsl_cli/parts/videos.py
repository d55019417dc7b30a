"""One camera's videos and mask images, from the stretches that its parts have."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from niidmsl_cli.media.images.stills import writing
from niidmsl_cli.media.write.joining import VIDEO_FORMATS, Span, join_videos, read_packets
from niidmsl_cli.options.output_files import OUTPUT_FILES
from niidmsl_cli.outputs.frames import mask_name
from niidmsl_cli.parts.crew import Crew
from niidmsl_cli.parts.finishing import Drawing
from niidmsl_cli.parts.identity import digest
from niidmsl_cli.parts.notes import Notes
from niidmsl_cli.parts.shelf import Keeper, Piece, Shelf, Stored
from niidmsl_cli.pipeline.cameras import Camera
from niidmsl_cli.runtime.progress import Progress
from niidmsl_cli.tracking.records import Record


class Videos:
    """Call `begin_part` and then `add` with each of that part's stitched records, then `join`."""

    def __init__(
        self,
        camera: Camera,
        pieces: Sequence[Piece],
        notes: Sequence[Notes],
        results: Path,
        keeper: Keeper,
    ) -> None:
        self._camera, self._results, self._keeper = camera, results, keeper
        self._pieces, self._notes = pieces, notes
        self._masks = f"{camera.name}/{OUTPUT_FILES['masks'].place}"
        self._is_drawn = "overlay" in camera.settings.write
        self._numbers: list[np.ndarray] = []  # of each part's frames
        self._frames = 0  # in the latest part
        self._boxes: list[tuple[int, ...]] = []  # of the parts that have no table yet
        self._tables: list[Path] = []
        self._digests: list[str] = []

    def names(self, piece: Piece) -> list[str]:
        """Of this camera's files."""
        return [name for name in piece.files if name.startswith(f"{self._camera.name}/")]

    def begin_part(self, shelf: Shelf) -> None:
        self._write_tables(len(self._numbers) - 1)  # the latest part may yet gain sightings
        self._numbers.append(np.empty(self._notes[len(self._numbers)].frames, np.int64))
        self._tables.append(shelf.scratch().with_suffix(".npz"))
        self._frames = 0

    def add(self, record: Record) -> None:
        self._numbers[-1][self._frames] = record.frame
        self._frames += 1
        if self._is_drawn:
            self._boxes += [(one.frame, one.track, *one.box) for one in record.sightings]

    def join(self, camera: int, crew: Crew, progress: Progress) -> None:
        wanted = self._camera.settings.write
        shown = [index for index, notes in enumerate(self._notes) if notes.frames]
        pieces, notes = [self._pieces[n] for n in shown], [self._notes[n] for n in shown]
        if "mask-frames" in wanted:
            self._write_images(pieces)
        sets = [pieces]
        if self._is_drawn:
            self._write_tables(len(self._numbers))
            steps = [
                Drawing(camera, Span(*piece.files[self._masks]), self._tables[n], self._digests[n])
                for n, piece in zip(shown, pieces, strict=True)
            ]
            sets.append(crew.get("Overlay", steps))
        for own in sets:
            names = {name for piece in own for name in self.names(piece)}
            names = {name for name in names if Path(name).suffix in VIDEO_FORMATS}
            for done, name in enumerate(sorted(names)):
                progress("Joining videos", done, len(names))
                having = [pair for pair in zip(own, notes, strict=True) if name in pair[0].files]
                if name == self._masks and "masks" not in wanted:
                    self._join(name, having, self._keeper.hidden(name))
                else:
                    self._join(name, having, self._keeper.shown(name))

    def _join(self, name: str, parts: Sequence[tuple[Piece, Notes]], path: Path) -> None:
        spans, frames, time = [], 0, parts[0][1].start_time
        for piece, notes in parts:
            stored = piece.files[name]
            spans.append(Span(*stored, notes.start_time - time))
            self._keeper.note(piece, name, Stored(path, frames, stored.frames))
            frames, time = frames + stored.frames, notes.end_time
        join_videos(path, self._camera.format, spans)

    def _write_images(self, pieces: Sequence[Piece]) -> None:
        folder = self._results / self._camera.name / OUTPUT_FILES["mask-frames"].place
        folder.mkdir(parents=True)
        with closing(read_packets([Span(*piece.files[self._masks]) for piece in pieces])) as masks:
            for number, (packet, _) in zip(np.concatenate(self._numbers), masks, strict=True):
                with writing(path := folder / mask_name(number)):
                    path.write_bytes(bytes(packet))

    def _write_tables(self, parts: int) -> None:
        """What the overlay needs of the first so many parts, in files that any worker can read."""
        for index in range(len(self._digests), parts if self._is_drawn else 0):
            numbers = self._numbers[index]
            last = numbers.max(initial=-1)
            boxes = np.array(sorted(row for row in self._boxes if row[0] <= last), np.int64)
            self._boxes = [row for row in self._boxes if row[0] > last]
            np.savez(self._tables[index], numbers=numbers, boxes=boxes.reshape(-1, 6))
            self._digests.append(digest(self._pieces[index].key, self._camera.name, boxes))
