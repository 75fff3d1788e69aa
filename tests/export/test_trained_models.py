import pytest

from export.engines import LANGUAGES, assert_same_scores
from export.generated import hard_rows
from made_up import TASKS, table, trained

PRESETS = [(preset, task) for preset in ("paper", "accurate", "compact") for task in TASKS]


@pytest.fixture(
    scope="module", params=[*PRESETS, ("brf", "regression"), ("scorecard", "binary")], ids="-".join
)
def model_and_rows(request):
    preset, task = request.param
    frame = table(task, rows=300)
    frame.loc[::9, "age"] = -9
    values = {"columns": {"age": {"special_codes": [-9]}}, "preset": preset, "trees": 4}
    values["columns"]["debt"] = values["columns"]["income"] = {"reason_text": "Can't afford it"}
    values["reasons"] = {"bins": [{"columns": ["debt"], "missing": True, "code": "01"}]}
    if preset == "scorecard":
        values |= {"trees": None, "scorecard": {"pairs": 2}}
    if task != "regression":
        values["prior"] = 0.05
    if task == "multiclass":
        values["event"] = "high"
    model = trained(frame, **values).model
    return model, [frame.head(60), hard_rows(model, 120)]


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES)
def test_code_gives_the_scores_and_reasons_of_every_preset(model_and_rows, language):
    model, frames = model_and_rows
    for frame in frames:
        assert_same_scores(language, model, frame, reasons=3)
