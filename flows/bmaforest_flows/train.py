"""The flows that train on a user's file."""

from typing import Any, Literal

from prefect import flow
from pydantic import Field

from bmaforest.settings import Settings, make_settings
from bmaforest_flows.conducting import conduct
from bmaforest_flows.jobs import job_from_file
from bmaforest_flows.launching import prepared


class BrfRunSettings(Settings):
    """What to predict with the Bayesian Random Forest, from which columns."""

    preset: Literal["brf"] = Field("brf", description="Method.")


@flow(name="train", persist_result=False)
def train(file: str, settings: Settings, out: str | None = None) -> dict[str, Any]:
    """Train a forest on a table, and log it to MLflow.

    Args:
        file: The table. A relative path starts in the folder where `bmaforest ui` runs.
        settings: The target is required. The rest has defaults.
        out: Folder for copies of the model, the summary and the report.
    """
    return conduct(prepared() or job_from_file(file, settings, out), "train")


@flow(name="brf", persist_result=False)
def brf(file: str, settings: BrfRunSettings, out: str | None = None) -> dict[str, Any]:
    """Train Olaniran and Abdullah's Bayesian Random Forest on a table, and log it to MLflow.

    Args:
        file: The table. A relative path starts in the folder where `bmaforest ui` runs.
        settings: The target, a quantity, is required. The rest has defaults.
        out: Folder for copies of the model, the summary and the report.
    """
    plain = make_settings(settings.model_dump(exclude_unset=True), {"preset": "brf"})
    return conduct(prepared() or job_from_file(file, plain, out), "brf")
