"""Register rigidly with itk-elastix, tuned for speed.

Arguments: FIXED MOVING RESULT.npy SHRINK, the shrink factor of the finer of two levels.
"""

import sys
import time

import itk
import numpy as np

fixed, moving = (itk.imread(path, itk.F) for path in sys.argv[1:3])
parameters = itk.ParameterObject.New()
settings = parameters.GetDefaultParameterMap("rigid", 2)
for name, values in {
    "FixedImagePyramid": ["FixedShrinkingImagePyramid"],
    "MovingImagePyramid": ["MovingShrinkingImagePyramid"],
    "ImagePyramidSchedule": ["4"] * 3 + [sys.argv[4]] * 3,
    "MaximumNumberOfIterations": ["150"],
    "NumberOfSpatialSamples": ["2000"],
    "Interpolator": ["LinearInterpolator"],
    "ResampleInterpolator": ["FinalLinearInterpolator"],
    "AutomaticTransformInitialization": ["false"],
    "WriteResultImage": ["false"],
}.items():
    settings[name] = values
parameters.AddParameterMap(settings)

for _ in sys.stdin:
    start = time.perf_counter()
    method = itk.ElastixRegistrationMethod.New(fixed, moving)
    method.SetParameterObject(parameters)
    method.SetLogToConsole(False)
    method.UpdateLargestPossibleRegion()
    seconds = time.perf_counter() - start
    transform = method.GetCombinationTransform()
    origin, *ends = (np.array(transform.TransformPoint(p)) for p in np.eye(4, 3, -1).tolist())
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([*(ends - origin), origin])
    np.save(sys.argv[3], matrix)
    print(seconds)
