"""Score code in SQL and SAS that gives the scores of `Model.score`."""
