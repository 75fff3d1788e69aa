"""What every group of settings has in common."""

from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator


class Group(BaseModel):
    """Immutable, and strict about names so that a misspelt setting is never ignored."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_truth_values(cls, given: Any, field: ValidationInfo) -> Any:
        """pydantic would read true as the number 1."""
        if _holds_truth_value(given):
            assert field.field_name is not None
            kinds = _kinds(cls.model_fields[field.field_name].annotation)
            if bool not in kinds and kinds & {int, float}:
                raise ValueError("it should be a number, not true or false")
        return given


def _holds_truth_value(given: Any) -> bool:
    if isinstance(given, dict):
        given = list(given.values())
    if isinstance(given, list | tuple):
        return any(map(_holds_truth_value, given))
    return isinstance(given, bool) or getattr(given, "dtype", None) == "bool"


def _kinds(annotation: Any) -> set[type]:
    """The plain types within an annotation. A nested group checks its own fields."""
    if parts := get_args(annotation):
        return set().union(*map(_kinds, parts))
    return {annotation} if isinstance(annotation, type) else set()
