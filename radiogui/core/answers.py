"""Summarise a lesion's results as one answer: each line of evidence, and whether they agree.

The results share images and a patient, so their probabilities are never combined.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from radiogui.core.questions import INDETERMINATE
from radiogui.core.results import Evidence, Result

CONFLICT_HEADLINE = "The evidence conflicts"


@dataclass(frozen=True)
class EvidenceLine:
    """One row of an answer's table."""

    method_title: str
    result: Result

    @property
    def detail(self) -> str:
        """The probability of the verdict or, without one, the result's reason."""
        result = self.result
        probability = result.probability if result.verdict != INDETERMINATE else None
        return probability.text if probability else result.reason

    @property
    def basis(self) -> str:
        """The evidence level and, if trained, the first sentence of the cohort's description."""
        evidence, provenance = self.result.evidence, self.result.provenance
        if provenance is None or evidence is not Evidence.TRAINED:
            return f"{evidence.label}."
        return f"{evidence.label}. {provenance.cohort.partition('. ')[0].removesuffix('.')}."


@dataclass(frozen=True)
class Answer:
    questions: tuple[str, ...]  # several if they share a result
    headline: str
    agreement: str  # a sentence; empty if there is only one line
    lines: tuple[EvidenceLine, ...]  # those with a verdict first, then by evidence level


def build_answers(results: Sequence[Result], method_titles: Mapping[str, str]) -> list[Answer]:
    """Build one answer per question from those ``results`` that have evidence.

    Questions that share a result get one answer, in which that result is one line.
    """
    supported = [result for result in results if result.evidence is not Evidence.NONE]
    question_groups: list[set[str]] = []
    for shared in group_shared_results(supported):
        questions = {result.question for result in shared}
        overlapping = [group for group in question_groups if group & questions]
        question_groups = [group for group in question_groups if not group & questions]
        question_groups.append(questions.union(*overlapping))
    return [
        _build_answer([result for result in supported if result.question in group], method_titles)
        for group in question_groups
    ]


def group_shared_results(results: Sequence[Result]) -> list[list[Result]]:
    """Group the ``results`` that differ only in their question, in order of first occurrence."""
    groups: dict[Result, list[Result]] = {}
    for result in results:
        groups.setdefault(replace(result, question=""), []).append(result)
    return list(groups.values())


def _build_answer(results: Sequence[Result], method_titles: Mapping[str, str]) -> Answer:
    distinct = sorted(
        (shared[0] for shared in group_shared_results(results)),
        key=lambda result: (result.class_index is None, list(Evidence).index(result.evidence)),
    )
    class_indices = [result.class_index for result in distinct if result.class_index is not None]
    return Answer(
        tuple(dict.fromkeys(result.question for result in results)),
        CONFLICT_HEADLINE if len(set(class_indices)) > 1 else distinct[0].headline,
        _format_agreement(class_indices, len(distinct)),
        tuple(EvidenceLine(method_titles[result.method], result) for result in distinct),
    )


def _format_agreement(class_indices: Sequence[int], line_count: int) -> str:
    verdict_count = len(class_indices)
    if line_count == 1:
        return ""
    if len(set(class_indices)) > 1:
        return "The lines of evidence lean opposite ways, so none settles the question."
    if verdict_count == 0:
        return f"None of the {line_count} lines of evidence leans either way."
    if verdict_count == 1:
        return f"Only 1 of the {line_count} lines of evidence leans either way."
    if verdict_count < line_count:
        subject = f"{verdict_count} of the {line_count}"
    else:
        subject = "Both" if line_count == 2 else f"All {line_count}"
    return f"{subject} lines of evidence agree. They are not combined into one probability."
