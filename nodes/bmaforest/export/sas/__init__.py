"""A model as one SAS DATA step."""
