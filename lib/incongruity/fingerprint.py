"""Digests of values, files and code: what cache entries and runs are keyed on."""

import ast
import hashlib
import json
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from incongruity.errors import IncongruityError

PACKAGE = "incongruity"
# These compute no number, so a change to them makes no result stale.
PLUMBING = {f"{PACKAGE}.{name}" for name in ("errors", "fingerprint", "storage")}
_SOURCES_AT_START = {path: path.read_bytes() for path in Path(__file__).parent.rglob("*.py")}


def digest(*values: Any) -> str:
    """A 128-bit digest of JSON-able values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@cache
def versions(*packages: str) -> dict[str, str]:
    return {package: version(package) for package in packages}


def code_digest(*modules: str) -> str:
    """A digest of these modules and of all that they import from this package.

    Comments, docstrings and layout are left out, so rewording them retrains nothing.
    """
    seen: dict[str, str] = {}
    pending = list(modules)
    while pending:
        name = pending.pop()
        if name not in seen and name not in PLUMBING:
            seen[name], imports = _inspect(name)
            pending += imports
    return digest(seen)


def _inspect(module: str) -> tuple[str, list[str]]:
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"{module} has no source file to key its results on")
    path = Path(spec.origin)
    source = path.read_bytes()
    # After an edit there is no telling which version is running, and a result could get the other's key.
    if _parse(source) != _parse(_SOURCES_AT_START.setdefault(path, source)):
        raise IncongruityError(f"{path} was edited while Python was running. Restart the kernel or the run.")
    return _parse(source)


@cache
def _parse(source: bytes) -> tuple[str, list[str]]:
    """A digest of the code, and the modules of this package that it imports."""
    tree = ast.parse(source)
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(f"{PACKAGE}."):
            imports.append(str(node.module))
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:]
    return digest(ast.unparse(tree)), imports
