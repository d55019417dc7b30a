import numpy as np
import pytest

from niidmsl_cli.scoring import Counts, Scorer, open_truth, paint_errors
from tests.scoring.files import HEIGHT, WIDTH, bar, save


def scorer_of(folder, labels):
    for number, image in enumerate(labels):
        save(folder / f"gt{number}.png", image)
    return Scorer(open_truth(folder, range(len(labels)), WIDTH, HEIGHT))


def naive_counts(masks, labels):
    on, positive, negative = masks > 0, labels == 255, np.isin(labels, (0, 50))
    cells = on & positive, on & negative, ~on & positive, ~on & negative
    return Counts(*(int(cell.sum()) for cell in cells))


def test_metrics_of_a_worked_example():
    counts = Counts(tp=30, fp=10, fn=20, tn=140)
    assert (counts.recall, counts.precision, counts.fnr, counts.pwc) == (0.6, 0.75, 0.4, 15)
    assert counts.f_measure == pytest.approx(2 / 3)
    assert (counts.fpr, counts.specificity) == pytest.approx((1 / 15, 14 / 15))


@pytest.mark.parametrize("seed", range(3))
def test_scores_and_curve_match_thresholding_by_brute_force(tmp_path, seed):
    random = np.random.default_rng(seed)
    labels = random.choice(np.array([0, 0, 50, 85, 170, 255], np.uint8), (4, HEIGHT, WIDTH))
    residuals = random.integers(0, 160, labels.shape, np.uint8) + (labels == 255) * np.uint8(96)
    masks = (residuals > 100) * np.uint8(255)
    chances = residuals // 2 + random.integers(0, 128, labels.shape, np.uint8)
    scorer = scorer_of(tmp_path, labels)
    for number in (2, 0, 3, 1):
        counts = scorer.update(number, masks[number], residuals[number], chances[number])
        assert counts == scorer.per_frame[number] == naive_counts(masks[number], labels[number])

    scores, curve = scorer.scores(), scorer.curve()
    swept = [naive_counts(residuals >= threshold, labels) for threshold in range(256)]
    assert scores["f_measure"] == naive_counts(masks, labels).f_measure
    assert scores["best_threshold_f_measure"] == max(counts.f_measure for counts in swept)
    assert swept[scores["best_threshold"]].f_measure == scores["best_threshold_f_measure"]
    swept = [naive_counts(chances >= threshold, labels) for threshold in range(256)]
    assert curve.precision.tolist() == [swept[level].precision for level in curve.thresholds]
    assert curve.recall.tolist() == [swept[level].recall for level in curve.thresholds]


def test_empty_truth_leaves_f_undefined(tmp_path):
    scorer = scorer_of(tmp_path, [bar(0, 0)])
    scorer.update(0, bar(4), bar(4))
    scores = scorer.scores()
    assert (scores["fp"], scores["precision"]) == (20, 0)
    assert scores["f_measure"] is scores["recall"] is scores["best_threshold_f_measure"] is None


def test_finding_nothing_scores_zero(tmp_path):
    scorer = scorer_of(tmp_path, [bar(4)])
    scorer.update(0, bar(4, 0))
    assert (scorer.scores()["f_measure"], scorer.scores()["precision"]) == (0, None)


def test_each_kind_of_pixel_has_its_colour():
    mask, foreground, scored = np.array([[0, 1, 0, 1, 1], [0, 0, 1, 1, 0], [1, 1, 1, 1, 0]], bool)
    empty, false_alarm, miss, hit, unscored = paint_errors(mask, foreground, scored)
    assert (empty.max(), hit.min(), false_alarm.argmax(), miss.argmax()) == (0, 255, 0, 2)
    assert 0 < unscored.min() == unscored.max() < 255
