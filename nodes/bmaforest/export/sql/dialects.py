"""Where each SQL engine departs from the defaults of `Dialect`."""

import re
from functools import partial

from bmaforest.export.language import Language
from bmaforest.export.names import NameRules
from bmaforest.export.sql.dialect import HAS_ZONE, IS_ISO_DATE, Dialect, days_by_epoch

_ANY_LENGTH = 1_000_000
_ALL_ROWS = 10**18
_REMAINDER = "({1} % {2})"
_NUMERAL = "[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(E[-+]?[0-9]+)?"


def _without(characters: str) -> partial[str]:
    return partial(re.compile(characters).sub, "_")


def _as_if_unquoted(plain: str, name: str) -> str:
    """These engines store a name in capitals, unless it was quoted when the table was made."""
    return name.upper() if re.fullmatch(plain, name, re.ASCII) else name.replace('"', "_")


SQLITE = Dialect(
    language=Language("SQLite", 1_500_000, NameRules(_ANY_LENGTH), ("skipping extremes",)),
    verified_in="sqlite",
    # Before version 3.46 the parser's stack has 100 places, and each CASE takes six.
    max_nesting=12,
    fence="LIMIT -1 OFFSET 0",
    character="char({})",
    no_break_space="char(160)",
    ascii_upper="upper",
    position="instr",
    float_type="REAL",
    misparses_decimals=True,
    # SQLite compares each constant with all before it, unless they call a function.
    one_of_many="ifnull({}, 0)",
    infinity="9e999",
    functions={"greatest": "max({})", "least": "min({})", "%": "mod({})"},
    is_text="typeof({cell}) = 'text'",
    # CAST reads any text as some number. The comparison converts well-formed numbers only.
    is_number="CAST({cell} AS NUMERIC) = {cell}",
    is_date=IS_ISO_DATE + " AND date({text}) IS NOT NULL",
    days="julianday(date({text})) - julianday('1970-01-01')",
    # Outside triggers SQLite has no way to raise, but it quotes a bad JSON path in full.
    fail="json_extract('{{}}', {})",
    rows="({rows}) v",
    row="SELECT {}",
    between_rows=" UNION ALL",
    date="'{}'",
)

DUCKDB = Dialect(
    language=Language("DuckDB", 1_500_000, NameRules(_ANY_LENGTH)),
    verified_in="duckdb",
    apart="MATERIALIZED ",
    walks_lists=True,
    position="instr",
    in_list="list_contains([{constants}], {value})",
    infinity="'Infinity'::DOUBLE",
    functions={"%": _REMAINDER},
    is_text="typeof({cell}) = 'VARCHAR'",
    is_float32="typeof({cell}) = 'FLOAT'",
    fail="error({})",
)

POSTGRES = Dialect(
    language=Language("PostgreSQL", 800_000, NameRules(63, identity=str), ("%", "underflow")),
    verified_in="duckdb",
    max_columns=1600,
    fence="OFFSET 0",
    apart="MATERIALIZED ",
    against_jit=("LIMIT (SELECT NULL::bigint)",) * 9,
    position="strpos",
    float_type="float8",
    float_literal="{plain}::float8",
    threshold="{plain}",
    infinity="'Infinity'::float8",
    ordered='{} COLLATE "C"',
    is_text="CAST(pg_typeof({cell}) AS text) IN ('text', 'character varying', 'character')",
    is_number="translate({text}, '0123456789+-.E', '') IN ('', 'INFINITY', 'INF')",
    casts_booleans=False,
    is_float32="CAST(pg_typeof({cell}) AS text) = 'real'",
    fail="CAST({} AS integer)",
)

MYSQL = Dialect(
    language=Language(
        "MySQL",
        200_000,
        NameRules(64, identity=str.lower, legal=_without("[^\x01-\uffff]| $")),
        ("tanh", "infinity", "skipping extremes"),
    ),
    max_columns=1000,
    # MariaDB's limits: on nested queries, and by default on a packet.
    max_steps=60,
    max_bytes=16_000_000,
    fence=f"LIMIT {_ALL_ROWS}",
    name_quotes="``",
    # Without it, a client in another character set would garble accents.
    string="_utf8mb4'{}'",
    character="_utf8mb4 x'{:02X}'",
    no_break_space="_utf8mb4 x'C2A0'",
    has_pipes=False,
    text_type="char",
    collated="convert({} USING utf8mb4) COLLATE utf8mb4_bin",
    trim="regexp_replace({text}, concat('^[', {characters}, ']+|[', {characters}, ']+$'), '')",
    ascii_upper="replace",
    whole_type="signed",
    # A bare floor may be a decimal, whose quotients keep only a few places.
    functions={"%": _REMAINDER, "floor": "CAST(floor({}) AS DOUBLE)"},
    infinity=None,
    is_text="charset({cell}) <> 'binary'",
    is_number=f"{{text}} REGEXP '^{_NUMERAL}$'",
    # The text has six digits, so it serves only where it gives the same float back.
    is_float32="CAST(CAST({text} AS FLOAT) AS DOUBLE) = {cell}",
    # An offset at the end, such as +02:00, is the only zone that every version can convert.
    is_date="{text} REGEXP '^[0-9-]{{10}}([ T][0-9:.]+(Z|[-+][0-9]{{2}}:[0-9]{{2}})?)?$'\n"
    "      AND to_days(left({text}, 10)) IS NOT NULL",
    days="datediff(CASE WHEN {text} REGEXP ':.*[-+]'\n"
    "      THEN convert_tz(left({text}, 16), right({text}, 6), '+00:00')\n"
    "      ELSE left({text}, 10) END, '1970-01-01')",
    # A query cannot raise, but the error for an overflow quotes the expression.
    fail="exp(710 + length({}))",
    rows="({rows}) v",
    row="SELECT {}",
    between_rows=" UNION ALL",
)

SPARK = Dialect(
    # Spark substitutes a setting for ${name}, wherever it stands.
    language=Language(
        "Spark", 5_000, NameRules(_ANY_LENGTH, identity=str.lower, legal=_without(r"\$(?={)"))
    ),
    name_quotes="``",
    spelt_out=r"\x01-\x1f\\'$",
    text_type="string",
    trim="btrim({text}, {characters})",
    infinity="double('Infinity')",
    functions={"%": _REMAINDER, "floor": "double(floor({}))"},
    is_text="typeof({cell}) = 'string'",
    is_float32="typeof({cell}) = 'float'",
    # CAST would read 12F as 12.
    is_number=f"{{text}} RLIKE '^({_NUMERAL}|[-+]?INF(INITY)?)$'",
    days=days_by_epoch(
        "unix_seconds(CAST({cell} AS timestamp))",
        "unix_date(CAST({text} AS date)) * 86400e0",
        "typeof({cell}) = 'timestamp' OR " + HAS_ZONE,
    ),
    fail="raise_error({})",
)

SQLSERVER = Dialect(
    # An expression may hold 65,535 names and constants, and a leaf takes about four.
    language=Language(
        "SQL Server",
        12_000,
        NameRules(128, identity=str.lower),
        ("%", "tanh", "infinity"),
        was_run=False,
    ),
    advice=(
        "INSERT INTO goes before the last SELECT, not before WITH.",
        "With sqlcmd, pass -x -f 65001: they keep $(...) as text, and read this file as UTF-8.",
    ),
    max_columns=1024,
    max_nesting=10,
    select=f"SELECT TOP ({_ALL_ROWS})",
    name_quotes="[]",
    string="N'{}'",
    character="nchar({})",
    no_break_space="nchar(160)",
    has_pipes=False,
    text_type="nvarchar(4000)",
    collated="{} COLLATE Latin1_General_100_BIN2",
    trim="trim({characters} FROM {text})",
    float_type="double precision",
    functions={"ln": "log({})"},
    infinity=None,
    is_text="CAST(sql_variant_property({cell}, 'BaseType') AS nvarchar(30)) LIKE '%char'",
    is_number="TRY_CAST({cell} AS double precision) IS NOT NULL",
    date_text="convert(nvarchar(40), {cell}, 121)",
    days="datediff(day, '1970-01-01', CAST({text} AS datetimeoffset) AT TIME ZONE 'UTC')",
    fail="CAST({} AS int)",
)

ORACLE = Dialect(
    language=Language(
        "Oracle",
        50_000,
        NameRules(128, identity=str, legal=partial(_as_if_unquoted, r"[A-Za-z][\w$#]*")),
        ("%", "skipping extremes"),
        was_run=False,
    ),
    advice=("In SQL*Plus, first SET SQLBLANKLINES ON and SET DEFINE OFF.",),
    max_columns=1000,
    select="SELECT /*+ NO_MERGE */",
    # Oracle's and Snowflake's clients substitute a variable for &name.
    spelt_out=r"\x01-\x1f\\&",
    no_break_space="to_char(nchr(160))",
    text_type="varchar2(4000)",
    trim="ltrim(rtrim({text}, {characters}), {characters})",
    substring="substr",
    float_type="BINARY_DOUBLE",
    whole_type="NUMBER(19)",
    float_literal="CAST({} AS BINARY_DOUBLE)",
    # A bare constant is a NUMBER, which lies between 1e-130 and 1e126.
    far_literal="CAST('{}' AS BINARY_DOUBLE)",
    infinity="CAST('INF' AS BINARY_DOUBLE)",
    is_text="dump({cell}) LIKE 'Typ=1 %' OR dump({cell}) LIKE 'Typ=96 %'",
    is_number="CAST({text} AS BINARY_DOUBLE DEFAULT NULL ON CONVERSION ERROR) IS NOT NULL",
    date_text="to_char({cell}, 'YYYY-MM-DD')",
    days="to_date(substr({text}, 1, 10), 'YYYY-MM-DD') - DATE '1970-01-01'",
    fail="CAST({} AS NUMBER)",
    rows="({rows}) v",
    row="SELECT {} FROM dual",
    between_rows=" UNION ALL",
    date="DATE '{}'",
)

SNOWFLAKE = Dialect(
    language=Language(
        "Snowflake",
        50_000,
        NameRules(255, identity=str, legal=partial(_as_if_unquoted, r"[A-Za-z_][\w$]*")),
        ("%", "skipping extremes"),
        was_run=False,
    ),
    advice=("Dates are read through their text: keep the session's output formats ISO's.",),
    max_view_bytes=95_000,
    spelt_out=r"\x01-\x1f\\&",
    collated="collate({}, '')",
    # Even with an exponent, a bare number is a fixed-point one.
    float_literal="'{plain}'::DOUBLE",
    threshold="'{plain}'::DOUBLE",
    infinity="'inf'::DOUBLE",
    is_text="typeof(to_variant({cell})) = 'VARCHAR'",
    is_number="try_to_double({text}) IS NOT NULL",
    casts_booleans=False,
    days=days_by_epoch(
        "date_part(epoch_second, CAST({text} AS timestamp_tz))",
        "date_part(epoch_second, CAST(left({text}, 10) AS timestamp_ntz))",
    ),
    fail="CAST({} AS DOUBLE)",
)

BIGQUERY = Dialect(
    language=Language(
        "BigQuery",
        20_000,
        NameRules(300, identity=str.lower, legal=_without(r"[^\w &%=+:'<>#|-]")),
        ("%", "skipping extremes"),
        was_run=False,
    ),
    max_bytes=1_000_000,
    max_view_bytes=256_000,
    name_quotes="``",
    spelt_out=r"\x01-\x1f\\'",
    text_type="STRING",
    collated="collate({}, '')",
    float_type="FLOAT64",
    whole_type="INT64",
    infinity="CAST('inf' AS FLOAT64)",
    is_text="typeof({cell}) = 'STRING'",
    is_number="SAFE_CAST({text} AS FLOAT64) IS NOT NULL",
    casts_booleans=False,
    days="unix_date(date(CAST({text} AS TIMESTAMP)))",
    fail="error({})",
    rows="UNNEST([{rows}])",
    row="STRUCT({})",
)

DIALECTS = {
    "sqlite": SQLITE,
    "duckdb": DUCKDB,
    "postgres": POSTGRES,
    "mysql": MYSQL,
    "spark": SPARK,
    "sqlserver": SQLSERVER,
    "oracle": ORACLE,
    "snowflake": SNOWFLAKE,
    "bigquery": BIGQUERY,
}
