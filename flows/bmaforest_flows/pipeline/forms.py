"""A flow as people meet it in Prefect's pages: a short form, and a refusal in one sentence."""

import inspect
import json
import re
from collections import ChainMap
from collections.abc import Callable, Mapping
from functools import partial, wraps
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

import pandas as pd
from prefect import Flow, flow, get_run_logger
from prefect.context import FlowRunContext
from prefect.exceptions import CancelledRun, TerminationSignal
from prefect.states import Cancelled, Failed, State
from pydantic import MISSING, BaseModel, Field, SkipValidation

from bmaforest.errors import InputError
from bmaforest.settings.database_urls import concealed
from bmaforest.settings.layers import GroupT, read_settings, validated
from bmaforest_flows.pipeline.secrets import forget_passwords
from bmaforest_flows.running.errors import RunError, brief
from bmaforest_flows.running.prefect_internals import end_the_log, store_parameters_as
from bmaforest_flows.tracking.store import share_own_store

# A form shows both as text. A program may also give a Path, or a frame of pandas or polars.
Place = str | Path
TableOrPlace = Annotated[str | Path | pd.DataFrame, SkipValidation]
TableOrPlaces = Annotated[list[Place] | Place | pd.DataFrame, SkipValidation]

# Prefect puts the deployment's saved value in a field that is left empty. This word overrules it.
NONE = "none"
FLAGS_IN_A_FORM = (
    "Where a message names a flag, fill in the form's field of that name. If there is none, "
    "put that setting in the file that the field config names."
)
# Prefect refuses to store large parameters.
MAX_PARAMETER_BYTES = 100_000
# For programs and prefect.yaml. The form takes a settings file in their place.
_NOT_IN_FORM = ("settings", "reading")
# A switch has no third position for "as saved", and a list has.
_YES_OR_NO = Annotated[
    Literal[True, False], Field(json_schema_extra={"x-enum-varnames": ["yes", "no"]})
]

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def form_flow(body: Callable[Parameters, Result]) -> Flow[Parameters, Result]:
    """Make a flow of a function, under the function's name."""
    signature = inspect.signature(body)
    # A target may well have a level called "none", and `registry_layers` looks for the word itself.
    may_be_none = {n for n, p in signature.parameters.items() if p.default is None} - {
        "event",
        "register_as",
    }

    @wraps(body)
    def run(*arguments: Any, **named: Any) -> Any:
        if not is_deployed():
            answer = body(*arguments, **named)
            share_own_store()
            return answer
        forget_passwords()
        form = signature.bind(*arguments, **named)
        for name, value in form.arguments.items():
            form.arguments[name] = _typed_in(value, name in may_be_none)
        result: Any
        try:
            result = body(*form.args, **form.kwargs)
        except (InputError, RunError) as error:
            if isinstance(error, InputError):
                get_run_logger().info(FLAGS_IN_A_FORM)
            result = Failed(message=brief(str(error)))
        except TerminationSignal:
            get_run_logger().info("The run was stopped.")
            end_the_log()
            raise
        if isinstance(result, State) and result.is_failed():
            get_run_logger().error("%s", result.message)
            end_the_log()
        return result

    made: Any = flow(name=body.__name__, persist_result=False)(run)
    store_parameters_as(made, _recorded)
    # Prefect draws the form from the flow's signature, and checks a call against the function's.
    made.__signature__ = _form(signature)
    return made


class _StaysHere(partial[Result]):
    """Prefect sends a flow's function to Dask with every task, where it is never called."""

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        return NoneType, ()


def run_as_flow(name: str, parameters: Mapping[str, Any], work: Callable[[], Result]) -> Result:
    """Run work whose input is read already, as a run of the flow `name` with these parameters."""
    here = _StaysHere(work)

    def run() -> Any:
        try:
            return here()
        except (KeyboardInterrupt, TerminationSignal):
            # Prefect counts Ctrl-C as a crash, and users do not.
            return Cancelled(message="Interrupted.")

    made = flow(name=name, persist_result=False)(run)
    store_parameters_as(made, lambda _: _recorded(parameters))
    try:
        return made()
    except CancelledRun:
        raise KeyboardInterrupt from None


def is_deployed() -> bool:
    """Whether this run came from a form or a schedule, and not from a command or a program."""
    context = FlowRunContext.get()
    return bool(context and context.flow_run and context.flow_run.deployment_id)


def layers(
    settings: BaseModel | Mapping[str, Any] | None, config: Place | None, **fields: Any
) -> list[Mapping[str, Any]]:
    """The parameter `settings`, then the settings file, then the fields that were filled in."""
    if isinstance(settings, BaseModel):
        settings = settings.model_dump(exclude_unset=True)
    return [
        settings or {},
        read_settings(Path(config).expanduser()) if config else {},
        {name: value for name, value in fields.items() if value not in (None, [])},
    ]


def registry_layers(
    given: list[Mapping[str, Any]],
    register_as: str | None,
    promote: bool | None,
    allow_changes: bool | None,
) -> list[Mapping[str, Any]]:
    """`given` and then these fields. A trial registers nothing, whatever else was saved."""
    fields = {"register_as": register_as, "promote": promote, "allow_changes": allow_changes}
    given = [*given, {"execution": fields}]
    groups = [one if isinstance(one := layer.get("execution"), Mapping) else {} for layer in given]
    if (register_as or "").casefold() == NONE:
        return [
            {**layer, "execution": {name: group[name] for name in group.keys() - fields.keys()}}
            for layer, group in zip(given, groups, strict=True)
        ]
    # A form's "promote" can be changed, but not emptied.
    if promote and is_deployed() and not any(group.get("register_as") for group in groups):
        get_run_logger().warning("This is a trial: with register_as empty, nothing is promoted.")
        return registry_layers(given, NONE, None, None)
    return given


def settings_of(group: type[GroupT], chosen: list[Mapping[str, Any]]) -> GroupT:
    return validated(group, dict(ChainMap(*map(dict, reversed(chosen)))))


def _recorded(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """What Prefect's history holds, long after the run: no rows and no password."""

    def shown(value: Any) -> Any:
        if isinstance(value, Path):
            return str(value.expanduser().absolute())
        if hasattr(value, "columns") and hasattr(value, "shape"):
            return "a frame of {:,} rows and {:,} columns".format(*value.shape)
        if isinstance(value, BaseModel):
            value = value.model_dump(mode="json", exclude_defaults=True)
        is_large = (
            isinstance(value, list | dict)
            and len(json.dumps(value, default=str)) > MAX_PARAMETER_BYTES
        )
        return "too long to show" if is_large else concealed(value)

    return {name: shown(value) for name, value in parameters.items()}


def _form(signature: inspect.Signature) -> inspect.Signature:
    """Optional fields with no null and no default.

    The schedule dialog sends a null or a group's defaults for any field that has them, touched or
    not, and those would override the values saved with the deployment.
    """
    fields = []
    for field in signature.parameters.values():
        if field.name in _NOT_IN_FORM:
            continue
        kind = field.annotation
        if get_origin(kind) in (Union, UnionType):
            kind = next(one for one in get_args(kind) if one is not NoneType)
        kind = str if kind is TableOrPlace else list[str] if kind is TableOrPlaces else kind
        if field.default is None:
            kind, field = _YES_OR_NO if kind is bool else kind, field.replace(default=MISSING)
        fields.append(field.replace(annotation=kind))
    return signature.replace(parameters=fields)


def _typed_in(value: Any, may_be_none: bool) -> Any:
    """A pasted path often brings a line break with it, or the quotes that Windows adds."""
    if isinstance(value, list):
        return [_typed_in(item, False) for item in value if item is not None]
    if not isinstance(value, str):
        return value
    if may_be_none and value.strip().casefold() == NONE:
        return None
    return re.sub(r'^"(.*)"$', r"\1", value.strip()) or None
