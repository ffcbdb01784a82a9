"""Write whole heads built from held-out cases, in BraTS layout, for `training.check_detection`."""

from pathlib import Path

import nibabel
import numpy as np

from training.networks import anatomy, lesions
from training.networks.cases import BRAIN, CAVITY, CORE, ENHANCING, IMAGES, WHOLE, Head
from training.networks.dataset import SEQUENCES
from training.networks.heads import HeadSimulator, load_head, mirror_normal_hemisphere

_METASTASIS_DIAMETERS_MM = (24, 16, 13, 11, 9, 8, 7, 6.5, 6, 5.5)


def write_validation_heads(simulator: HeadSimulator, output_directory: Path) -> None:
    """Write each glioma within a real skull, to `gliomas`.

    If it is unilateral, also write its mirrored normal hemisphere with ten metastases to
    `metastases`, and with a resection cavity to `cavities`.
    """
    random = simulator.random
    for index, case in enumerate(simulator.brains):
        skull = simulator.skulls[index % len(simulator.skulls)]
        head = load_head(case, random)
        anatomy.add_skull(head, skull, random)
        _write_head(head, output_directory / "gliomas" / case.name)
        mirror_normal_hemisphere(head)
        if head.lesions or head.channels[WHOLE].sum() > 20:
            continue
        normal_channels = head.channels.clone()
        for diameter_mm in _METASTASIS_DIAMETERS_MM:
            simulator.add_metastasis(head, diameter_mm)
        _write_head(head, output_directory / "metastases" / case.name)
        head.channels, head.lesions = normal_channels, []
        diameter_mm = random.uniform(20, 45)
        if (centre := lesions.choose_position(head, diameter_mm, random)) is not None:
            lesions.add_cavity(head, centre, diameter_mm, random)
            _write_head(head, output_directory / "cavities" / case.name)


def _write_head(head: Head, case_directory: Path) -> None:
    channels = head.channels.cpu().numpy()
    labels = np.zeros(channels.shape[1:], np.uint8)
    for channel, value in ((WHOLE, 2), (CORE, 1), (ENHANCING, 4), (CAVITY, 5)):
        labels[channels[channel] > 0.5] = value
    arrays = dict(zip(SEQUENCES, (500 * channels[IMAGES]).astype(np.int16), strict=True))
    arrays |= {"seg": labels, "brain": (channels[BRAIN] > 0.5).astype(np.uint8)}
    case_directory.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        image = nibabel.Nifti1Image(array, np.diag([-1.0, -1, 1, 1]))
        image.to_filename(case_directory / f"{name}.nii")
