"""A bounded summary of a stream of any length."""

from collections.abc import Callable


class Peaks[Item, Kept]:
    """Cuts a stream into at most `limit` equal stretches and keeps the top item of each.

    `limit` is even: when the stream outgrows its expected `length`, stretches merge in pairs.
    `keep` turns an item into what is stored, and runs only for the winner of a stretch.
    Among equal scores the first item wins.
    """

    def __init__(self, limit: int, length: int | None, keep: Callable[[Item], Kept]) -> None:
        self._limit = limit
        self._capacity = max(length or 0, limit)
        self._keep = keep
        self._count = 0
        self._winners: list[tuple[float, Kept]] = []
        self._leader: tuple[float, Item] | None = None

    def offer(self, score: float, item: Item) -> None:
        if self._count * self._limit // self._capacity > len(self._winners):
            self._settle()
        if self._count == self._capacity:
            pairs = zip(self._winners[::2], self._winners[1::2], strict=True)
            self._winners = [max(pair, key=lambda winner: winner[0]) for pair in pairs]
            self._capacity *= 2
        if self._leader is None or score > self._leader[0]:
            self._leader = (score, item)
        self._count += 1

    def finish(self) -> list[tuple[float, Kept]]:
        """Each stretch's top score and what was kept of its item, in order."""
        self._settle()
        return self._winners

    def _settle(self) -> None:
        if self._leader is not None:
            score, item = self._leader
            self._winners.append((score, self._keep(item)))
            self._leader = None
