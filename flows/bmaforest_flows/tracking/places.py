"""Where a run's things are, told without the seconds that importing MLflow takes."""

import os

FOLDER, DATABASE = "mlruns", "mlflow.db"
OWN_STORE = f"sqlite:///{FOLDER}/{DATABASE}"
# In MLflow and in `--out`. Users' programs read them.
MODEL_FILE, SUMMARY_FILE, REPORT_FILE = "model.bmaf", "summary.json", "report.html"
SETTINGS_FILE, FINGERPRINTS_FILE = "settings.toml", "row_fingerprints.npz"
# Tells our settings file from one of the user's own, which is never replaced.
SETTINGS_HEADER = (
    "# The settings of a run, written by bmaforest. The next run replaces this file.\n"
)


def is_remote() -> bool:
    """A server has pages of its own, and needs no `bmaforest ui`."""
    return os.environ.get("MLFLOW_TRACKING_URI", "").startswith(("http", "databricks"))
