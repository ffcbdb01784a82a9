"""Read the index tags of every file with dicomsdl, once per line of input."""

import sys
import time
from pathlib import Path

import dicomsdl

TAGS = [
    *("PatientID", "PatientName", "StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"),
    *("SeriesDescription", "ImageType", "EchoTime", "InstanceNumber"),
    *("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing"),
]

for _ in sys.stdin:
    start = time.perf_counter()
    files = (file for file in Path(sys.argv[1]).rglob("*") if file.is_file())
    headers = [
        dicomsdl.open_file(str(file), load_until=0x00280030).getValues(TAGS) for file in files
    ]
    print(time.perf_counter() - start)
