"""Which scene each stretch of frames showed, and warnings about those that showed none."""

from niidmsl_cli.scene.types import Stretch

_MOST_NAMED = 5
UNUSABLE = "no usable picture in"


class Timeline:
    def __init__(self) -> None:
        self._stretches: list[Stretch] = []
        self._undecided: Stretch | None = None
        self._moving: list[Stretch] = []

    @property
    def stretches(self) -> list[Stretch]:
        ended = list(self._stretches)
        if self._undecided:
            _append(ended, self._undecided)
        return ended

    def add(self, frame: int, scene: int | None) -> None:
        """A frame of a scene, or without a usable picture. Undecided frames share its fate."""
        first = self._undecided.first_frame if self._undecided else frame
        self._undecided = None
        _append(self._stretches, Stretch(first, frame, scene))

    def add_undecided(self, frame: int) -> None:
        """A frame of a picture that may last long enough to be a scene."""
        first = self._undecided.first_frame if self._undecided else frame
        self._undecided = Stretch(first, frame, None)

    def give_up(self) -> None:
        """The undecided frames' picture did not last."""
        if self._undecided:
            self.add(self._undecided.last_frame, None)

    def disown(self, scene: int) -> None:
        """What passed for a scene was a card."""
        earlier, self._stretches = self._stretches, []
        for one in earlier:
            card = Stretch(one.first_frame, one.last_frame, None)
            _append(self._stretches, card if one.scene == scene else one)

    def add_movement(self, first: int, last: int) -> None:
        if self._moving and self._moving[-1].last_frame >= first - (last - first):
            first = self._moving.pop().first_frame
        self._moving.append(Stretch(first, last, None))

    def warnings(self, camera: str, is_aligned: bool) -> list[str]:
        outcome = "other views decide" if is_aligned else "masks there are empty"
        found = []
        if unusable := [one for one in self.stretches if not one.usable]:
            found.append(
                f"{camera}: {UNUSABLE} {_named(unusable)} (black, blank, a card, a flash "
                f"or a camera that moves); the {outcome}"
            )
        if self._moving:
            found.append(
                f"{camera}: the camera pans or zooms in {_named(self._moving)}, so the masks "
                "there cannot be trusted"
            )
        return found


def _append(stretches: list[Stretch], new: Stretch) -> None:
    if stretches and stretches[-1].scene == new.scene:
        new = Stretch(stretches.pop().first_frame, new.last_frame, new.scene)
    stretches.append(new)


def _named(stretches: list[Stretch]) -> str:
    spans = [sorted({one.first_frame, one.last_frame}) for one in stretches[:_MOST_NAMED]]
    more = f" and {len(stretches) - len(spans)} more stretches" * (len(stretches) > len(spans))
    noun = "frame" if sum(map(len, spans)) == 1 else "frames"
    return f"{noun} {', '.join('-'.join(map(str, span)) for span in spans)}{more}"
