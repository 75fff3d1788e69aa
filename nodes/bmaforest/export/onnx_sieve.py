"""Many trees on many rows in plain ONNX operators, with each row as one bit.

TreeEnsemble walks row by row, and the processor guesses wrong at most splits. Here, as in `score`'s
own sieve, a set of rows is a string of bits, and one AND tries a split on a whole block of rows.
Adding sets that do not overlap carries no bit over, so a matrix product can unite them.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from bmaforest.export.onnx_graph import Graph
from bmaforest.export.onnx_sieve_plan import Bottom, Top, batches
from bmaforest.export.onnx_splits import Question, Splits

BLOCK_ROWS = 4096
_FEWEST_TREES, _MOST_QUESTIONS_A_TREE = 32, 50
# Row r of a block is bit r % 8 of byte r // 8.
_EIGHT = np.arange(8)
_WORD_ROWS = 64


def pays_to_sieve(trees: list[Splits]) -> bool:
    """Every question is asked of every row, so the trees must share them."""
    asked = sum(map(len, _questions(trees).values()))
    return len(trees) >= _FEWEST_TREES and asked <= _MOST_QUESTIONS_A_TREE * len(trees)


def sieve(graph: Graph, x: str, sums: list[list[Splits]]) -> str:
    """(rows, sums), from the (rows, columns) of `x`."""
    body = graph.nested()
    block, questions = f"{body.prefix}block", _questions(it for trees in sums for it in trees)
    yes = body.add("Concat", *(_ask(body, block, it) for it in questions.values()), axis=0)
    words = _as_words(body, yes)
    answers = body.add("Concat", words, body.add("BitwiseNot", words), axis=0)
    by_byte = body.add("Transpose", body.add("Pad", yes, body.constant([0, 0, 1, 0])))
    asked = [question for group in questions.values() for question in group]
    positions = {question: at for at, question in enumerate(asked)}
    totals = [
        body.total(
            _sum(body, _exits(body, answers, top), by_byte, bottom)
            for top, bottom in batches(trees, positions)
        )
        for trees in sums
    ]
    each_block = body.finished(body.add("Concat", *totals, axis=1), block)
    rows = graph.add("Shape", x, end=1)
    by_block = graph.add("Scan", _blocks(graph, x, rows), body=each_block, num_scan_inputs=1)
    return graph.add("Slice", graph.reshape(by_block, -1, len(sums)), graph.constant([0]), rows)


def _questions(trees: Iterable[Splits]) -> dict[tuple[int, bool], list[Question]]:
    """Those of one column and one kind are asked together."""
    groups = defaultdict(list)
    for question in sorted({split.question for tree in trees for split in tree}):
        groups[question.column, bool(question.members)].append(question)
    return groups


def _blocks(graph: Graph, x: str, rows: str) -> str:
    """(blocks, columns, 8, bytes), filled up with rows of zeros."""
    count = graph.add("Add", graph.add("Div", rows, graph.constant(BLOCK_ROWS)), graph.constant(1))
    whole_words = graph.add("Mul", count, graph.constant(_WORD_ROWS))
    spare = graph.add("Mod", graph.add("Neg", rows), whole_words)
    pads = graph.add("Concat", graph.constant([0, 0]), spare, graph.constant([0]), axis=0)
    columns = graph.add("Shape", x, start=1)
    shape = graph.add("Concat", count, graph.constant([-1, 8]), columns, axis=0)
    blocks = graph.add("Reshape", graph.add("Pad", x, pads), shape)
    return graph.add("Transpose", blocks, perm=[0, 3, 2, 1])


def _ask(graph: Graph, block: str, questions: list[Question]) -> str:
    """(questions, bytes): the rows that say yes."""

    def compared(comparison: str, others: list[float]) -> str:
        values = graph.add("Gather", block, graph.constant([questions[0].column]))
        holds = graph.add(comparison, values, graph.constant(np.reshape(others, (-1, 1, 1)), float))
        return united(1 << _EIGHT, graph.cast(holds, np.uint8))

    def united(weights: ArrayLike, sets: str) -> str:
        product = graph.add("MatMulInteger", graph.constant(weights, np.uint8), sets)
        return graph.cast(product, np.uint8)

    if not questions[0].members:
        return compared("LessOrEqual", [question.threshold for question in questions])
    codes = sorted({code for question in questions for code in question.members})
    members = [np.isin(codes, question.members) for question in questions]
    return united(members, compared("Equal", codes))


def _exits(graph: Graph, answers: str, top: Top) -> str:
    """(bytes, 8, trees): where each row leaves the top of each tree."""

    def take(sets: str, positions: ArrayLike) -> str:
        return graph.add("Gather", sets, graph.constant(positions, np.int32))

    depths = [take(answers, top.depths[0][1])]
    for parents, added in top.depths[1:]:
        depths.append(graph.add("BitwiseAnd", take(depths[-1], parents), take(answers, added)))
    turned = take(graph.add("Concat", *depths, axis=0), top.turned)
    # A sum of words wraps round, so the largest word serves as -1.
    changes = graph.constant(top.changes[:, :, np.newaxis].astype(np.uint64), np.uint64)
    by_bit = _as_bytes(graph, graph.add("MatMul", changes, turned))
    by_bit = graph.reshape(graph.cast(by_bit, np.int32), 0, 0, -1)

    # Each row's bit moves to a byte of its own in a long word, where the bits of its exit add up.
    spread = (np.arange(256)[:, np.newaxis] >> _EIGHT & 1) @ 256**_EIGHT
    words = graph.add(
        "Reshape", _pick(graph, spread, np.uint64, by_bit), graph.add("Shape", by_bit)
    )
    worth = graph.constant([1 << _EIGHT[: top.changes.shape[1]]], np.uint64)
    return _as_bytes(graph, graph.add("Transpose", graph.add("MatMul", worth, words)))


def _as_words(graph: Graph, sets: str) -> str:
    """(sets, bytes) as (sets, words). A word has one byte of each eighth of its set."""
    eighths = graph.cast(graph.reshape(sets, 0, 8, -1), np.uint64)
    return graph.add("MatMul", graph.constant(256**_EIGHT, np.uint64), eighths)


def _as_bytes(graph: Graph, words: str) -> str:
    """(..., 1, n) words as (..., 8, n) bytes."""
    shifts = graph.constant(8 * _EIGHT[:, np.newaxis], np.uint64)
    return graph.cast(graph.add("BitShift", words, shifts, direction="RIGHT"), np.uint8)


def _sum(graph: Graph, exits: str, answers_by_byte: str, bottom: Bottom) -> str:
    """(rows, 1)"""
    trees = len(bottom.starts)
    starts = graph.constant(np.tile(bottom.starts, 8), np.int32)
    nodes = graph.add("Add", graph.cast(graph.reshape(exits, 0, -1), np.int32), starts)
    nodes = graph.reshape(nodes, -1)
    if bottom.steps:
        asked, child = (graph.constant(it, np.int32) for it in (bottom.asked, bottom.child))
        own_bit, one = (graph.constant(it, np.uint8) for it in (np.repeat(1 << _EIGHT, trees), 1))
    for _ in range(bottom.steps):
        questions = graph.reshape(graph.add("GatherElements", asked, nodes), -1, 8 * trees)
        said = graph.add("GatherElements", answers_by_byte, questions, axis=1)
        is_yes = graph.add("Clip", graph.add("BitwiseAnd", said, own_bit), "", one)
        further = graph.reshape(graph.cast(is_yes, np.int32), -1)
        nodes = graph.add("Add", graph.add("GatherElements", child, nodes), further)
    values = graph.reshape(_pick(graph, bottom.values, float, nodes), -1, trees)
    return graph.add("ReduceSum", values, graph.constant([1]))


def _pick(graph: Graph, table: ArrayLike, dtype: type, positions: str) -> str:
    """In one dimension. For single values, Gather is five times as slow."""
    return graph.add("GatherElements", graph.constant(table, dtype), graph.reshape(positions, -1))
