"""Rendering a package's Jinja templates inside the frame that every page shares."""

from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bmaforest.phrases import counted, listed
from bmaforest.reporting.pages import formats
from bmaforest.version import __version__


def render(package: str, template: str, **values: Any) -> str:
    """`template` lies in the package's `templates` folder, and may extend "base.html".

    Everything is escaped but the charts. The functions of `formats` are filters.
    """
    return _environment(package).get_template(template).render(values)


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("bmaforest.reporting.pages")]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
    )
    environment.globals["version"] = __version__
    environment.filters |= {
        "fixed": formats.fixed,
        "whole": formats.count,
        "percent": formats.percent,
        "number": formats.number,
        "amount": formats.amount,
        "signed": formats.signed,
        "change": formats.change,
        "measured": formats.measured,
        "measured_change": formats.measured_change,
        "odds": formats.odds,
        "breakable": _breakable,
        "p_value": formats.p_value,
        "counted": counted,
        "listed": listed,
    }
    return environment


def _breakable(name: str) -> Markup:
    """Lets a line end after an underscore, as it would after a blank."""
    return Markup("_<wbr>").join(formats.visible(name).split("_"))


def _printable(value: Any) -> Any:
    is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
    return formats.visible(value) if is_plain_text else value
