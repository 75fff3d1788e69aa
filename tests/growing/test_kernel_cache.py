import subprocess
import sys

MODULE = """
from collections import namedtuple
from bmaforest.model.kernels import kernel
{name} = namedtuple("{name}", "a b")
@kernel
def total(pair):
    return pair.a + pair.b
"""


def test_code_compiled_for_a_class_that_was_renamed_since_is_compiled_again(tmp_path):
    for name in ("Pair", "Couple"):
        (tmp_path / "adding.py").write_text(MODULE.format(name=name))
        code = f"import adding; print(adding.total(adding.{name}(1, 2)))"
        assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"3"
