"""Pointing the links between Prefect's and MLflow's runs at the ports that are now in use."""

import re
from itertools import count

from prefect import get_client
from prefect.client.schemas.actions import ArtifactUpdate
from prefect.client.schemas.filters import ArtifactFilter, ArtifactFilterKey

from bmaforest_flows.running.prefect_internals import current_pages
from bmaforest_flows.tracking.runs import MLFLOW_LINK, NOTE, PREFECT_PAGE
from bmaforest_flows.tracking.store import Store, store_errors

PAGE = 200
_PREFECT_SITE = re.compile(r"http://127\.0\.0\.1:\d+(/v2)?(?=/runs/flow-run/)")
_MLFLOW_SITE = re.compile(r"http://127\.0\.0\.1:\d+(?=/#/experiments/)")


def repoint_links(store: Store, prefect_site: str, mlflow_site: str) -> None:
    """Only for runs that both this store and this Prefect server hold, the latest 1,000."""
    with store_errors(store.uri), get_client(sync_client=True) as prefect:
        runs = store.client.search_runs([store.experiment_id()], f"tags.{PREFECT_PAGE} LIKE '%'")
        by_flow_run = {run.data.tags["prefect.flow_run_id"]: run for run in runs}
        ours = ArtifactFilter(key=ArtifactFilterKey(any_=[MLFLOW_LINK]))
        for offset in count(0, PAGE):
            links = prefect.read_artifacts(artifact_filter=ours, limit=PAGE, offset=offset)
            for link in links:
                if (run := by_flow_run.get(str(link.flow_run_id))) is None:
                    continue
                if (text := _MLFLOW_SITE.sub(mlflow_site, str(link.data))) != link.data:
                    prefect.update_artifact(link.id, ArtifactUpdate(data=text))
                for tag in (PREFECT_PAGE, NOTE):
                    old = run.data.tags.get(tag, "")
                    if (text := _PREFECT_SITE.sub(current_pages(prefect_site), old)) != old:
                        store.client.set_tag(run.info.run_id, tag, text)
            if len(links) < PAGE:
                return
