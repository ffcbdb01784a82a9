"""Eligibility rules of the built-in methods. Plugins may reuse them."""

from functools import partial

from radiogui.analysis.methods.interface import Eligibility
from radiogui.core.history import Therapy, Tumour
from radiogui.core.method_input import MethodInput, RoiKind
from radiogui.core.volume import Mask

_MASS_ALTERING_THERAPIES = (
    Therapy.SURGERY,
    Therapy.RADIOTHERAPY,
    Therapy.RADIOSURGERY,
    Therapy.BEVACIZUMAB,
)


def _check_enhancement(method_input: MethodInput) -> str:
    return method_input.enhancement_error and (
        f"{method_input.enhancement_error} This method is for an "
        "enhancing mass: check which series "
        "is the T1c, or draw or import the core."
    )


def check_irradiated(expected: Tumour, method_input: MethodInput) -> str:
    """Return why the history rules out an irradiated tumour of type ``expected``, or ""."""
    history, date = method_input.history, method_input.current.date
    if history.tumour not in (None, expected):
        tumour_text = "another tumour" if history.tumour is Tumour.OTHER else f"a {history.tumour}"
        return f"The history records {tumour_text}, and this question is for a treated {expected}."
    radiosurgery = history.has_received(Therapy.RADIOSURGERY, date)
    if history.has_received(Therapy.RADIOTHERAPY, date) is False and not radiosurgery:
        return (
            "The history records no radiotherapy before this scan, and this question is for a "
            f"{expected} that has had it."
        )
    return ""


def _check_irradiated_brain_tumour(method_input: MethodInput) -> str:
    is_metastasis = method_input.history.tumour is Tumour.METASTASIS
    expected = Tumour.METASTASIS if is_metastasis else Tumour.GLIOMA
    return check_irradiated(expected, method_input) or _check_enhancement(method_input)


def _check_untreated(method_input: MethodInput) -> str:
    history, timepoint = method_input.history, method_input.current
    suffix = "and this question is for an untreated mass."
    if RoiKind.CAVITY in timepoint.rois:
        return f"The lesion has a resection cavity, {suffix}"
    if method_input.has_other_cavity:
        return f"The patient has a resection cavity, {suffix}"
    # With a cancer elsewhere, chemotherapy was most likely given for that.
    therapies = _MASS_ALTERING_THERAPIES + (
        () if history.known_primary else (Therapy.CHEMOTHERAPY,)
    )
    if received := [
        therapy for therapy in therapies if history.has_received(therapy, timepoint.date)
    ]:
        return f"The history records {' and '.join(received)} before this scan, {suffix}"
    return ""


def _list_glioma_caveats(method_input: MethodInput) -> list[str]:
    if method_input.history.known_primary and method_input.history.tumour is None:
        return ["There is a known primary cancer. This result does not apply to a metastasis."]
    return []


def _list_metastasis_caveats(method_input: MethodInput) -> list[str]:
    """List the signs of metastasis that are in no method's features."""
    history = method_input.history
    core = method_input.current.rois.get(RoiKind.CORE)
    signs = {
        "a known primary cancer": history.known_primary or history.tumour is Tumour.METASTASIS,
        "several lesions": method_input.lesion_count > 1,
        "a cerebellar site": core and _is_cerebellar(method_input, core),
    }
    if not (present := [sign for sign, is_present in signs.items() if is_present]):
        return [
            "A known primary cancer, several lesions or a cerebellar site would each favour "
            "metastasis, and the classifier sees none of them."
        ]
    verb, pronoun = ("favours", "it") if len(present) == 1 else ("each favour", "them")
    return [
        f"This patient has {' and '.join(present)}, which {verb} metastasis. "
        f"The classifier does not see {pronoun}."
    ]


def _is_cerebellar(method_input: MethodInput, core: Mask) -> bool:
    from radiogui.analysis.atlas.anatomy import is_in_cerebellum

    to_template = method_input.current.to_template
    return to_template is not None and is_in_cerebellum(core, to_template)


UNTREATED_MASS = Eligibility(
    lambda method_input: _check_untreated(method_input) or _check_enhancement(method_input),
    _list_metastasis_caveats,
)
IRRADIATED_GLIOMA = Eligibility(
    lambda method_input: (
        check_irradiated(Tumour.GLIOMA, method_input) or _check_enhancement(method_input)
    ),
    _list_glioma_caveats,
)
IRRADIATED_GLIOMA_OR_METASTASIS = Eligibility(
    _check_irradiated_brain_tumour, assumption="Assumes an irradiated glioma or metastasis."
)
IRRADIATED_SARCOMA = Eligibility(partial(check_irradiated, Tumour.SARCOMA))
