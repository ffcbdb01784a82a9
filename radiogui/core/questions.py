"""Define the diagnostic questions and the patient population of each."""

from collections.abc import Iterable
from dataclasses import dataclass

INDETERMINATE = "indeterminate"
NO_VERDICT = "none"

# Class 0 and class 1 of a method that answers both questions about a treated tumour.
GENERIC_VERDICTS = ("treatment-effect", "tumour")
GENERIC_VERDICT_LABELS = {"tumour": "tumour", "treatment-effect": "treatment effect"}


@dataclass(frozen=True)
class Question:
    name: str
    title: str
    short_title: str
    verdicts: tuple[str, str]  # class 0 and class 1
    verdict_labels: tuple[str, str]  # as displayed, in lower case
    assumption: str
    not_considered: str
    intracranial: bool = True  # asked of an enhancing brain lesion, which is tracked by position
    # Results with different non-empty values cannot both apply to one lesion at one visit.
    assumed_history: str = ""
    verdict_aliases: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())  # accepted in tables


QUESTIONS: dict[str, Question] = {}  # by name; the method registry adds those of plugins
VERDICT_LABELS = dict(GENERIC_VERDICT_LABELS)


def register_questions(questions: Iterable[Question]) -> None:
    """Add all of ``questions`` to `QUESTIONS` and their labels to `VERDICT_LABELS`, or none.

    Raise `ValueError` if a question's name or a verdict already has a different definition.
    """
    by_name, labels = dict(QUESTIONS), dict(VERDICT_LABELS)
    for question in questions:
        if by_name.setdefault(question.name, question) != question:
            raise ValueError(f"the question name {question.name!r} is already registered")
        verdicts = question.verdicts
        if not len(verdicts) == len(set(verdicts) - {"", INDETERMINATE, NO_VERDICT}) == 2:
            raise ValueError(f"verdicts={verdicts} must be two distinct, unreserved names")
        for verdict, label in zip(verdicts, question.verdict_labels, strict=True):
            if labels.setdefault(verdict, label) != label:
                raise ValueError(f"the verdict {verdict!r} already means {labels[verdict]!r}")
    QUESTIONS.update(by_name)
    VERDICT_LABELS.update(labels)


register_questions(
    [
        Question(
            "gbm-met",
            "Glioblastoma or metastasis?",
            "GBM / MET",
            ("gbm", "met"),
            ("glioblastoma", "metastasis"),
            "Assumes one untreated enhancing mass.",
            "Not considered: abscess, lymphoma and demyelination.",
            assumed_history="untreated",
            verdict_aliases=(
                ("glioblastoma multiforme", "glioblastomas", "gb", "gbms"),
                ("mets", "metastases", "metastatic", "brain metastasis", "brain metastases", "bm"),
            ),
        ),
        Question(
            "psp-ttp",
            "Pseudoprogression or true progression?",
            "Progression",
            ("psp", "ttp"),
            ("pseudoprogression", "true progression"),
            "Assumes a treated glioma.",
            "Not considered: a mixture of both, infarction and infection.",
            assumed_history="treated-glioma",
            verdict_aliases=(
                ("pspd", "pseudo", "pseudoprogressive disease"),
                ("true tumour progression", "true tumor progression", "progression", "tp", "pd"),
            ),
        ),
        Question(
            "necrosis",
            "Radiation necrosis or recurrence?",
            "Necrosis",
            ("necrosis", "recurrence"),
            ("radiation necrosis", "recurrence"),
            "Assumes a treated glioma.",
            "Not considered: a mixture of both, infarction and infection.",
            assumed_history="treated-glioma",
            verdict_aliases=(
                ("radionecrosis", "rn"),
                ("recurrent", "tumour recurrence", "tumor recurrence", "recurrent tumour"),
            ),
        ),
        Question(
            "sarcoma-necrosis",
            "Sarcoma: low or high necrosis after radiotherapy?",
            "Sarcoma",
            ("low", "high"),
            ("necrosis under 50%", "necrosis of 50% or more"),
            "Assumes a soft-tissue sarcoma imaged before, during and after radiotherapy.",
            "Not considered: haemorrhage, and necrosis present before treatment.",
            intracranial=False,
            assumed_history="treated-sarcoma",
            verdict_aliases=(
                ("low necrosis", "<50%", "<50"),
                ("high necrosis", ">=50%", ">=50", "≥50%", "≥50", ">50%"),
            ),
        ),
    ]
)
