"""Finding out before training what would keep MLflow from taking the model afterwards."""

from mlflow.exceptions import MlflowException

from bmaforest.errors import InputError
from bmaforest_flows.running.errors import RunError
from bmaforest_flows.tracking.store import NOT_FOUND, Store, store_errors, without_password


def check_store(store: Store, register_as: str | None) -> None:
    if register_as and store.is_unity_catalog and len(register_as.split(".")) != 3:
        raise InputError(
            f"Unity Catalog names a model CATALOG.SCHEMA.NAME, and --register is {register_as!r}."
        )
    with store_errors(store.uri):
        experiment_id = store.experiment_id()
        try:
            store.client.search_logged_models([experiment_id], max_results=1)
        except MlflowException as error:
            if error.error_code != "ENDPOINT_NOT_FOUND":
                raise
            raise RunError(
                f"MLflow's server at {without_password(store.uri)} cannot store logged models, "
                "which came with MLflow 3. Upgrade it, or unset MLFLOW_TRACKING_URI to log to "
                "./mlruns. Nothing was trained."
            ) from error
    if register_as:
        with store_errors(store.registry_uri):
            try:
                store.client.get_registered_model(register_as)
            except MlflowException as error:
                if error.error_code not in NOT_FOUND:
                    raise
