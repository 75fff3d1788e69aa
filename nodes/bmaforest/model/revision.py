"""The record of how a model was made from another."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Change:
    """One part of a model, such as "Cut-off", as it was and as it became. All three are words."""

    part: str
    before: str
    after: str


@dataclass(frozen=True)
class Revision:
    """parent: the fingerprint of the model that was revised. parent_run_id: its MLflow run.

    data: the name of the table on which the changes were worked out, if one was given.
    """

    parent: str
    changes: tuple[Change, ...]
    parent_run_id: str | None = None
    data: str | None = None
