"""Work on a sample's frames side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

# More would mostly wait for the interpreter, and each holds a workspace for the network.
MOST_THREADS = 4


def mapped[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    if (threads := min(threads, len(items), MOST_THREADS)) <= 1:
        return list(map(function, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
