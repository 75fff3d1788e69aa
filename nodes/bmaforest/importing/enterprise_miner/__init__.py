"""Enterprise Miner's score code as a model. It is translated, and never run.

text ─ parser ─ data_step ─ values ─┬─ scorecard ─ a card
                                    └─ steps ───── a formula
"""

from bmaforest.importing.enterprise_miner.score_code import (
    Formula,
    looks_like_score_code,
    read_score_code,
)

__all__ = ["Formula", "looks_like_score_code", "read_score_code"]
