"""A model as one PMML 4.4 document."""
