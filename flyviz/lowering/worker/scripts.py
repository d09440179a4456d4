"""Runs the user's Python with no GPU: as a script, or as a module of the package that its file is in."""

import importlib
import linecache
import sys
import textwrap
import traceback
from collections.abc import Iterable, Mapping
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from flyviz.findings import Finding, LoweringError
from flyviz.lowering.origins import SNIPPET, origin_of
from flyviz.lowering.worker.tensors import torch_devices

CALL = "<call>"
_ROOT_MARKS = (".git", "pyproject.toml", "setup.py")


def install_torch() -> Any:
    """A torch whose tensors hold no data. Call it once, before anything imports torch."""
    provider = "meta_torch" if find_spec("torch") else "stand_in_torch"
    torch = importlib.import_module(f"{__package__}.tensors.{provider}").install()
    torch_devices.pretend(torch)
    return torch


def _import_roots(folder: Path) -> list[Path]:
    """The folder that holds the outermost package, and the repository's root. Each is `folder` where there is none."""
    upwards = [folder, *folder.parents]
    repository = next(
        (ancestor for ancestor in upwards if any((ancestor / mark).exists() for mark in _ROOT_MARKS)), None
    )
    outermost = None
    for ancestor in upwards:
        if not ancestor.name.isidentifier():
            break
        if (ancestor / "__init__.py").is_file():
            outermost = ancestor
        elif repository in (None, ancestor):  # only inside a repository may a folder between packages lack the file
            break
    return [outermost.parent if outermost else repository or folder, repository or folder]


def _register(name: str, text: str) -> None:
    """Both compilers read a function's source again, through `inspect`."""
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name


class Script:
    """`path` is the file that `source` came from, if any. `names` are there before its first line."""

    def __init__(self, source: str, path: Path | None, folder: Path, arch: str, names: Mapping[str, Any] = {}) -> None:
        self.source = textwrap.dedent(source) + "\n"
        self.findings: list[Finding] = []
        self._path, self._folder, self._arch = path, folder, arch
        self._module = ModuleType("__main__")
        self.names = vars(self._module)
        self.names.update(names, __file__=str(path or SNIPPET))

    def run(self, call: str | None = None) -> Any:
        """Runs the text, and gives the value of `call`. With one, the `__main__` block does not run."""
        torch_devices.choose(self._arch)
        _register(SNIPPET, self.source)
        code = compile(self.source, SNIPPET, "exec", dont_inherit=True)
        expression = call and compile(call.strip(), CALL, "eval", dont_inherit=True)
        sys.argv = [self.names["__file__"]]
        sys.dont_write_bytecode = True
        name = self._enter_package()
        if call:
            self._module.__name__ = name
        sys.modules[self._module.__name__] = self._module
        exec(code, self.names)
        if not expression:
            return None
        self.names.setdefault("torch", sys.modules["torch"])
        return eval(expression, self.names)

    def _enter_package(self) -> str:
        """Makes its imports work, and gives its name as a module."""
        home = self._path.parent if self._path else self._folder
        root, repository = _import_roots(home)
        parts = home.relative_to(root).parts
        in_package = any(root.joinpath(*parts[:n], "__init__.py").is_file() for n in range(1, len(parts) + 1))
        # Inside a package, a neighbour such as `types.py` must not hide the library of that name.
        first = [root, repository, self._folder] if in_package else [self._folder, root, repository]
        sys.path[:0] = [str(root) for root in dict.fromkeys(first) if not (in_package and root == home)]
        sys.path.append(str(home))
        if not all(part.isidentifier() for part in parts):
            parts = ()
        for depth in range(1, len(parts) + 1 if in_package else 0):
            self._import_enclosing(".".join(parts[:depth]))
        package = self._module.__package__ = ".".join(parts)
        stem = self._path.stem if self._path else SNIPPET
        if stem == "__init__" and package:
            self._module.__path__ = [str(home)]
            return package
        return f"{package}.{stem}" if package else stem

    def _import_enclosing(self, package: str) -> None:
        """A package's `__init__` may need a GPU or a build that this file has no use for, so its failure only warns."""
        spec = None if package in sys.modules else find_spec(package)
        if not spec or not spec.loader:
            return
        module = sys.modules[package] = module_from_spec(spec)
        parent, _, name = package.rpartition(".")
        if parent:
            setattr(sys.modules[parent], name, module)
        try:
            spec.loader.exec_module(module)
        except (Exception, SystemExit) as error:
            message = f"The package {package} was imported only in part. {described(error)}"
            self.findings.append(Finding("warning", "package-failed", message))


def _frames(error: BaseException) -> list[tuple[str, int]]:
    """From the innermost outwards."""
    frames = [(frame.f_code.co_filename, line or 0) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        frames.append((error.filename or CALL, error.lineno or 0))
    return frames[::-1]


def _is_users(file: str) -> bool:
    return bool(origin_of([(file, 1)])) and not file.startswith(str(Path(traceback.__file__).parent))


def line_of(error: BaseException) -> int | None:
    """The last line of the user's text that ran."""
    return next((line for file, line in _frames(error) if file == SNIPPET), None)


def described(error: BaseException) -> str:
    """Its kind and message, and its place if that is not in the user's text."""
    cause = getattr(error, "msg", None) or str(error)
    if isinstance(error, MemoryError):
        cause = cause or "it ran past the limit on memory"
    places = ((file, line) for file, line in _frames(error) if file == CALL or _is_users(file))
    file, line = next(places, (SNIPPET, 0))
    place = {SNIPPET: "", CALL: " (in `call`)"}.get(file, f" (at {file}:{line})")
    return f"{type(error).__name__}: {str(cause)[:600]}{place}"


def lowering_error(error: BaseException) -> LoweringError:
    """For whatever `Script.run` raised."""
    if isinstance(error, LoweringError):
        error.line = error.line or line_of(error)
        return error
    if isinstance(error, SystemExit):
        return LoweringError("The snippet exits before it launches a kernel.", line_of(error))
    return LoweringError(described(error), line_of(error))


def texts_of(files: Iterable[str]) -> dict[str, str]:
    """For `Output.files`: the text of those among `files` that are the user's own."""
    texts = {file: "".join(linecache.getlines(file)) for file in files if file != SNIPPET and _is_users(file)}
    return {file: text for file, text in texts.items() if text}
