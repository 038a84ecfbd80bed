"""A program in a real terminal: a private tmux server with one window."""

import os
import re
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

PATIENCE_SECONDS = 60
# tmux's own report of a program's end sometimes never comes.
REPORT_EXIT = 'trap : INT; "$@"; echo "[exit $?]"; exec cat'


class Terminal:
    def __init__(self, folder: Path, command: Sequence[str | Path]) -> None:
        self.socket = folder / "tmux"
        unset = ("PAGER", "LESS", "TMUX", "ORRERY_HISTORY")
        self.environment = {name: text for name, text in os.environ.items() if name not in unset}
        self.environment |= {"HOME": str(folder), "LC_ALL": "C.UTF-8"}
        window = ("new-session", "-d", "-x", "100", "-y", "30", "-c", folder)
        self._tmux(*window, "sh", "-c", REPORT_EXIT, "sh", *command)

    def close(self) -> None:
        self._tmux("kill-server")

    def type(self, text: str) -> None:
        self._tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def press(self, *keys: str) -> None:
        self._tmux("send-keys", *keys)

    def expect(self, pattern: str) -> str:
        """Waits until the screen, without trailing blanks, matches. Returns the screen."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not re.search(pattern, screen := self._tmux("capture-pane", "-p").rstrip()):
            assert time.monotonic() < deadline, f"No {pattern!r} on this screen:\n{screen}"
            time.sleep(0.02)
        return screen

    def _tmux(self, *arguments: str | Path) -> str:
        command = ["tmux", "-u", "-f", os.devnull, "-S", str(self.socket), *map(str, arguments)]
        return subprocess.check_output(command, env=self.environment, text=True)
