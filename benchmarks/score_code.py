"""How long an exported model takes in each engine, beside `Model.score` on the same rows.

Each runs on one thread.
PostgreSQL is included when BMAFOREST_TEST_POSTGRES holds a connection string (see .ci/postgres).
"""

import argparse
import os
import sqlite3
import time
from contextlib import closing
from functools import partial
from statistics import median

import duckdb
import numpy as np
import onnxruntime
import psycopg

from bmaforest import BMAForestClassifier, InputError
from bmaforest.datasets import simulate_loans
from bmaforest.export.exporters import EXPORTERS, Request
from bmaforest.model.row_blocks import scoring_threads


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return result, time.perf_counter() - start


def connect(dialect, rows):
    """A connection in which `loans` holds the rows, and `nothing_yet` only their columns."""
    if dialect == "sqlite":
        connection = sqlite3.connect(":memory:")
        rows.to_sql("loans", connection, index=False)
    elif dialect == "duckdb":
        connection = duckdb.connect(config={"threads": 1})
        connection.from_df(rows).create("loans")
    else:
        connection = psycopg.connect(os.environ["BMAFOREST_TEST_POSTGRES"])
        types = {name: "float8" if rows[name].dtype.kind in "fi" else "text" for name in rows}
        columns = ", ".join(f'"{name}" {kind}' for name, kind in types.items())
        connection.execute(f"CREATE TEMP TABLE loans ({columns})")
        with connection.cursor().copy("COPY loans FROM STDIN (FORMAT csv)") as copy:
            copy.write(rows.to_csv(index=False, header=False))
        connection.execute("ANALYZE loans")
    connection.execute("CREATE TEMP TABLE nothing_yet AS SELECT * FROM loans LIMIT 0")
    return closing(connection)


def in_sql(model, dialect, rows):
    sql = EXPORTERS["sql"].load()(model, Request("loans", dialect)).decode()
    with connect(dialect, rows) as connection:

        def run(text):
            return connection.execute(text).fetchall()

        _, preparing = timed(run, sql.replace('FROM "loans"', "FROM nothing_yet"))
        found, seconds = timed(run, sql)
    return (
        sql,
        preparing,
        seconds,
        median(time_to_score(model, rows) for _ in range(3)),
        [row[1] for row in found],
    )


def in_onnxruntime(model, _, rows):
    graph, options = EXPORTERS["onnx"].load()(model, Request("")), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, preparing = timed(onnxruntime.InferenceSession, graph, options)
    columns = {
        it.name: rows[[it.name]].fillna("").to_numpy(object)
        if it.type == "tensor(string)"
        else rows[[it.name]].to_numpy(float)
        for it in session.get_inputs()
    }
    run = partial(session.run, ["EM_EVENTPROBABILITY"], columns)
    # The two take turns, since the machine's speed drifts.
    pairs = [(timed(run)[1], time_to_score(model, rows)) for _ in range(9)]
    return graph, preparing, *np.median(pairs, axis=0), run()[0].ravel()


def time_to_score(model, rows):
    with scoring_threads(1):
        return timed(model.score, rows)[1]


def measure(model, engine, rows):
    run = in_onnxruntime if engine == "onnxruntime" else in_sql
    code, preparing, seconds, own_seconds, found = run(model, engine, rows)
    difference = np.abs(found - model.score(rows)["EM_EVENTPROBABILITY"]).max()
    return (
        f"{len(code) / 1e6:.2f} | {preparing:.2f} | {seconds:.2f} | "
        f"{seconds / own_seconds:.1f} | {difference:.1e}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000, help="Rows to score.")
    arguments = parser.parse_args()

    loans = simulate_loans().drop(columns=["ID", "APPLIED"])
    rows = simulate_loans(arguments.rows, seed=1)[loans.columns.drop("BAD")]
    dialects = ["sqlite", "duckdb", *["postgres"] * ("BMAFOREST_TEST_POSTGRES" in os.environ)]
    dialects.append("onnxruntime")
    print(
        f"| Preset | Leaves | Engine | MB | Preparing, s | With {len(rows):,} rows, s "
        "| Times `score` | Largest difference |"
    )
    print("|---|--:|---|--:|--:|--:|--:|--:|")
    for preset in ("scorecard", "compact", "accurate"):
        forest = BMAForestClassifier(preset=preset, random_state=0)
        model = forest.fit(loans.drop(columns="BAD"), loans["BAD"]).model_
        model.score(rows)
        leaves = sum(tree.leaf_count for tree in model.forest.trees)
        for dialect in dialects:
            try:
                figures = measure(model, dialect, rows)
            except InputError:
                figures = "refused | | | |"
            print(f"| {preset} | {leaves:,} | {dialect} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
