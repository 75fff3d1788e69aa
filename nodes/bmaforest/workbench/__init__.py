"""The arithmetic of `bmaforest workbench`: a card's edits, their refit, and what the page shows."""
