"""Models that other tools made: points tables, PMML scorecards and Enterprise Miner score code.

files ─ sources ─┬─ points_table ─ table_bins ─┬─ a foreign card ─ card_rows ─ card_model ─┬─ model
                 ├─ pmml ──────────────────────┤                                           │
                 ├─ enterprise_miner ──────────┴─ a formula ───────────────────────────────┤
                 └─ own_card ──────────────────────────────────────────────────────────────┘
"""
