"""Watches a process's anonymous memory: what it allocated, without the files that it maps."""

import re
import threading
from pathlib import Path
from typing import Self

SAMPLE_SECONDS = 0.02


class PeakMemory:
    """Samples for the length of a `with` block, since Linux keeps no peak of this figure."""

    def __init__(self, pid: int) -> None:
        self.bytes = 0
        self._status = Path(f"/proc/{pid}/status")
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while found := re.search(r"RssAnon:\s+(\d+) kB", self._status.read_text()):
            self.bytes = max(self.bytes, int(found[1]) * 1024)
            if self._done.wait(SAMPLE_SECONDS):
                return
