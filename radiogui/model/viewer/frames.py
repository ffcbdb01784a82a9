"""Compute transforms between series' frames from the registrations available so far."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from radiogui.core.case import SeriesPair
from radiogui.core.grid import transform_points
from radiogui.core.records import Alignment, Visit
from radiogui.model.case.session import Session
from radiogui.model.failures import describe_error
from radiogui.model.jobs import Job
from radiogui.model.viewer.sources import ImageSource


@dataclass(frozen=True, eq=False)
class SeriesPoint:
    """A point in one series' own frame, which is invariant under changes of registration."""

    series: str
    point: np.ndarray


@dataclass(frozen=True, eq=False)
class FrameTransform:
    matrix: np.ndarray  # an estimate for display only, unless ``usable``
    pending: bool = False
    failure: str = ""

    @property
    def usable(self) -> bool:
        return not (self.pending or self.failure)

    def map_points(self, points: ArrayLike) -> np.ndarray:
        return transform_points(self.matrix, points)


class FrameGraph:
    """Resolve and cache transforms between series, registering pairs on request."""

    def __init__(self, session: Session, on_update: Callable[[], None]) -> None:
        self._session, self._on_update = session, on_update
        self._transforms: dict[tuple[str, str], FrameTransform] = {}
        self._preview_alignments: dict[SeriesPair, Alignment] = {}
        self._failures: dict[SeriesPair, str] = {}
        self._job: Job | None = None

    @property
    def cancelled(self) -> bool:
        return bool(self._job and self._job.cancelled)

    def invalidate(self) -> None:
        """Clear the cached transforms, after a change to the case or to the loader's cache."""
        self._transforms.clear()

    def preview_alignments(self, alignments: dict[SeriesPair, Alignment]) -> None:
        """Override the stored alignments with ``alignments`` during a drag."""
        self._preview_alignments = alignments
        self.invalidate()

    def get_transform(self, start: str, end: str) -> FrameTransform:
        """Return the transform from the frame of series ``start`` to that of ``end``."""
        if (start, end) not in self._transforms:
            matrix, pending, failure = np.eye(4), False, ""
            for pair, forward in self.find_route(start, end):
                alignment = self.peek_alignment(pair)
                step = alignment.matrix if alignment else self._estimate_transform(pair)
                matrix = (step if forward else np.linalg.inv(step)) @ matrix
                pending = pending or not alignment
                failure = failure or (alignment.failure if alignment else "")
            self._transforms[start, end] = FrameTransform(matrix, pending, failure)
        return self._transforms[start, end]

    def map_point(self, series_point: SeriesPoint, series: str) -> np.ndarray:
        return self.get_transform(series_point.series, series).map_points(series_point.point)

    def peek_alignment(self, pair: SeriesPair) -> Alignment | None:
        alignment = self._preview_alignments.get(pair) or self._session.loader.peek_alignment(pair)
        if alignment is None and pair in self._failures:
            return Alignment.from_matrix(self._estimate_transform(pair), self._failures[pair])
        return alignment

    def find_route(self, start: str, end: str) -> list[tuple[SeriesPair, bool]]:
        """List the registrations from ``start`` to ``end``, each with True if applied forwards."""
        loader = self._session.loader
        (start_visit, start_series), (end_visit, end_series) = (
            ImageSource(uid).locate_series(loader.case) for uid in (start, end)
        )
        start_pair = loader.get_series_pair(start_visit, start_series)
        end_pair = loader.get_series_pair(end_visit, end_series)
        if start_pair == end_pair:
            return []
        steps = [
            (start_pair, True),
            *self._find_visit_route(start_visit, end_visit),
            (end_pair, False),
        ]
        return [(pair, forward) for pair, forward in steps if pair.moving != pair.fixed]

    def request_transforms(self, uid_pairs: Iterable[tuple[str, str]]) -> None:
        """Start the first registration that ``uid_pairs`` lack, unless one is running."""
        pairs = (pair for start, end in uid_pairs for pair, _ in self.find_route(start, end))
        pair = next((pair for pair in pairs if not self.peek_alignment(pair)), None)
        if self._job or pair is None:
            return

        def finish(failure: str = "") -> None:
            self._job = None
            if failure:
                self._failures[pair] = failure
            self._on_update()

        self._job = self._session.submit_job(
            f"Registering {ImageSource(pair.moving).get_name(self._session.case)}",
            lambda loader, progress: loader.register_pair(pair, progress),
            lambda _: finish(),
            lambda error: finish(describe_error(error)),
        )

    def retry_cancelled(self) -> bool:
        cancelled = self.cancelled
        if cancelled:
            self._job = None
        return cancelled

    def _find_visit_route(self, first: Visit, last: Visit) -> list[tuple[SeriesPair, bool]]:
        """Return the step between two visits. The older always moves, so it registers once."""
        patient = self._session.case.patient
        forward = patient.get_visit_index(first) < patient.get_visit_index(last)
        older, newer = (first, last) if forward else (last, first)
        return [(self._session.loader.get_visit_pair(older, newer), forward)]

    def _estimate_transform(self, pair: SeriesPair) -> np.ndarray:
        """Return the identity within a visit; between visits, align the grid centres."""
        (moving_visit, moving), (fixed_visit, fixed) = (
            ImageSource(uid).locate_series(self._session.case) for uid in pair
        )
        matrix = np.eye(4)
        if moving_visit.uid != fixed_visit.uid and moving.grid and fixed.grid:
            matrix[:3, 3] = fixed.grid.centre - moving.grid.centre
        return matrix
