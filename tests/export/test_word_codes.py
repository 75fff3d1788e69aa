import pandas as pd
import pytest

from bmaforest.errors import InputError
from bmaforest.export.exporters import EXPORTERS, Request
from export.engines import LANGUAGES, run_export
from export.generated import number, three_way

WORDED = three_way(
    number(special_codes=(-1e15,), code_words=(("New é", -1e15),), stand_ins=((-1e15, 9.0),)), 5
)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_special_code_may_be_a_word(language):
    rows = pd.DataFrame({"x": ["3", " new é", None]})
    assert run_export(language, WORDED, rows)["P_y"].tolist() == [1, 2, 3]
    assert WORDED.score(rows)["P_y"].tolist() == [1, 2, 3]
    assert run_export(language, WORDED, sample=rows).empty


@pytest.mark.parametrize("to", ["onnx", "pmml"])
def test_a_format_of_typed_columns_refuses_words_among_numbers(to):
    with pytest.raises(InputError, match="both as numbers and as text"):
        EXPORTERS[to].load()(WORDED, Request(""))
