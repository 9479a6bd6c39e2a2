"""Kills the server's loop, at once or in the middle of whatever the soak is doing."""

import os
import signal
import time


class Killer:
    """Holds the loop by a pidfd, so that a pid that has been used again is never signalled."""

    def __init__(self) -> None:
        self.kills = 0
        self.target: int | None = None
        self.signal = signal.SIGKILL
        self.due = 0.0
        self.has_fired = False  # in this step

    def aim(self, loop: int, number: signal.Signals, delay_s: float) -> None:
        self.target = os.pidfd_open(loop)
        self.signal = number
        self.due = time.monotonic() + delay_s

    def seconds_left(self, most: float) -> float:
        return most if self.target is None else min(most, max(0, self.due - time.monotonic()))

    def freeze(self) -> None:
        """Stops the loop until it is killed. SIGABRT would wait for it to go on."""
        assert self.target is not None
        signal.pidfd_send_signal(self.target, signal.SIGSTOP)
        self.signal = signal.SIGKILL

    def fire_if_due(self) -> None:
        if time.monotonic() >= self.due:
            self.fire()

    def fire(self) -> None:
        if self.target is None:
            return
        signal.pidfd_send_signal(self.target, self.signal)
        self.kills += 1
        self.has_fired = True
        os.close(self.target)
        self.target = None
