"""One camera's records, from part after part."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from niidmsl_cli.parts.stitching.keepsakes import Keepsake, Watcher
from niidmsl_cli.parts.stitching.places import Places
from niidmsl_cli.parts.stitching.scenes import Scenes
from niidmsl_cli.parts.stitching.tracks import Tracks
from niidmsl_cli.scene.recognition import Thumbnail
from niidmsl_cli.tracking.records import Change, Record


class Stitcher:
    """Each frame's record is that of its own part. A run-in only tells what continues what."""

    def __init__(self, period: float, objects: int | None, watcher: Watcher) -> None:
        self.scenes, self.tracks = Scenes(), Tracks(objects)
        self._places = Places(period, watcher)
        self._settled: Sequence[Change] = ()

    def add(
        self,
        records: Iterable[Record],
        first_frame: int,
        settled: Sequence[Change],
        pictures: Mapping[int, Thumbnail],
        keepsakes: dict[int, Keepsake],
    ) -> Iterator[Record]:
        """The records before `first_frame` are the run-in. The part's end has `settled` changes."""
        run_in, own = list[Record](), list[Record]()
        for record in records:
            (run_in if record.frame < first_frame else own).append(record)
        if not own:
            return
        self._places.end(self._settled, self.tracks.numbers)
        self._settled = settled
        self.scenes.begin(run_in, pictures)
        self.tracks.begin(run_in)
        self._places.begin(run_in, self.scenes.numbers, self.scenes.count, keepsakes)
        own = list(map(self.scenes.translate, own))
        self._places.look_ahead(own)
        for record in own:
            yield self._places.translate(self.tracks.translate(record), self.tracks.numbers)

    def close(self) -> list[Change]:
        """What the end of the footage settles."""
        return self._places.close(self._settled, self.tracks.numbers)
