"""Writes the package for `evoframe plugins new`."""

import keyword
import re
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import NamedTuple

from evoframe.errors import EvoframeError, check_choice
from evoframe.parts.registry import KINDS, registry
from evoframe.storage.files import atomic_write


class _Study(NamedTuple):
    """Describes a study that compares a new part with a built-in one. Each field is TOML."""

    problem: str
    algorithms: str
    ours: str = ""
    control: str = '"single-task"'


_RELATED = '{ name = "generated", count = 6, dimension = 10, relatedness = 0.9 }'
_USUAL_STUDY = _Study('"parity8"', '"mfea-uda", { name = "mfea-uda", $kind = "$name" }', "mfea-uda, $kind=$name")
_STUDIES = {
    "algorithm": _Study('"parity8"', '"$name", "mfea-uda"', "$name"),
    "encoding": _Study('"generated"', '"mfea", { name = "mfea", encoding = "$name" }', "mfea, encoding=$name"),
    "source": _Study(_RELATED, '{ name = "mfea", sweep = { source = ["uniform", "$name"] } }', "mfea, source=$name"),
    "mapping": _Study(
        _RELATED, '{ name = "mfea", sweep = { mapping = ["identity", "$name"] } }', "mfea, mapping=$name"
    ),
    "constraint rule": _Study('"welded-beam"', '"de", { name = "de", constraint_rule = "$name" }', control='"de"'),
    "trainer": _Study('"parity8"', '"ea", { name = "ea", trainer = "$name" }', control='"ea"'),
    "device": _Study('"parity8"', '"ea", { name = "ea", device = "$name" }', control='"ea"'),
    "solver": _Study(
        '"generated"', '"auto", { name = "auto", label = "$name", solvers = ["$name"] }', control='"auto"'
    ),
    "environment": _Study('{ name = "policies", environments = "$name", hidden = [[4], [8]] }', '"mfea-uda"'),
    "problem": _Study('"$name"', '"mfea"'),
}
_FILES = {
    "pyproject.toml": """[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "$project"
version = "0.1.0"
description = "A plugin for evoframe."
requires-python = ">=3.11"
dependencies = ["evoframe"]

[project.optional-dependencies]
test = ["hypothesis", "pytest"]

[project.entry-points.evoframe]
$module = "$module"
""",
    "src/$module/__init__.py": '''"""The $kind "$name" for evoframe."""

${imports}import evoframe as ef


$part

@ef.hookimpl
def $hook():
    return {"$name": $Class}
''',
    "tests/test_$module.py": """from evoframe.testing import conformance

test_it_keeps_its_contract = conformance("$kind", "$name")
""",
    "study.toml": """seeds = 30
evaluations = 10000
problems = [$problem]
algorithms = [$algorithms]
control = $control
$ours""",
    "README.md": """# $project

The $kind `$name` for evoframe. Its code is in `src/$module/__init__.py`. In the environment that has evoframe:

```sh
$commands
```
""",
    ".gitignore": "__pycache__/\n.hypothesis/\nresults/\n",
}
COMMANDS = 'pip install -e ".[test]"', "pytest", "evoframe study study.toml --output results"


def write_package(folder: Path, kind: str) -> Path:
    """Write a package whose part has the folder's name, and return the file to edit."""
    check_choice("kind", kind, KINDS)
    root = folder.absolute()  # Loading the plugins may change the working directory.
    name = folder.name.lower().replace("_", "-").removeprefix("evoframe-")
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name):
        raise EvoframeError(f"A name is letters, digits and hyphens, starting with a letter, not {folder.name!r}.")
    module = f"evoframe_{name.replace('-', '_')}"
    if name in registry().entries(kind) or find_spec(module):
        raise EvoframeError(f"The name {name!r} is taken. Choose another, such as 'my-{name}'.")
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise EvoframeError(f"{folder} already exists, and was left as it is. Choose another name.")

    part = (Path(__file__).with_name("templates") / f"{kind.replace(' ', '-')}.txt").read_text("utf-8")
    symbol = name.replace("-", "_") if kind == "problem" else name.title().replace("-", "")
    words = {
        "name": name,
        "kind": kind,
        "module": module,
        "project": f"evoframe-{name}",
        "Class": f"{symbol}_" if keyword.iskeyword(symbol) or symbol in ("np", "ef") else symbol,
        "hook": KINDS[kind].hook,
        "imports": "import numpy as np\n\n" if "np." in part else "",
        "commands": "\n".join(COMMANDS),
    }
    study = _STUDIES.get(kind, _USUAL_STUDY)
    pieces = study._asdict() | {"part": part, "ours": study.ours and f'ours = "{study.ours}"\n'}
    words |= {key: Template(text).substitute(words) for key, text in pieces.items()}
    for path, text in _FILES.items():
        with atomic_write(root / Template(path).substitute(words)) as file:
            file.write(Template(text).substitute(words).encode())
    return folder / "src" / module / "__init__.py"
