"""The one form in which every method ends: a schema, trees, weights and a link."""
