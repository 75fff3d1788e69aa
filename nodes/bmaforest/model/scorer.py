"""The models in users' `mlruns` import these two names from here, so this module must stay."""

from bmaforest import Model, load

__all__ = ["Model", "load"]
