"""Parse diagnoses typed in a table."""

from radiogui.core.questions import QUESTIONS
from radiogui.core.text import normalise_text


def parse_verdict(text: str, question: str) -> int | None:
    """Return the index of the verdict of ``question`` that ``text`` names, or None.

    The texts "0" and "1" are ambiguous, and name no verdict.
    """
    definition = QUESTIONS[question]
    for index, verdict in enumerate(definition.verdicts):
        names = verdict, definition.verdict_labels[index], *definition.verdict_aliases[index]
        if normalise_text(text) in map(normalise_text, names):
            return index
    return None
