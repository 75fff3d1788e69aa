from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import escape

from bmaforest.phrases import listed
from bmaforest.reporting.pages import formats
from bmaforest.reporting.pages.axes import fit_scale
from bmaforest.reporting.pages.canvas import shortened, text_width
from bmaforest.reporting.pages.charts import Axis, Bar, Series, bar_chart, line_chart

SVG = "{http://www.w3.org/2000/svg}"
ANY_FIGURES = st.lists(
    st.floats(-1e300, 1e300) | st.sampled_from([np.nan, np.inf, -np.inf]), max_size=6
)


def texts(chart):
    return [element.text for element in fromstring(chart).iter(f"{SVG}text")]


@pytest.mark.parametrize("name", ["<script>", "$x_1$", 'a"&amp;b', "]]>", "収入"])
def test_names_stay_text(name):
    line = line_chart(name, Axis(names=[name]), Axis(name), [Series(name, [0], [1], "dots")])
    assert texts(line).count(name) == 4
    assert texts(bar_chart(name, Axis(name), [Bar(name, 1, name)])).count(name) == 4


@given(st.text(st.characters(), max_size=200))
def test_any_name_gives_well_formed_svg(name):
    chart = bar_chart(name, Axis(name), [Bar(name, 1)]).encode()
    assert {element.tag.removeprefix(SVG) for element in fromstring(chart).iter()} <= {
        *("svg", "rect", "text", "title", "polyline")
    }


@given(ANY_FIGURES, st.sampled_from(["line", "line-dots", "bars"]))
def test_any_figures_are_drawn_inside_the_chart(values, mark):
    chart = fromstring(line_chart("", Axis(), Axis(), [Series("", values, values, mark)]))
    for line in chart.iter(f"{SVG}polyline"):
        for x, y in (map(float, point.split(",")) for point in line.get("points").split()):
            assert 0 <= x <= 490
            assert 0 <= y <= 300


def test_bars_are_as_long_as_their_values():
    chart = fromstring(bar_chart("", Axis(), [Bar("a", 3), Bar("b", 1)]))
    first, second = (float(bar.get("width")) for bar in list(chart.iter(f"{SVG}rect"))[1:])
    assert first / second == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize(
    ("axis", "values", "labels"),
    [
        (Axis(), [0.02, 0.97], ["0.0", "0.2", "0.4", "0.6", "0.8", "1.0"]),
        (Axis(style="percent"), [0, 0.02], ["0.0%", "0.5%", "1.0%", "1.5%", "2.0%"]),
        (Axis(style="whole"), [1, 3], ["1", "2", "3"]),
        (Axis(), [1950, 2010], ["1940", "1960", "1980", "2000", "2020"]),
        (Axis(), [0, 200_000], ["0", "50k", "100k", "150k", "200k"]),
        (Axis(style="time"), [32_000, 72_000], ["09:00", "12:00", "15:00", "18:00", "21:00"]),
        (Axis(style="date"), [0, 1], ["1970-01-01", "1970-01-02"]),
    ],
)
def test_ticks_are_round(axis, values, labels):
    assert [label for _, label in fit_scale(axis, values).ticks] == labels


def test_a_long_name_keeps_both_its_ends():
    cut = shortened("balance_of_all_revolving_accounts_month_12", 150)
    assert cut.startswith("balance")
    assert cut.endswith("_12")
    assert text_width(cut) <= 150


def test_figures_are_spelt_for_reading():
    assert [formats.number(v) for v in (1234567.8, 12.3456, 0.00123456, -2, 0, np.nan)] == [
        *("1,234,568", "12.35", "0.001235", "−2.000", "0", "–")
    ]
    assert formats.number(0.004, beside=250) == "0.0"
    assert [formats.signed(formats.fixed(v)) for v in (0.1, -0.0001, -0.1)] == [
        *("+0.100", "0.000", "−0.100")
    ]
    assert listed(list("abcde"), 3) == "a, b, c and 2 more"


def test_a_long_label_wraps_and_keeps_its_numbers_whole():
    label = "> 1041054.5 and ≤ 2041054.5, or code -999, or missing"
    lines = texts(bar_chart("", Axis(), [Bar(label, 1)], 350))
    assert label in " ".join(filter(None, lines))
    assert label not in lines


def test_a_chart_on_a_page_brings_a_narrow_drawing():
    chart = bar_chart("", Axis(), [Bar("a", 1)])
    assert fromstring(chart).get("width") == "490"
    on_a_page = fromstring(f"<figure>{escape(chart)}</figure>")
    assert [one.get("width") for one in on_a_page.iter(f"{SVG}svg")] == ["490", "350"]


def test_a_real_difference_is_never_spelt_as_zero():
    spelt = [("0.000", -0.00004), ("0.0%", 0.0003), ("+0.100", 0.1), ("0.000", 1e-17), ("0", 0.3)]
    assert [formats.never_zero(*one) for one in spelt] == [
        *("−0.00004", "+0.03%", "+0.100", "0.000", "+0.3")
    ]


def test_odds_have_three_digits():
    rates = (1 / 51, 0.5, 0.8, 0.0001, 0, 1, np.nan)
    assert [formats.odds(rate) for rate in rates] == [
        "50.0",
        "1.00",
        "0.250",
        "9,999",
        "∞",
        "0",
        "–",
    ]
