"""Keeps calls in order with pyopencl, whose arrays list the events that their readers wait for."""

import sys
from typing import Any


class Events:
    """The pyopencl arrays that share one DeviceArray's memory. The binding tells it of each use."""

    def __init__(self, queue: Any, events: list[Any]) -> None:
        # The DeviceArray's own queue, with which every call on it is ordered.
        self.queue = queue
        # pyopencl's views of an array share this list with it.
        self.events = events

    def before_use(self) -> None:
        if pending := [event for event in self.events if event.command_queue != self.queue]:
            sys.modules["pyopencl"].enqueue_barrier(self.queue, wait_for=pending)

    def after_store(self) -> None:
        """Leaves one event in the list, which follows the store and those that were there."""
        earlier = self.events[:]
        marker = sys.modules["pyopencl"].enqueue_marker(self.queue, wait_for=earlier)
        self.queue.flush()  # Another queue may wait only for what has been submitted.
        self.events[: len(earlier)] = [marker]
