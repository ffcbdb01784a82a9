"""Test every method's estimator contract on tables with that method's column names."""

import msgspec
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.base import clone, is_classifier
from sklearn.metrics import roc_auc_score

from radiogui.analysis.learning.dataset import Dataset
from radiogui.analysis.learning.training import train_classifier
from radiogui.analysis.methods.delta_adc import estimator as delta_adc_estimator
from radiogui.analysis.methods.dictionary import estimator as dictionary_estimator
from radiogui.analysis.methods.dictionary.pixel_columns import list_pixel_names
from radiogui.analysis.methods.fusion import estimator as fusion_estimator
from radiogui.analysis.methods.interface import ExtractionRequest
from radiogui.analysis.methods.registry import METHODS
from radiogui.analysis.methods.shape import estimator as shape_estimator
from radiogui.analysis.methods.wavelet import estimator as wavelet_estimator
from radiogui.core.errors import Cancelled, InputError
from radiogui.io.storage.predictor_schema import decode_steps, encode_steps
from radiogui.phantom.cohorts import generate_cohort
from tests.cancellation import make_cancelling_progress

TRAINABLE_METHODS = [name for name, method in METHODS.items() if method.build_estimator]
ESTIMATOR_MODULES = {
    "shape": shape_estimator,
    "wavelet": wavelet_estimator,
    "dictionary": dictionary_estimator,
    "fusion": fusion_estimator,
    "delta-adc": delta_adc_estimator,
}
VARIANTS = [
    (name, variant) for name, paper in ESTIMATOR_MODULES.items() for variant in paper.VARIANTS
]
Y = np.arange(210) % 3 // 2  # two of class 0 to each of class 1
TRAIN, TEST = slice(0, 30), slice(30, None)


@pytest.fixture(scope="module")
def feature_names():
    names = {"dictionary": list_pixel_names(3, 24, 24)}
    names["fusion"] = (
        *(
            f"{s}.texture{t}.variant{v}"
            for s in fusion_estimator.SEQUENCES
            for t in (1, 2)
            for v in (1, 2)
        ),
        *(
            f"{s}.{network}_0001"
            for s in fusion_estimator.SEQUENCES
            for network in fusion_estimator.NETWORKS
        ),
        "mask.volume",
    )
    for name in set(TRAINABLE_METHODS) - set(names):
        method = METHODS[name]
        phantom = generate_cohort(method.questions[0], 2, coarse=True)[0].phantom
        method_input = phantom.build_method_input(
            method.requirements.roles + method.requirements.optional_roles
        )
        names[name] = method.extract_features(method_input, ExtractionRequest()).names
    return names


def build_estimator(name, names, variant=""):
    estimator = (
        METHODS[name].build_estimator(names, variant)
        if variant
        else METHODS[name].build_estimator(names)
    )
    return estimator.set_params(patch_size=6, class_atoms=10) if name == "dictionary" else estimator


def make_table(name, names, gap):
    """Raise class 1 by ``gap`` in a few columns, or add a bright spot to its last FA."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(len(Y), len(names)))
    if name != "dictionary":
        x[:, :: len(names) // 4] += gap * Y[:, None]
        return x
    images = 0.4 + 0.2 * gaussian_filter(x.reshape(-1, 3, 24, 24), (0, 3, 2, 2))
    for row in np.flatnonzero(Y):
        i, j = 4 * rng.integers(1, 4, 2)
        images[row, -1, i : i + 5, j : j + 5] += gap / 10
    return images.reshape(x.shape).astype(np.float32)


def round_trip_predictor(predictor):
    arrays = []
    encoded = msgspec.json.decode(msgspec.json.encode(encode_steps(predictor, arrays)))
    assert all(array.dtype.kind in "fiub" for array in arrays)
    return decode_steps(encoded, [array.copy() for array in arrays])


@pytest.mark.parametrize("name", TRAINABLE_METHODS)
def test_estimator_detects_class_difference_and_meets_contract(name, feature_names):
    names = feature_names[name]
    x, estimator = make_table(name, names, gap=2.5), build_estimator(name, names)
    x.setflags(write=False)
    assert is_classifier(estimator) and estimator.description.endswith(".")
    scores = estimator.fit(x[TRAIN], Y[TRAIN]).decision_function(x[TEST])
    assert roc_auc_score(Y[TEST], scores) > 0.9
    assert np.mean(estimator.predict(x[TEST]) == Y[TEST]) > 0.8
    refitted = clone(estimator).fit(x[TRAIN], np.array(["a", "b"])[Y[TRAIN]])
    assert np.array_equal(refitted.decision_function(x[TEST]), scores)
    assert estimator.decision_function(x[-1:]) == pytest.approx(scores[-1:])
    # Only the selected columns are extracted at prediction time.
    selected_only = np.full_like(x, np.nan)
    selected_only[:, estimator.predictor_.columns] = x[:, estimator.predictor_.columns]
    assert np.array_equal(
        round_trip_predictor(estimator.predictor_).score_table(selected_only[TEST]), scores
    )


@pytest.mark.parametrize("name", TRAINABLE_METHODS)
def test_estimator_on_noise_scores_at_chance(name, feature_names):
    x = make_table(name, feature_names[name], gap=0)
    scores = (
        build_estimator(name, feature_names[name])
        .fit(x[TRAIN], Y[TRAIN])
        .decision_function(x[TEST])
    )
    assert roc_auc_score(Y[TEST], scores) == pytest.approx(0.5, abs=0.14)  # 3 standard errors


@pytest.mark.parametrize("name", ESTIMATOR_MODULES)
def test_nested_auc_on_noise_is_chance_unlike_published_protocol(name, feature_names):
    x = make_table(name, feature_names[name], gap=0)[:30]
    estimator = build_estimator(name, feature_names[name])
    estimator.repeat_count = 1
    dataset = Dataset(feature_names[name], x, Y[:30], ("a", "b"), tuple(map(str, range(30))))
    card = train_classifier(estimator, dataset, permutations=0, as_published=True)[0].card
    assert not card.better_than_chance
    assert card.checks.published_auc > max(card.performance.auc.value, 0.6)
    with pytest.raises(Cancelled):
        estimator.run_published_protocol(x, Y[:30], make_cancelling_progress(0))


@pytest.mark.parametrize(("name", "variant"), VARIANTS)
def test_variant_fits_smallest_fold_and_round_trips(name, variant, feature_names):
    names = feature_names[name]
    x = make_table(name, names, gap=2.5)[:12]
    if name != "dictionary":
        x[:, 1::7] = 3  # real tables contain constant features
    estimator = build_estimator(name, names, variant)
    is_default = estimator.get_params() == build_estimator(name, names).get_params()
    assert not is_default or variant in ("network", "svm", "max")
    scores = estimator.fit(x, Y[:12]).decision_function(x)
    assert np.isfinite(scores).all() and roc_auc_score(Y[:12], scores) > 0.5
    assert np.array_equal(round_trip_predictor(estimator.predictor_).score_table(x), scores)


@pytest.mark.parametrize(
    ("name", "variant", "substrings"),
    [
        ("shape", "Mean-Extent, QDA", ("extent.mean",)),
        ("wavelet", "haar", (".haar_",)),
        ("fusion", "t1", ("t1.texture", "mask.")),
        ("fusion", "deep,alexnet", (".alexnet_",)),
        ("delta-adc", "t2,logistic", ("t2.",)),
        ("dictionary", "one-visit", ("fa_current.",)),
    ],
)
def test_variant_selects_only_its_features(name, variant, substrings, feature_names):
    names = feature_names[name]
    estimator = build_estimator(name, names, variant).fit(
        make_table(name, names, gap=2.5)[TRAIN], Y[TRAIN]
    )
    assert all(
        any(substring in names[i] for substring in substrings) for i in estimator.predictor_.columns
    )


@pytest.mark.parametrize(
    ("name", "variant", "message"),
    [
        ("shape", "forest", "no variant 'forest': it has network, qda"),
        ("shape", "qda,knn", "cannot be combined"),
        ("shape", "published", "needs the feature extent.q1"),
        ("wavelet", "dtcwt", "needs the dtcwt features"),
        ("fusion", "deep", "needs deep features"),
        ("fusion", "flair", "needs flair features"),
        ("delta-adc", "t1", "needs the t1 features"),
        ("dictionary", "", "FA images, not from a table"),
    ],
)
def test_estimator_with_invalid_variant_or_features_raises(name, variant, message):
    with pytest.raises(InputError, match=message):
        METHODS[name].build_estimator(("a", "b"), variant).fit(np.eye(12, 2), Y[:12])


@pytest.mark.parametrize("name", sorted(set(ESTIMATOR_MODULES) - {"dictionary"}))
@pytest.mark.parametrize("columns", [1, 3])
def test_estimator_with_few_arbitrary_columns_trains(name, columns):
    x = np.random.default_rng(0).normal(size=(len(Y), columns)) + 3 * Y[:, None]
    estimator = METHODS[name].build_estimator(("age", "x.y.z", "x.y.w")[:columns])
    assert estimator.fit(x[TRAIN], Y[TRAIN]).score(x[TEST], Y[TEST]) > 0.85
