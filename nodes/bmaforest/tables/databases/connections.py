"""From a URL to an open connection, with every fault told in one line and without the password."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from sqlalchemy import URL, Connection, CursorResult, Engine, NullPool, create_engine
from sqlalchemy.dialects import registry
from sqlalchemy.exc import DBAPIError, NoSuchModuleError, SQLAlchemyError

from bmaforest.errors import InputError
from bmaforest.settings.database_urls import FROM_SECRET, PASSWORD_VARIABLE, Url

registry.register("duckdb.bmaforest", "bmaforest.tables.databases.duckdb_dialect", "DuckDBDialect")

# What to install, by the driver's name or else the database's.
_PACKAGES = {
    "psycopg": '"psycopg[binary]"',
    "psycopg2": "psycopg2-binary",
    "pg8000": "pg8000",
    "pymysql": "pymysql",
    "mysqldb": "mysqlclient",
    "mysqlconnector": "mysql-connector-python",
    "mariadbconnector": "mariadb",
    "pyodbc": "pyodbc",
    "pymssql": "pymssql",
    "mssqlpython": "mssql-python",
    "oracledb": "oracledb",
    "cx_oracle": "cx_Oracle",
    "snowflake": "snowflake-sqlalchemy",
    "bigquery": "sqlalchemy-bigquery",
    "databricks": "databricks-sqlalchemy",
    "redshift": "sqlalchemy-redshift",
    "teradatasql": "teradatasqlalchemy",
    "db2": "ibm-db-sa",
    "ibm_db_sa": "ibm-db-sa",
    "trino": '"trino[sqlalchemy]"',
}
_READ_ONLY = {
    "sqlite": ["PRAGMA query_only = ON"],
    "postgresql": ["SET TRANSACTION READ ONLY"],
    # The server would give up on a client that scores one chunk for over a minute.
    "mysql": ["SET SESSION TRANSACTION READ ONLY", "SET SESSION net_write_timeout = 3600"],
}
_MOST_LETTERS = 400


@contextmanager
def connect(words: str, doing: str = "use", *, read_only: bool = False) -> Iterator[Connection]:
    """Nothing is committed unless the block does so. A fault starts "Cannot {doing} {url}"."""
    url = Url(words)
    engine, connection = _engine(url, read_only), None
    try:
        with engine.connect() as connection:
            if connection.dialect.driver == "psycopg":
                _read_infinity_as_missing(connection.connection.driver_connection)
            for statement in _READ_ONLY.get(engine_name(connection), ()) if read_only else ():
                execute(connection, statement)
            yield connection
        return
    except Exception as error:
        # While connecting, a driver may raise anything for an option that it does not like.
        faults = (SQLAlchemyError, getattr(engine.dialect.dbapi, "Error", SQLAlchemyError))
        if connection is not None and not isinstance(error, faults):
            raise
        cause = _cause(url, error)
    finally:
        engine.dispose()
    if connection is None:
        doing = "connect to"
        if "password" in cause.lower():
            cause += f" Give the password in {PASSWORD_VARIABLE}, or by the URL's {FROM_SECRET}."
    # Raised out here, so that no traceback shows the driver's own error.
    raise InputError(f"Cannot {doing} {url}: {cause}")


def execute(connection: Connection, sql: str, **options: Any) -> CursorResult[Any]:
    """The statement as it is written: neither % nor :name marks a parameter."""
    return connection.exec_driver_sql(sql, execution_options={"no_parameters": True, **options})


def engine_name(connection: Connection) -> str:
    """SQLAlchemy's name for the database, with MariaDB as mysql."""
    return connection.dialect.name.replace("mariadb", "mysql")


def _engine(url: Url, read_only: bool) -> Engine:
    whole, options = _with_driver(url.revealed()), {}
    if url.file is not None:
        # Opening a mistyped name would make an empty database.
        if read_only and not url.file.is_file():
            raise InputError(f"Cannot read {url}: the file {url.file.absolute()} does not exist.")
        if whole.get_backend_name() == "duckdb":
            options["read_only"] = read_only
    try:
        return create_engine(whole, poolclass=NullPool, hide_parameters=True, connect_args=options)
    except NoSuchModuleError:
        if package := _PACKAGES.get(whole.get_backend_name()):
            fault = f"its driver is not installed. Run: pip install {package}"
        else:
            fault = (
                f"{whole.drivername!r} is no database that SQLAlchemy knows. Correct it, or "
                "install its SQLAlchemy dialect. If it is a file's address, download the file."
            )
    except ImportError as error:
        package = _PACKAGES.get(whole.get_driver_name(), error.name)
        fault = f"its driver cannot be loaded. {_cause(url, error)} Run: pip install {package}"
    except (SQLAlchemyError, ValueError, TypeError) as error:
        fault = _cause(url, error)
    raise InputError(f"Cannot connect to {url}: {fault}")


def _read_infinity_as_missing(driver: Any) -> None:
    """PostgreSQL's dates may be infinite, as that of an account that is still open."""
    from psycopg.types import datetime

    def finite(usual: Any) -> type:
        class Loader(usual):
            def load(self, data: bytes) -> Any:
                return None if data in (b"infinity", b"-infinity") else super().load(data)

        return Loader

    driver.adapters.register_loader("date", finite(datetime.DateLoader))
    driver.adapters.register_loader("timestamp", finite(datetime.TimestampLoader))
    driver.adapters.register_loader("timestamptz", finite(datetime.TimestamptzLoader))


def _with_driver(whole: URL) -> URL:
    """SQLAlchemy's own choice for MySQL needs a compiler to install."""
    drivers = {"postgres": "postgresql", "duckdb": "duckdb+bmaforest"}
    if whole.drivername in ("mysql", "mariadb") and not find_spec("MySQLdb"):
        return whole.set(drivername=f"{whole.drivername}+pymysql")
    return whole.set(drivername=drivers.get(whole.drivername, whole.drivername))


def _cause(url: Url, error: Exception) -> str:
    """The database's own words, without its copy of the statement."""
    own = error.orig if isinstance(error, DBAPIError) and error.orig else error
    # MySQL's drivers give a number, then the words.
    words = str(own.args[1]) if len(own.args) == 2 and isinstance(own.args[0], int) else str(own)
    words = url.scrubbed(words).partition("\nLINE ")[0].partition("\nCONTEXT:")[0]
    return f"{' '.join(words.split())[:_MOST_LETTERS].rstrip('.')}.".replace("?.", "?")
