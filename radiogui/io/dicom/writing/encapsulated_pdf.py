"""Wrap a PDF report in a DICOM Encapsulated PDF object."""

from pydicom import Dataset
from pydicom.uid import EncapsulatedPDFStorage

from radiogui.io.dicom.writing.derived_object import (
    SourceImages,
    build_code_sequence,
    build_dataset,
    create_derived_object,
)


def build_encapsulated_pdf(source: SourceImages, pdf: bytes) -> Dataset:
    dataset = create_derived_object(
        source, EncapsulatedPDFStorage, "DOC", "radiogui report (research)"
    )
    dataset.update(
        build_dataset(
            ConversionType="WSD",
            AcquisitionDateTime="",
            BurnedInAnnotation="YES",
            DocumentTitle="radiogui report",
            ConceptNameCodeSequence=build_code_sequence(
                ("18748-4", "LN", "Diagnostic imaging study")
            ),
            MIMETypeOfEncapsulatedDocument="application/pdf",
            EncapsulatedDocument=pdf + b"\0" * (len(pdf) % 2),
            EncapsulatedDocumentLength=len(pdf),
        )
    )
    return dataset
