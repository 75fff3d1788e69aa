"""Databases' passwords in Prefect: read from its Secret blocks, and kept out of its history."""

import asyncio
from typing import Any

from prefect import get_client, get_run_logger
from prefect.blocks.system import Secret
from prefect.context import FlowRunContext

from bmaforest.errors import InputError
from bmaforest.settings.database_urls import FROM_SECRET, Url, concealed, is_url


def with_secret(place: Any) -> Any:
    """For use inside a flow. A URL comes back as one that prints without its password."""
    if not is_url(place):
        return place
    url = Url(place)
    if url.secret_name is None:
        return url
    try:
        block: Any = asyncio.run(Secret.aload(url.secret_name))
    except ValueError:
        raise InputError(
            f"Prefect has no secret named {url.secret_name!r}. Add it under Blocks, as a Secret."
        ) from None
    return url.with_password(str(block.get()))


def forget_passwords() -> None:
    """Prefect has stored a form's fields before the flow starts."""
    context = FlowRunContext.get()
    run = context and context.flow_run
    if run and (safe := concealed(run.parameters)) != run.parameters:
        with get_client(sync_client=True) as client:
            client.update_flow_run(run.id, parameters=safe)
        get_run_logger().warning(
            "Warning: a URL holds a password. It is now gone from this run, but a deployment or "
            "a schedule that has it shows it to all. Use %s=NAME in the URL instead.",
            FROM_SECRET,
        )
