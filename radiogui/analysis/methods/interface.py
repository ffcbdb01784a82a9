"""Define the interface of a method, from which its panel, command and report are built."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from radiogui.core.method_input import InputRequirements, MethodInput
from radiogui.core.plots import Picture, Plot
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.questions import Question
from radiogui.core.results import Measurement, Provenance

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

Network = Callable[[np.ndarray], np.ndarray]
"""Maps RGB images (n, 3, height, width), from 0 to 1, to features (n, d)."""


@dataclass(frozen=True)
class ExtractionRequest:
    """The options passed to ``Method.extract_features`` with the ``MethodInput``."""

    required_features: Collection[str] | None = None  # None for all
    networks: Mapping[str, Network] = field(default_factory=dict)  # those with installed weights
    progress: Progress = ignore_progress


@dataclass(frozen=True)
class RuleVerdict:
    """The verdict of a published rule, which has no probability."""

    verdict: str
    reason: str
    provenance: Provenance


@dataclass(frozen=True, eq=False)
class Extraction:
    """A method's features for one lesion, with the content to display."""

    names: tuple[str, ...]
    values: np.ndarray  # one finite number per name: a row of the estimator's X
    measurements: tuple[Measurement, ...] = ()  # the subset shown to the reader
    plots: tuple[Plot, ...] = ()
    caveats: tuple[str, ...] = ()
    abstention_reason: str = ""  # non-empty if no verdict may be given for this patient
    rule_verdict: RuleVerdict | None = None  # only from a method that needs no training

    @classmethod
    def from_features(cls, features: Mapping[str, float], **fields: Any) -> Extraction:
        return cls(tuple(features), np.array(list(features.values()), float), **fields)


@dataclass(frozen=True)
class Eligibility:
    """The patients that a method may classify, and be trained on."""

    check_input: Callable[[MethodInput], str]  # returns why the patient is ineligible, or ""
    list_caveats: Callable[[MethodInput], Sequence[str]] = lambda _: ()  # shown with a verdict
    assumption: str = ""  # replaces `Question.assumption` in this method's results


@dataclass(frozen=True)
class Method:
    """A classification method, exported through the ``radiogui.methods`` entry point group.

    Defining one must be cheap: each callable imports heavy modules when it is called.
    """

    name: str
    title: str
    citation: str  # the paper or cohort, as cited on a report
    questions: tuple[str, ...]  # names of existing questions, and of `new_questions`
    requirements: InputRequirements
    extract_features: Callable[[MethodInput, ExtractionRequest], Extraction]  # may raise `RoiError`
    # Takes the column names and a variant. Fitted inside each fold. None for a published rule.
    build_estimator: Callable[..., BaseEstimator] | None
    # Takes the fitted predictor, and returns pictures of the image regions behind the score.
    illustrate_prediction: Callable[..., tuple[Picture, ...]] | None = None
    networks: tuple[str, ...] = ()  # used when their weights are installed
    revision: int = 1  # increment whenever the extracted values change
    # Every name that extraction can return. A classifier of other columns is not used in panels.
    list_feature_names: Callable[[], Collection[str]] = tuple
    _: KW_ONLY
    eligibility: Eligibility
    expand_feature_name: Callable[[str], str] = str  # spells out abbreviations, for display
    new_questions: tuple[Question, ...] = ()  # registered with this method
    sort_order: int = 1000  # ascending, within a question's panel
    technical_measurements: tuple[str, ...] = ()  # keys; shown only among the technical details
