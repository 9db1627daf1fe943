import math

import numpy as np
import pytest

from reverie_brian.report import Claim


def test_nan_fails_every_kind_of_claim():
    values = [1, math.nan]
    claims = [
        Claim.close("", values, 1, 9),
        Claim.above("", values, 0),
        Claim.below("", values, 2),
        Claim.same("", values, values),
    ]
    assert [claim.passed for claim in claims] == [False] * 4


@pytest.mark.parametrize(
    ("claim", "answer", "measured", "expected"),
    [
        (Claim.true("It fires", True), "yes", 1, 1),
        (Claim.true("It fires", np.False_), "no", 0, 1),
        (Claim.same("It fires", [4, 5], [4, 5]), "yes", 4, 4),
        (Claim.same("It fires", [4, 7], [4, 5]), "no", 7, 5),
    ],
)
def test_a_yes_or_no_claim_reads_so_and_keeps_its_numbers_for_sweeps(claim, answer, measured, expected):
    assert str(claim) == f"It fires: {answer}"
    assert (claim.passed, claim.measured, claim.expected) == (answer == "yes", measured, expected)


@pytest.mark.parametrize("answer", [math.nan, [False], "no", None])
def test_an_answer_must_be_true_or_false(answer):
    with pytest.raises(TypeError, match="True or False"):
        Claim.true("It fires", answer)


def test_a_claim_is_about_a_number_by_default():
    assert str(Claim("The rate", 3, 4, True, "above")) == "The rate: measured 4, expected above 3"
