"""The tables that a run records in MLflow."""

import shutil

from mlflow import MlflowClient
from sqlalchemy import Engine, event

from bmaforest_flows.tracking.datasets import TableRecord
from bmaforest_flows.tracking.runs import Tracker
from bmaforest_flows.tracking.store import Store
from servers import empty_store


def test_two_runs_record_one_new_table_at_the_same_moment(tmp_path):
    uri = f"sqlite:///{shutil.copy(empty_store(), tmp_path)}"
    store, table = Store(uri, uri, None, MlflowClient(uri)), TableRecord("t.csv", None, 9, 18, "ab")
    first, second = (Tracker(store, "0", name, {}) for name in ("first", "second"))
    rivals = [second]

    def overtake(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO datasets") and rivals:
            rivals.pop().log_table(table)

    event.listen(Engine, "before_cursor_execute", overtake)
    try:
        first.log_table(table)
    finally:
        event.remove(Engine, "before_cursor_execute", overtake)
    assert not rivals
    for tracker in (first, second):
        (used,) = store.client.get_run(tracker.run_id).inputs.dataset_inputs
        assert used.dataset.digest == "ab"
