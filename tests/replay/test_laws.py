"""Scaling laws, against the formulas that made their data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from foretrace.replay.extrapolation.grid import shape_for
from foretrace.replay.extrapolation.laws import (
    data_prior,
    fit_laws,
    halo_prior,
    part_prior,
    plain_prior,
    rest_prior,
    tile_prior,
)
from foretrace.replay.extrapolation.reuse import Reuse
from foretrace.replay.extrapolation.terms import Point, Term
from foretrace.replay.extrapolation.trend import fit_trend

POINTS = [Point(*each) for each in ((50, 4), (80, 4), (200, 4), (120, 9), (200, 12), (320, 16))]
TARGET = Point(5000, 1024)


def values(count):
    return np.array([[count(*each) for each in POINTS]], dtype=float)


@pytest.mark.parametrize(
    ("count", "law"),
    [
        (lambda n, p: 7, "1"),
        (lambda n, p: 3 * n + 140, "n"),
        (lambda n, p: n**2 * np.log2(n) / p, "n^2 log n / p"),
        (lambda n, p: (n / p**0.5 + 4) ** 2, "n^2 / p"),
        (lambda n, p: n / p**0.5, "n / p^(1/2)"),
        (lambda n, p: 2 * n**3, "n^3"),
        (lambda n, p: n**1.5 / p, "n^(3/2) / p"),
        (lambda n, p: np.log2(p), "log p"),
    ],
)
def test_a_law_is_recovered(count, law):
    laws = fit_laws(POINTS, values(count), plain_prior)
    assert laws.leads == [Term.parse(law)]
    assert str(laws.leads[0]) == law
    assert laws.at(TARGET)[0] == pytest.approx(count(*TARGET), rel=0.03)


def test_the_rounding_of_small_grids_is_no_law():
    """Atoms in whole cells: a small tile has too few cells, and so too many pairs for each atom."""

    def pairs(n, p):
        edge = n / 8 / p ** (1 / 3)
        return edge**6 / np.floor(edge) ** 3

    trend = fit_trend(POINTS, values(pairs), tile_prior(Term.parse("n^3/p")))
    assert str(trend.laws.leads[0]) == "n^3 / p"
    missed = abs(np.log(trend.at(TARGET)[0] / pairs(*TARGET)))
    assert missed < min(trend.error(TARGET, np.ones(1)), 0.2)


@pytest.mark.parametrize(
    ("count", "law"),
    [
        (lambda edge: (edge + 5) ** 2, "n^2"),
        (lambda edge: edge**3, "n^3"),
    ],
    ids=["a thick halo", "a whole tile"],
)
def test_messages_between_neighbours_are_faces_unless_they_clearly_are_not(count, law):
    points = [Point(12, 8), Point(20, 8)]
    sizes = np.array([[count(n / 2) for n, _ in points]])
    laws = fit_laws(points, sizes, halo_prior(Term.parse("n^3"), 3))
    assert str(laws.leads[0]) == law


def test_a_steep_part_is_found_where_the_counts_show_it():
    tile = Term.parse("n/p")
    laws = fit_laws(POINTS, values(lambda n, p: n**4 / p), part_prior(tile, tile))
    assert str(laws.leads[0]) == "n^4 / p"


@given(st.lists(st.floats(0.5, 2), min_size=len(POINTS), max_size=len(POINTS)))
def test_a_mixture_of_small_parts_never_outgrows_the_whole(counts):
    tile, whole = Term.parse("n^2/p"), Term.parse("n^3/p")
    laws = fit_laws(POINTS, np.array([counts]), rest_prior(tile, whole))
    for further in (Point(10 * TARGET.size, TARGET.ranks), Point(10 * TARGET.size, 102_400)):
        # A logarithm, or a negative second term, may add a little.
        assert laws.growth(TARGET, further)[0] < 2 * whole.at(further) / whole.at(TARGET)


def test_an_allocators_step_is_no_logarithm():
    """These are the lines that a rank of LULESH touched, whose arrays have n³ elements."""
    runs = ((24, 1), (12, 8), (18, 8), (24, 8), (16, 27), (24, 27))
    lines = np.array([[248960, 23246, 108960, 253696, 74048, 253696]], dtype=float)
    assert str(fit_laws([Point(*each) for each in runs], lines, data_prior).leads[0]) == "n^3"


def test_leaving_the_largest_out_shows_a_change_that_the_fit_hides():
    exact, bent = (
        values(lambda n, p, more=each: n**2 / p * (more if n > 300 else 1)) for each in (1, 1.3)
    )
    errors = [
        fit_trend(POINTS, each, plain_prior).error(TARGET, np.ones(1)) for each in (exact, bent)
    ]
    assert errors[0] < 0.02
    assert errors[1] > np.log(1.3)


@pytest.mark.parametrize("halo", [0, 2])
def test_a_small_tiles_halo_does_not_grow_with_its_volume(halo):
    def sweep(edge):
        distances = [2.0, (edge + halo) ** 3 - 1]
        return pd.DataFrame({"column": 0, "distance": distances, "references": [700.0, 100.0]})

    others = [((edge / 32) ** 3, sweep(edge)) for edge in (16, 20, 26)]
    reuse = Reuse.fitted(sweep(32), 34**3, others, 1, 2 / 3)
    found = reuse.stretched(8**3, np.ones(1), np.full(1, 8**3))["distance"]
    # The whole halo of the recorded tile would add 17 %.
    assert found.tolist() == pytest.approx(sweep(256)["distance"].tolist(), rel=0.03)


@given(st.text("np^/*()-.123 log", max_size=20))
def test_any_text_is_a_law_that_reads_back_or_is_refused(text):
    try:
        term = Term.parse(text)
    except ValueError as error:
        assert repr(text) in str(error)  # noqa: PT017
    else:
        assert Term.parse(str(term)) == term


@pytest.mark.parametrize(
    ("recorded", "ranks", "shape"),
    [
        ([(2, 2), (3, 3), (4, 3)], 44, (11, 4)),
        ([(2, 2), (3, 3), (3, 4)], 44, (4, 11)),
        ([(2, 2), (4, 2), (6, 2)], 64, (32, 2)),
        ([(4, 1), (8, 2), (12, 3)], 256, (32, 8)),
        ([(2, 2, 2), (2, 2, 3), (3, 3, 3)], 96, (4, 4, 6)),
    ],
)
def test_the_grid_follows_those_recorded(recorded, ranks, shape):
    assert shape_for(ranks, recorded) == shape
