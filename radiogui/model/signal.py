"""Notify listeners of changes, without Qt."""

from collections.abc import Callable


class Signal[**P]:
    """A list of callbacks. Emit it on the GUI thread only."""

    def __init__(self) -> None:
        self._listeners: list[Callable[P, object]] = []

    def connect(self, listener: Callable[P, object]) -> None:
        self._listeners.append(listener)

    def disconnect(self, listener: Callable[P, object]) -> None:
        self._listeners = [other for other in self._listeners if other != listener]

    def clear(self) -> None:
        self._listeners = []

    def emit(self, *args: P.args, **kwargs: P.kwargs) -> None:
        for listener in tuple(self._listeners):
            listener(*args, **kwargs)
