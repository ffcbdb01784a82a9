"""Choose the storage presentation contexts of a retrieve."""

import re

from pydicom import uid
from pynetdicom import AllStoragePresentationContexts, build_context, register_uid
from pynetdicom.presentation import PresentationContext
from pynetdicom.service_class import StorageServiceClass
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

_UNCOMPRESSED = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
_LOSSLESS = [uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.RLELossless]
# Proposed so that an archive which holds them can send them; never ahead of a lossless one.
_OTHER_SYNTAXES = [uid.JPEGLossless, uid.JPEG2000, uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit]
_ALL_SYNTAXES = list(dict.fromkeys([*_UNCOMPRESSED, *_LOSSLESS, *uid.AllTransferSyntaxes]))
IMAGE_CLASSES = [uid.MRImageStorage, uid.EnhancedMRImageStorage, uid.SecondaryCaptureImageStorage]
# The names of the other SOP classes in a study of the head.
_COMMON_CLASS_NAMES = re.compile(
    r"\b(MR|CT|PET|Positron|Secondary Capture|Presentation State|SR|Key Object|PDF|CDA|Raw Data"
    r"|Segmentation|Registration|Fiducials|Real World|Parametric Map|Tractography"
    r"|Structured Display|RT (Structure Set|Dose|Plan|Image))\b"
)
_UNNAMED_COMMON_CLASSES = [  # pydicom has no names for these
    "1.2.840.10008.5.1.4.1.1.66.7",  # Label Map Segmentation
    "1.3.12.2.1107.5.9.1",  # Siemens CSA non-image
    *(f"1.3.46.670589.11.0.0.12.{n}" for n in (1, 2, 4)),  # Philips spectrum, series, ExamCard
]
_STANDARD_CLASSES = [str(context.abstract_syntax) for context in AllStoragePresentationContexts]
_STORAGE_CLASSES = list(dict.fromkeys([*_UNNAMED_COMMON_CLASSES, *_STANDARD_CLASSES]))
_MAX_STORAGE_CONTEXTS = 127  # an association has 128, and C-GET itself takes one


def build_get_contexts(sop_class: str = "") -> list[PresentationContext]:
    """Build the storage contexts to propose for a C-GET, for `sop_class` alone if it is given.

    A context carries one transfer syntax, and not every server can convert to it.
    """
    if sop_class:
        return [build_context(sop_class, syntax) for syntax in _ALL_SYNTAXES]
    syntaxes = (*_UNCOMPRESSED, *_LOSSLESS, *_OTHER_SYNTAXES)
    contexts = [build_context(image, syntax) for image in IMAGE_CLASSES for syntax in syntaxes]
    others = [other for other in _STORAGE_CLASSES if other not in IMAGE_CLASSES]
    others.sort(
        key=lambda other: (
            other not in _UNNAMED_COMMON_CLASSES
            and not _COMMON_CLASS_NAMES.search(uid.UID(other).name)
        )
    )
    contexts += [build_context(other, [*_UNCOMPRESSED, *_LOSSLESS]) for other in others]
    return contexts[:_MAX_STORAGE_CONTEXTS]


def build_listener_contexts(sop_class: str = "") -> list[PresentationContext]:
    """Build the contexts that the C-MOVE listener accepts, including `sop_class` if given."""
    classes = list(dict.fromkeys(filter(None, [*_STORAGE_CLASSES, sop_class])))
    for private_class in set(classes) - set(_STANDARD_CLASSES):
        # pynetdicom aborts the association on a C-STORE of a class that is not registered.
        keyword = f"Private_{private_class.replace('.', '_')}"
        register_uid(private_class, keyword, StorageServiceClass)
    return [build_context(accepted, [*_ALL_SYNTAXES]) for accepted in (Verification, *classes)]
