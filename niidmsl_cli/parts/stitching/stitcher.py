"""One camera's records, from part after part."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from niidmsl_cli.parts.stitching.places import Places
from niidmsl_cli.parts.stitching.scenes import Scenes
from niidmsl_cli.parts.stitching.tracks import Tracks
from niidmsl_cli.scene.recognition import Thumbnail
from niidmsl_cli.tracking.records import Change, Record


class Stitcher:
    """Each frame's record is that of its own part. A run-in only tells what continues what."""

    def __init__(self, period: float, objects: int | None) -> None:
        self.scenes, self.tracks, self._places = Scenes(), Tracks(objects), Places(period)
        self._settled: Sequence[Change] = ()

    def add(
        self,
        records: Iterable[Record],
        first_frame: int,
        settled: Sequence[Change],
        pictures: Mapping[int, Thumbnail],
    ) -> Iterator[Record]:
        """The records before `first_frame` are the run-in. The part's end has `settled` changes."""
        records, run_in = iter(records), list[Record]()
        for first in records:
            if first.frame >= first_frame:
                break
            run_in.append(first)
        else:
            return
        self._places.end(self._settled, self.tracks.numbers)
        self._settled = settled
        self.scenes.begin(run_in, pictures)
        self.tracks.begin(run_in)
        self._places.begin(run_in, self.scenes.numbers, self.scenes.count)
        for record in chain([first], records):
            record = self.tracks.translate(self.scenes.translate(record))
            yield self._places.translate(record, self.tracks.numbers)

    def close(self) -> list[Change]:
        """What the end of the footage settles."""
        return self._places.close(self._settled, self.tracks.numbers)
