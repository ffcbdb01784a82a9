"""Define line measurements on a slice."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from radiogui.core.grid import Point, to_point, transform_points


@dataclass(frozen=True)
class Line:
    start: Point
    end: Point

    @classmethod
    def from_endpoints(cls, endpoints: ArrayLike) -> Line:
        return cls(*map(to_point, np.asarray(endpoints)))

    @property
    def length_mm(self) -> float:
        return math.dist(self.start, self.end)

    @property
    def midpoint(self) -> np.ndarray:
        return np.mean([self.start, self.end], axis=0)

    def apply_transform(self, matrix: np.ndarray) -> Line:
        return Line.from_endpoints(transform_points(matrix, [self.start, self.end]))


@dataclass(frozen=True)
class Diameters:
    """A lesion's longest diameter, and the longest one perpendicular to it in the same slice."""

    longest: Line
    perpendicular: Line

    def apply_transform(self, matrix: np.ndarray) -> Diameters:
        return Diameters(
            self.longest.apply_transform(matrix), self.perpendicular.apply_transform(matrix)
        )
