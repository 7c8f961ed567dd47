"""What the user reads while a job runs."""

import re
import sys
import time

from tqdm import tqdm

# File names and labels must not be able to send escape sequences to the terminal.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_SECONDS_BETWEEN_LOG_LINES = 15


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str) -> None:
    # On a terminal this takes the place of a live progress line.
    print(("\r\x1b[K" if sys.stdout.isatty() else "") + printable(text), flush=True)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


class Progress:
    """Count, rate and time left: one live line on a terminal, a line now and then in a log."""

    def __init__(
        self, title: str, total: int, unit: str, *, done: int = 0, elapsed_s: float = 0
    ) -> None:
        """The rate counts from `elapsed_s` ago, and leaves out the steps already `done`."""
        self._title, self._total, self._unit = title, total, unit
        self._done = self._done_before = done
        self._started = time.monotonic() - elapsed_s
        self._shown = -float("inf")

    def advance(self, steps: int) -> None:
        now = time.monotonic()
        self._done += steps
        live, finished = sys.stdout.isatty(), self._done >= self._total
        if live or finished or now - self._shown >= _SECONDS_BETWEEN_LOG_LINES:
            self._shown = now
            line = tqdm.format_meter(
                self._done,
                self._total,
                now - self._started,
                prefix=self._title,
                unit=f" {self._unit}",
                initial=self._done_before,
                bar_format="  {desc}: {n_fmt}/{total_fmt}, {rate_noinv_fmt}, {remaining} left",
            )
            print(f"\r{line}\x1b[K" if live else line, end="" if live and not finished else "\n")
            sys.stdout.flush()
