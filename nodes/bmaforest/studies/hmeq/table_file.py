"""Getting HMEQ, which SAS Institute publishes and this project does not ship."""

import hashlib
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from bmaforest.errors import InputError
from bmaforest.tables.atomic_files import replacing

URL = (
    "https://raw.githubusercontent.com/sassoftware/python-sasctl/"
    "5e00f430ae34d8d07ddc22fe751d42cef7607335/examples/data/hmeq.csv"
)
SHA256 = "887ec7a0a4462fd6b40362099bb7a5cdf86da4c9b008083e820ac0d098c9fade"
MAX_BYTES = 2**20
TIMEOUT_SECONDS = 20


def ensure_hmeq(path: Path) -> Path:
    """Download the table to `path`, unless a file is there already."""
    if path.exists():
        return path
    advice = f"Save {URL} as {path.resolve()}, or name your copy: bmaforest paper FILE."
    try:
        with urlopen(URL, timeout=TIMEOUT_SECONDS) as response:
            content = response.read(MAX_BYTES)
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise InputError(f"HMEQ could not be downloaded ({cause}). {advice}") from error
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise InputError(f"The download is not HMEQ: its checksum differs. {advice}")
    with replacing(path) as scratch:
        scratch.write_bytes(content)
    return path
