"""Build random whole heads from real brains, real skulls and inserted lesions."""

from collections.abc import Sequence

import numpy as np
import torch

from training.networks import anatomy, lesions
from training.networks.cases import (
    BRAIN,
    CORE,
    ENHANCING,
    HEAD_CENTRE,
    IMAGES,
    T1,
    T1C,
    WHOLE,
    Case,
    Head,
    Lesion,
    dequantise,
)
from training.networks.dataset import HEAD_SHAPE, Label
from training.networks.fields import RandomSource, resize


def load_head(case: Case, random: RandomSource) -> Head:
    """Return the case as acquired, padded to `HEAD_SHAPE`."""
    channels = torch.zeros((BRAIN + 1, *HEAD_SHAPE), device=random.device)
    box = tuple(slice(i, n - i) for i, n in zip(case.offset.tolist(), HEAD_SHAPE, strict=True))
    block = channels[:, *box]
    block[IMAGES] = dequantise(case.images)
    for channel, label in zip((BRAIN, WHOLE, CORE, ENHANCING), Label, strict=True):
        block[channel] = case.labels >= label
    block[BRAIN] *= case.images[T1C] > 0
    if not case.available[T1]:
        block[T1] = block[T1C]  # the simulation tells tissues apart by T1
    distance_mm = resize(case.distance_mm[None], HEAD_SHAPE)[0]
    head = Head(channels, distance_mm, case.available, case.normal_points, case.normal_depths_mm)
    if diameter_mm := float(np.ptp(case.lesion_box, axis=0).max()):
        region = CORE if case.has_core else WHOLE
        head.lesions.append(Lesion(case.lesion_box.mean(axis=0), diameter_mm, region))
    return head


def mirror_normal_hemisphere(head: Head) -> None:
    """Replace the hemisphere of a unilateral tumour with a reflection of the other."""
    tumour, half = head.lesions[0], HEAD_SHAPE[0] // 2
    side = tumour.centre[0] - HEAD_CENTRE[0]
    if abs(side) < 0.4 * tumour.diameter_mm + 10:
        return
    source, target = (slice(half), slice(half, None))[:: 1 if side > 0 else -1]
    head.channels[:, target] = head.channels[:, source].flip(1)
    head.distance_mm[target] = head.distance_mm[source].flip(0)
    kept = (head.normal_points[:, 0] < half) == (side > 0)
    points = head.normal_points[kept]
    head.normal_points = np.vstack([points, points * [-1, 1, 1] + [2 * half - 1, 0, 0]])
    head.normal_depths_mm = np.tile(head.normal_depths_mm[kept], 2)
    head.lesions.clear()


class HeadSimulator:
    """Draw training heads from prepared cases."""

    def __init__(self, cases: Sequence[Case], random: RandomSource) -> None:
        self.random = random
        self.brains = [case for case in cases if not case.has_skull]
        self.skulls = [case for case in cases if case.has_skull]
        self.donors = [case for case in self.brains if case.enhancing_fraction > 0.5]

    def simulate(self) -> Head:
        random = self.random
        has_own_skull = bool(self.skulls) and random.draw_boolean(0.1)
        case = random.draw_item(self.skulls if has_own_skull else self.brains)
        head = load_head(case, random)
        if head.lesions:
            self._vary_tumour(head)
            if random.draw_boolean(0.15):
                mirror_normal_hemisphere(head)
        if not has_own_skull and random.draw_boolean(0.35):
            self._reduce_tissue_contrast(head)
        if random.draw_boolean(0.25):
            anatomy.add_white_matter_hyperintensities(head, random)
        if random.draw_boolean(0.25):
            anatomy.add_vessels(head, random)
        if not has_own_skull and random.draw_boolean(0.65):
            is_real = bool(self.skulls) and random.draw_boolean(0.75)
            anatomy.add_skull(head, random.draw_item(self.skulls) if is_real else None, random)
        if random.draw_boolean(0.3):
            self._add_resection(head)
        if random.draw_boolean(0.1):
            diameter_mm = random.uniform(22, 65)
            if (centre := lesions.choose_position(head, diameter_mm, random)) is not None:
                lesions.add_non_enhancing_mass(head, centre, diameter_mm, random)
        for _ in range(random.draw_item((0, 0, 2, 4, 6, 9))):
            is_small = random.draw_boolean(0.55)
            self.add_metastasis(
                head, random.draw_log_uniform(*((3.5, 10) if is_small else (9, 42)))
            )
        return head

    def add_metastasis(self, head: Head, diameter_mm: float) -> None:
        """Add a simulated metastasis or a shrunk real tumour, if there is room for one."""
        random = self.random
        if (centre := lesions.choose_position(head, diameter_mm, random)) is None:
            return
        if self.donors and diameter_mm > 6 and random.draw_boolean(0.4):
            donor = random.draw_item(self.donors)
            lesions.add_shrunk_tumour(head, donor, centre, diameter_mm, random)
        else:
            lesions.add_metastasis(head, centre, diameter_mm, random)

    def _vary_tumour(self, head: Head) -> None:
        """Scale the enhancement of the real tumour, and its contrast on FLAIR and T2."""
        random, tumour = self.random, head.lesions[0]
        block, _, _ = head.get_block(tumour.centre, tumour.diameter_mm / 2 + 25)
        gain = np.clip(np.exp(random.normal(0, [0.3, 0.2, 0.2])), 0.55, 1.7) - 1
        regions = torch.stack([block[ENHANCING], block[WHOLE], block[WHOLE]])
        block[:T1] += (block[:T1] - 1).clamp_(min=0) * regions * random.to_channels(gain)

    def _reduce_tissue_contrast(self, head: Head) -> None:
        """Imitate spin-echo T1, where grey matter, white matter and CSF differ less."""
        amount = self.random.uniform(0.1, 0.5) * head.channels[BRAIN]
        for channel in (T1C, T1):
            image = head.channels[channel]
            image.addcmul_(amount, 1 - image.clamp(max=1.15))

    def _add_resection(self, head: Head) -> None:
        random = self.random
        if head.lesions and random.draw_boolean(0.4):
            tumour = head.lesions.pop()
            diameter_mm = float(np.clip(tumour.diameter_mm * random.uniform(0.7, 1.2), 14, 65))
            centre = tumour.centre + random.normal(0, 0.1 * diameter_mm, 3)
        else:
            diameter_mm = random.uniform(14, 55)
            if (centre := lesions.choose_position(head, diameter_mm, random)) is None:
                return
        lesions.add_cavity(head, centre, diameter_mm, random)
        if random.draw_boolean(0.5):  # a recurrence on the wall
            nodule_mm = random.uniform(7, 22)
            inward = (HEAD_CENTRE - centre) / 60 + random.draw_direction()
            offset = inward / np.linalg.norm(inward) * (0.42 * diameter_mm + 0.2 * nodule_mm)
            lesions.add_metastasis(head, centre + offset, nodule_mm, random)
