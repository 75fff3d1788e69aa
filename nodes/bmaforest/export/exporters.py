"""What `bmaforest export --to` can write. An exporter is one module and one line of `EXPORTERS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal

from bmaforest.errors import missing_extra

if TYPE_CHECKING:
    from bmaforest.model.contents import Contents
    from bmaforest.tables.table import Table

Naming = Literal["bmaforest", "enterprise-miner"]


@dataclass(frozen=True)
class Request:
    """What the user asked for, by the flags' names. `ids` pass through beside the model's own.

    sample: rows for a self-test, which is then written in place of code for `table`.
    """

    table: str
    dialect: str = "sqlite"
    reasons: int = 0
    ids: Sequence[str] = ()
    names: Naming = "bmaforest"
    sample: "Table | None" = None


@dataclass(frozen=True)
class Exporter:
    """`module` defines `export`. `flags` are those it takes, of the ones that some refuse.

    extra: the optional library that it needs, and our extra of the same name.
    """

    module: str
    about: str
    flags: tuple[str, ...] = ()
    extra: str | None = None
    is_binary: bool = False

    def load(self) -> Callable[["Contents", Request], bytes]:
        if self.extra and not find_spec(self.extra):
            raise missing_extra(f"Writing {self.about}", self.extra)
        return import_module(f"bmaforest.export.{self.module}").export


DIALECT_NAMES = (
    *("sqlite", "duckdb", "postgres", "mysql", "spark"),
    *("sqlserver", "oracle", "snowflake", "bigquery"),
)
_OF_CODE = ("table", "id", "self_test", "names")
EXPORTERS = {
    "sql": Exporter("sql.select", "one SELECT", flags=(*_OF_CODE, "dialect", "verify")),
    "sas": Exporter("sas.data_step", "one DATA step", flags=_OF_CODE),
    "onnx": Exporter("onnx.model", "an ONNX graph", extra="onnx", is_binary=True),
    "pmml": Exporter("pmml.document", "a PMML 4.4 document"),
}
