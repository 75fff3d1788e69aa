"""The method's arrows, written once for every runner.

rows ─ design ─┬warm-up 1┬─ proposals ─┬─ chain 1 ─┬─ relevance ─ candidates ─┬─ trees ─ posterior
               └warm-up N┘             └─ chain N ─┴─ effects ────────────────┘
"""

from bmaforest.diagram.fit import Fit
from bmaforest.diagram.wiring import Pending, Runner
from bmaforest.errors import InputError
from bmaforest.presets.brf.assembly import BrfDetails, assemble_fit
from bmaforest.presets.brf.chains import pool_proposals, sample, warm_up
from bmaforest.presets.brf.design import lay_out
from bmaforest.presets.brf.effects import grow_effects, no_effects
from bmaforest.presets.brf.relevance import joint_relevance, marginal_relevance
from bmaforest.presets.brf.rows import prepare_rows
from bmaforest.presets.brf.trees import choose_candidates, grow_members
from bmaforest.presets.method import Method
from bmaforest.settings import Settings
from bmaforest.tables.dataset import Dataset

DEFAULT_TREES = 200
MAX_CELLS = 400_000_000
# Effects may take this share of the trees.
EFFECT_SHARE = 0.7
TREE_BATCHES = 4


class BrfMethod(Method[BrfDetails]):
    trees_add_up = True
    first_step = "Relevance"

    def check(self, data: Dataset, settings: Settings) -> None:
        target = data.schema.target
        if target.classes:
            raise InputError(
                f"Preset brf predicts numbers, but the target {target.name!r} has classes. "
                "Use another preset, or set the target's level to interval."
            )
        if monotone := [column.name for column in data.schema.inputs if column.monotone]:
            raise InputError(
                f"Preset brf cannot hold {monotone[0]!r} monotone. "
                "Remove the constraint, or use preset accurate or compact."
            )
        if data.x.size > MAX_CELLS:
            raise InputError(
                f"Preset brf takes up to {MAX_CELLS:,} cells, and this table has {data.x.size:,}. "
                "Use fewer rows or inputs."
            )

    def wire(
        self, runner: Runner, data: Dataset | Pending[Dataset], settings: Settings
    ) -> Pending[Fit[BrfDetails]]:
        count, variant = settings.trees or DEFAULT_TREES, settings.brf.variant
        rows = runner.start("rows", prepare_rows, data, settings)
        design = runner.start("design", lay_out, rows)
        if variant == "paper":
            relevance = runner.start("relevance", marginal_relevance, rows, design)
        else:
            chains = _start_chains(runner, design, settings)
            relevance = runner.start("relevance", joint_relevance, rows, design, chains)
        if variant == "full":
            most = int(EFFECT_SHARE * count)
            effects = runner.start("effects", grow_effects, rows, design, chains, most, settings)
        else:
            effects = runner.start("effects (none)", no_effects, rows)
        candidates = runner.start("candidates", choose_candidates, rows, relevance, settings)
        batches = [range(first, count, TREE_BATCHES) for first in range(min(TREE_BATCHES, count))]
        members = [
            runner.start(
                f"trees {number}", grow_members, rows, candidates, effects, batch, settings
            )
            for number, batch in enumerate(batches, start=1)
        ]
        parts = rows, design, relevance, effects, members
        return runner.start("posterior", assemble_fit, *parts, settings)


def _start_chains(runner: Runner, design: Pending, settings: Settings) -> list[Pending]:
    warm_ups = [
        runner.start(f"warm-up {index + 1}", warm_up, design, index, settings)
        for index in range(settings.brf.chains)
    ]
    proposals = runner.start("proposals", pool_proposals, warm_ups)
    return [
        runner.start(f"chain {index + 1}", sample, design, start, proposals, index, settings)
        for index, start in enumerate(warm_ups)
    ]


METHOD = BrfMethod()
