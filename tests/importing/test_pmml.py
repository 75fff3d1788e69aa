import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmaforest import InputError
from importing.imports import imported, points_of, scores_of

CARD = """\
<?xml version="1.0"?>
<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4"><Header/>
<DataDictionary>
<DataField name="years" optype="continuous" dataType="integer"/>
<DataField name="debt" optype="continuous" dataType="double"/>
<DataField name="pay" optype="continuous" dataType="double"/>
<DataField name="home" optype="categorical" dataType="string"/>
<DataField name="total" optype="continuous" dataType="double"/>
</DataDictionary>
<TransformationDictionary><DerivedField name="ratio" optype="continuous" dataType="double">
<Apply function="/"><FieldRef field="debt"/><FieldRef field="pay"/></Apply>
</DerivedField></TransformationDictionary>
<Scorecard functionName="regression" initialScore="100" baselineScore="10"><MiningSchema>
<MiningField name="years" missingValueReplacement="3"/><MiningField name="debt"/>
<MiningField name="pay"/><MiningField name="home"/><MiningField name="total" usageType="target"/>
</MiningSchema><Characteristics>
<Characteristic reasonCode="Y">
<Attribute partialScore="-2.5" reasonCode="NEW"><SimplePredicate field="years" operator="lessOrEqual" value="1"/></Attribute>
<Attribute partialScore="6"><CompoundPredicate booleanOperator="and">
<SimplePredicate field="years" operator="greaterOrEqual" value="2"/>
<SimplePredicate field="years" operator="lessThan" value="5"/></CompoundPredicate></Attribute>
<Attribute partialScore="15"><SimplePredicate field="years" operator="greaterThan" value="3"/></Attribute>
</Characteristic>
<Characteristic reasonCode="H" baselineScore="20">
<Attribute partialScore="30"><SimpleSetPredicate field="home" booleanOperator="isIn">
<Array type="string">Own "With parents"</Array></SimpleSetPredicate></Attribute>
<Attribute partialScore="1"><SimplePredicate field="home" operator="isMissing"/></Attribute>
<Attribute partialScore="12"><True/></Attribute>
</Characteristic>
<Characteristic reasonCode="R">
<Attribute partialScore="11"><SimplePredicate field="ratio" operator="lessThan" value="0.4"/></Attribute>
<Attribute partialScore="0"><True/></Attribute>
</Characteristic>
<Characteristic name="both" reasonCode="B" baselineScore="0">
<Attribute partialScore="1000"><CompoundPredicate booleanOperator="and">
<SimplePredicate field="home" operator="equal" value="Own"/>
<SimplePredicate field="years" operator="greaterThan" value="2"/></CompoundPredicate></Attribute>
<Attribute partialScore="0"><True/></Attribute>
</Characteristic>
</Characteristics></Scorecard></PMML>
"""  # noqa: E501
ROWS = {
    "years": [1, 4, 5, None],
    "home": ["With parents", "Boat", None, "Own"],
    "debt": [39, 40, None, 0],
    "pay": [100, 100, 100, 5],
}


def test_the_first_attribute_that_is_true_counts():
    model = imported(CARD, name="card.pmml").model
    assert points_of(model, **ROWS) == [138.5, 118, 116, 1147]
    reasons = scores_of(model, ROWS, 2)[["REASON_1", "REASON_2"]].fillna("")
    assert reasons.to_numpy().tolist() == [["NEW", ""], ["R", "H"], ["H", "R"], ["Y", ""]]


@pytest.mark.slow
def test_pypmml_gives_the_same_points():
    engine = pytest.importorskip("pypmml").Model.fromString(CARD)
    rows = pd.DataFrame(ROWS).to_dict("records")
    theirs = [engine.predict({k: v for k, v in row.items() if pd.notna(v)}) for row in rows]
    assert [one["predicted_total"] for one in theirs] == points_of(imported(CARD).model, **ROWS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"integer"', '"double"', "gap beside line 18 and line 19: none holds > 1 and < 2"),
        ('partialScore="15"', 'partialScore="NaN"', "Attribute in line 22"),
        (
            '<Attribute partialScore="15">',
            '<Attribute><ComplexPartialScore><FieldRef field="pay"/></ComplexPartialScore>',
            "line 22 makes the points a formula",
        ),
        ('function="/"', 'function="hypot"', "line 11 calls 'hypot'"),
        ('<FieldRef field="pay"/>', '<FieldRef field="ratio"/>', "nothing before it defines"),
        ("Scorecard", "TreeModel", "holds TreeModel"),
        ("</PMML>", "", "damaged XML"),
        ("<Header/>", "<a>" * 100, "nests them more than 60 deep"),
        ("<PMML ", '<!DOCTYPE PMML [<!ENTITY a "b">]><PMML ', "entities are never expanded"),
    ],
)
def test_what_cannot_be_translated_is_refused_with_its_line(old, new, message):
    with pytest.raises(InputError, match=message):
        imported(CARD.replace(old, new))


WORDS = re.findall(r"<[^>]*>|\n|[^<\n]+", CARD)
VALUES = sorted({*re.findall(r'"[^"]*"', CARD), '""', '"1e308"', '"surrogate"', '"if"', '"-"'})


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.integers(0, 999), st.sampled_from(VALUES)), max_size=3),
    st.sets(st.integers(0, len(WORDS)), max_size=2),
)
def test_a_damaged_document_is_refused_or_gives_a_model_that_scores(edits, dropped):
    kept = (word for at, word in enumerate(WORDS) if at not in dropped or "/>" not in word)
    parts = re.split(r'("[^"]*")', "".join(kept))
    for at, value in edits:
        parts[1 + 2 * (at % (len(parts) // 2))] = value
    with suppress(InputError):
        model = imported("".join(parts)).model
        assert np.isfinite(points_of(model, **dict.fromkeys(model.columns_needed, (1, None)))).all()
