"""Names of the scored columns, shared by `score` and the exported code."""

from bmaforest.tables.schema import Target

EVENT_PROBABILITY = "EM_EVENTPROBABILITY"
CLASSIFICATION = "EM_CLASSIFICATION"
WARNING = "_WARN_"
# The letters of `_WARN_`, in this order. It is empty when there is nothing to say.
UNSEEN_LEVEL = "U"
INFINITE_VALUE = "I"
OUT_OF_RANGE = "R"
NEW_MISSING = "M"
POINTS = "SCORECARD_POINTS"
GRADE = "GRADE"
ACTION = "ACTION"
RULE = "RULE"
DECISION = "EM_DECISION"
PROFIT = "EM_PROFIT"
SELECTED = "_SELECTED_"
INTERVAL_LEVEL = 0.95


def prediction_columns(target: Target) -> list[str]:
    return [f"P_{target.name}{level}" for level in target.classes or ("",)]


def class_column(target: Target) -> str:
    return f"I_{target.name}"


def decision_columns(target: Target) -> list[str]:
    return [f"D_{target.name}", DECISION]


def profit_columns(target: Target) -> list[str]:
    return [f"EP_{target.name}", PROFIT]


def interval_columns(target: Target) -> list[str]:
    return [f"L95_{target.name}", f"U95_{target.name}"]


def reason_columns(rank: int) -> tuple[str, str]:
    """The reason and its contribution, for ranks from 1."""
    return f"REASON_{rank}", f"REASON_{rank}_CONTRIBUTION"


def reason_code_column(rank: int) -> str:
    """Only for a model that was given codes. It follows the rank's other two columns."""
    return f"REASON_{rank}_CODE"


def points_column(characteristic: str) -> str:
    return f"SCR_{characteristic}"
