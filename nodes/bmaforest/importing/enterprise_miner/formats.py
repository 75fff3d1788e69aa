"""The formats by which Enterprise Miner turns a value into the text of its level."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple

_FORMAT = re.compile(r"(\$?[A-Z]*)([0-9]{0,5})\.([0-9]*)(-L)?")
_WIDTHS = {"BEST": 12, "": 12, "F": 12, "COMMA": 6, "DOLLAR": 6, "Z": 1}
_TEXTS = ("$", "$CHAR", "$F", "$UPCASE")
_EXACT = Context(prec=500, rounding=ROUND_HALF_UP)


class Format(NamedTuple):
    """width: None for a text's own."""

    name: str
    width: int | None
    decimals: int
    is_left_aligned: bool

    @property
    def is_text(self) -> bool:
        return self.name in _TEXTS

    def write(self, value: float | None) -> str:
        text = "." if value is None else self._digits(value)
        return text if self.is_left_aligned else text.rjust(self.width or 0)

    def numbers_written_as(self, text: str) -> tuple[float, float] | None:
        """The least and the greatest; None if the text is no number."""
        plain = text.strip().replace(",", "").replace("$", "")
        if not re.fullmatch(r"-?[0-9]{0,32}\.?[0-9]{1,32}(E-?[0-9]{1,2})?", plain):
            return None
        number = Decimal(plain)
        if self.name == "BEST" and len(plain) < (self.width or 0) - 1:
            return float(number), float(number)
        half = Decimal(5).scaleb(int(number.as_tuple().exponent) - 1)
        return float(number - half), float(number + half)

    def _digits(self, value: float) -> str:
        width = self.width or 0
        if self.name != "BEST":
            text = _fixed(value, self.decimals, "," if self.name in ("COMMA", "DOLLAR") else "")
            if self.name == "DOLLAR":
                text = f"-${text[1:]}" if text[0] == "-" else f"${text}"
            if len(text) <= width:
                return text.zfill(width) if self.name == "Z" else text
        whole = _fixed(value, 0)
        if len(whole) > width or 0 < abs(value) < 1e-7:
            return f"{value:.{max(width - 6, 0)}E}".replace("E+", "E")
        text = _fixed(value, max(width - len(whole) - 1, 0))
        return text.rstrip("0").rstrip(".") if "." in text else text


def read_format(text: str) -> Format | None:
    """None for a format that is not known, such as a user's own."""
    found = _FORMAT.fullmatch(text)
    if not found or found[1] not in (*_WIDTHS, *_TEXTS):
        return None
    width = int(found[2]) if found[2] else _WIDTHS.get(found[1])
    if width == 0 or (found[1] in _WIDTHS and (width or 0) > 32):
        return None
    return Format(found[1], width, int(found[3] or 0), bool(found[4]))


def _fixed(value: float, decimals: int, separator: str = "") -> str:
    rounded = _EXACT.quantize(Decimal(repr(value)), Decimal(1).scaleb(-decimals))
    return f"{rounded or abs(rounded):{separator}f}"
