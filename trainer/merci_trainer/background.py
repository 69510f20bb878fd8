"""Writing a step while the next one is worked on."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor


class Background:
    """Does one piece of work at a time on a thread. Its error is raised by the next call of either method."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._doing: Future[object] | None = None

    def start(self, work: Callable[[], object]) -> None:
        self.wait()
        self._doing = self._thread.submit(work)

    def wait(self) -> None:
        doing, self._doing = self._doing, None
        if doing:
            doing.result()
