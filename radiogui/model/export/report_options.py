"""Define the options that select the paper size and content of a report."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ReportOptions:
    paper: Literal["a4", "letter"] = "a4"
    final: bool = False
    teaching: bool = False  # de-identified
    include_unproven: bool = False  # the measurements of methods that have no evidence
