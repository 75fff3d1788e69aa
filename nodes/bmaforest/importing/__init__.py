"""Models that other tools made: points tables, PMML scorecards and Enterprise Miner score code."""
