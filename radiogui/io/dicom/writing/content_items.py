"""Build the content items of a DICOM structured report (PS3.3, C.17.3 and C.18)."""

from collections.abc import Sequence

from pydicom import Dataset
from pydicom.valuerep import format_number_as_ds

from radiogui.io.dicom.writing.derived_object import (
    CodedConcept,
    build_code_sequence,
    build_dataset,
)

CONTAINS = "CONTAINS"
HAS_ACQ_CONTEXT = "HAS ACQ CONTEXT"
HAS_CONCEPT_MOD = "HAS CONCEPT MOD"
HAS_OBS_CONTEXT = "HAS OBS CONTEXT"
INFERRED_FROM = "INFERRED FROM"
SELECTED_FROM = "SELECTED FROM"


def build_content_item(
    relationship: str,
    value_type: str,
    concept: CodedConcept,
    children: Sequence[Dataset] = (),
    **attributes: object,
) -> Dataset:
    """Build an item whose value is in `attributes`. The root item has an empty `relationship`."""
    dataset = build_dataset(
        ValueType=value_type, ConceptNameCodeSequence=build_code_sequence(concept), **attributes
    )
    if relationship:
        dataset.RelationshipType = relationship
    if children:
        dataset.ContentSequence = list(children)
    return dataset


def build_container(
    relationship: str, concept: CodedConcept, children: Sequence[Dataset], template_id: str = ""
) -> Dataset:
    """Build a CONTAINER item; `template_id` is its TID in PS3.16, such as "1500"."""
    dataset = build_content_item(
        relationship, "CONTAINER", concept, children, ContinuityOfContent="SEPARATE"
    )
    if template_id:
        template = build_dataset(MappingResource="DCMR", TemplateIdentifier=template_id)
        dataset.ContentTemplateSequence = [template]
    return dataset


def build_code_item(relationship: str, concept: CodedConcept, value: CodedConcept) -> Dataset:
    """Build a CODE item."""
    return build_content_item(
        relationship, "CODE", concept, ConceptCodeSequence=build_code_sequence(value)
    )


def build_image_item(relationship: str, concept: CodedConcept, reference: Dataset) -> Dataset:
    """Build an IMAGE item for the SOP instance in `reference`."""
    return build_content_item(relationship, "IMAGE", concept, ReferencedSOPSequence=[reference])


def build_numeric_item(
    concept: CodedConcept, value: float, unit: CodedConcept, children: Sequence[Dataset] = ()
) -> Dataset:
    """Build a NUM item that its parent contains; `unit` is the UCUM code of `value`."""
    measured_value = build_dataset(
        NumericValue=format_number_as_ds(float(value)),
        FloatingPointValue=float(value),
        MeasurementUnitsCodeSequence=build_code_sequence(unit),
    )
    return build_content_item(
        CONTAINS, "NUM", concept, children, MeasuredValueSequence=[measured_value]
    )
