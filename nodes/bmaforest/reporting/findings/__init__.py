"""The report's numbers and verdicts, before anything is drawn."""
