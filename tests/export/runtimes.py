"""Runs ONNX in onnxruntime and PMML in JPMML-Evaluator, on a DataFrame."""

import os
import shutil
from functools import cache
from pathlib import Path

import jpmml_evaluator
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from jpmml_evaluator.py4j import Py4JBackend
from py4j.java_gateway import JavaGateway

from bmaforest.export.exporters import Request
from bmaforest.export.onnx import model as onnx_model
from bmaforest.export.pmml import document as pmml
from bmaforest.tables.table import Table

FORMATS = ("onnx", pytest.param("pmml", marks=pytest.mark.slow))


class Stopped(Exception):
    """The engine refused a row."""


def exported(to, model, reasons=0):
    return {"onnx": onnx_model, "pmml": pmml}[to].export(model, Request("", reasons=reasons))


def run_onnx(code, frame, threads=1):
    onnx.checker.check_model(code, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    session = onnxruntime.InferenceSession(code, options)
    feed = {}
    for column in session.get_inputs():
        assert column.shape == ["rows", 1]
        cells = frame[[column.name]]
        if column.type == "tensor(double)":
            feed[column.name] = cells.to_numpy(np.float64)
        else:
            feed[column.name] = cells.astype(object).fillna("").to_numpy()
    try:
        results = session.run(None, feed)
    except onnxruntime.capi.onnxruntime_pybind11_state.InvalidArgument as error:
        raise Stopped(str(error)) from None
    assert {result.shape for result in results} == {(len(frame), 1)}
    names = (column.name for column in session.get_outputs())
    return pd.DataFrame(dict(zip(names, map(np.ravel, results), strict=True)))


@cache
def java():
    """One JVM, in a process of its own, with PMML's schema as JPMML ships it."""
    jars = Path(jpmml_evaluator.__file__).parent.glob("*/*.jar")
    gateway = JavaGateway.launch_gateway(
        classpath=os.pathsep.join(map(str, jars)),
        javaopts=["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"],
        die_on_exit=True,
    )
    return Py4JBackend(gateway), gateway.jvm.org.jpmml.model.JAXBUtil.getSchema()


def skip_without_java(to):
    if to == "pmml" and not shutil.which("java"):
        pytest.skip("Java is not installed")


def run_pmml(code, frame):
    skip_without_java("pmml")
    backend, schema = java()
    jvm = backend.gateway.jvm
    source = jvm.javax.xml.transform.stream.StreamSource(jvm.java.io.ByteArrayInputStream(code))
    schema.newValidator().validate(source)
    evaluator = jpmml_evaluator.make_evaluator(code, backend)
    names = [field.name for field in evaluator.getInputFields()]
    found, errors = evaluator.evaluateAll(frame[names], error_col=None, parallelism=1)
    if errors is not None:
        raise Stopped(errors.dropna().iloc[0])
    return found


def run_pypmml(code, frame):
    skip_without_java("pmml")
    model = pytest.importorskip("pypmml").Model.fromString(code.decode())
    rows = frame[list(model.inputNames)].astype(object).to_dict("records")
    rows = [{name: cell for name, cell in row.items() if not pd.isna(cell)} for row in rows]
    return pd.DataFrame([dict(model.predict(row)) for row in rows])


def run(to, model, frame, reasons=0):
    dates = {name: cells.astype(str) for name, cells in frame.select_dtypes("datetime").items()}
    table = frame.assign(**dates).reset_index(drop=True)
    runner = {"onnx": run_onnx, "pmml": run_pmml, "pypmml": run_pypmml}[to]
    return runner(exported(to.removeprefix("py"), model, reasons), table)


def own_scores(model, frame, reasons=0):
    scores = model.scorer(Table(frame), reasons).scores
    left_out = [name for name in scores if name.startswith(("L95_", "U95_"))]
    return scores.drop(columns=[*left_out, *model.schema.ids], errors="ignore")


def texts(cells):
    return cells.astype(object).fillna("").tolist()


def assert_same_scores(to, model, frame, reasons=0):
    expected, found = own_scores(model, frame, reasons), run(to, model, frame, reasons)
    if to == "onnx":
        assert list(found) == list(expected)
    for name, cells in expected.items():
        if cells.dtype.kind in "fi":
            np.testing.assert_allclose(
                found[name].astype(float), cells, rtol=0, atol=1e-9, err_msg=name
            )
        else:
            assert texts(found[name]) == texts(cells), name
    return found
