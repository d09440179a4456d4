"""`flyviz scan`: the magic numbers in files, what must change on another GPU, and the patch for that."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import flyviz as fv
from flyviz.cli.common import has_error, launch_arguments
from flyviz.cli.outputs import input_paths, prints_sarif, tell, wanted, write_sarif
from flyviz.files.reading import decoded, read_standard_input, read_text
from flyviz.findings import FlyvizError
from flyviz.scanners.tree import Scanned, scan_tree
from flyviz.syntax.languages import of_file
from flyviz.views import scans
from flyviz.views.diagnostics import Diagnostic

if TYPE_CHECKING:
    from flyviz.patches.results import SourcePort


def _is_a_stream(path: str) -> bool:
    """It can be read only once."""
    return path == "-" or (os.path.exists(path) and Path(path).is_fifo())


def _check(options: Namespace) -> None:
    if (options.diff or options.compile) and not options.to:
        raise FlyvizError(f"{'--diff' if options.diff else '--compile'} needs --to, the GPU to port to.")
    if (options.call or options.flags or options.arg) and not options.compile:
        raise FlyvizError("--call, --arg and --flags are for the compiler: add --compile.")
    if options.compile and (len(options.paths) > 1 or os.path.isdir(options.paths[0])):
        raise FlyvizError("--compile takes one file, since it builds it and runs any Python in it.")
    if options.diff and (options.json or options.all or prints_sarif(options)):
        raise FlyvizError("--diff prints only the patch: leave out --json and --all, and give --sarif a file.")
    if options.diff and any(map(_is_a_stream, options.paths)):
        raise FlyvizError("A patch names its file, and standard input or a pipe has no name: give the file's path.")


def _port(source: str | Path, options: Namespace) -> "SourcePort":
    return fv.port_source(
        source,
        options.arch,
        options.to,
        language=options.language,
        compile=options.compile,
        call=options.call,
        arguments=launch_arguments(options),
        flags=options.flags,
    )


def _top_of_work_tree(folder: Path) -> Path:
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)


def _patch_root(files: Sequence[Path]) -> Path:
    """git reads a patch's paths from the top of the work tree, and refuses `..` and symbolic links."""
    root = _top_of_work_tree(Path.cwd())
    if all(file.is_relative_to(root) for file in files):
        return root
    return _top_of_work_tree(Path(os.path.commonpath([file.parent for file in files])))


def _print_patch(ports: dict[str, "SourcePort"], said: Sequence[Diagnostic]) -> bool:
    from flyviz.views import patches

    by_file = {Path(path).resolve(): port for path, port in ports.items()}
    changed = [file for file, port in by_file.items() if port.edits]
    root = _patch_root(changed)
    for file in changed:
        patch = replace(by_file[file], path=file.relative_to(root).as_posix()).diff
        sys.stdout.buffer.write(patch.encode(errors="surrogateescape"))

    remarks = [diagnostic.headline for diagnostic in said if not diagnostic.is_accepted]
    remarks += dict.fromkeys(port.caveat for port in ports.values() if port.caveat)
    if not all(file.is_relative_to(Path.cwd()) for file in changed):
        remarks.append(f"Run `git apply` in {root}.")
    print(*remarks, f"{patches.summary(list(by_file.values())).capitalize()}.", sep="\n", file=sys.stderr)
    return not all(port.complete for port in ports.values())


def _diagnostics(file: Scanned, port: "SourcePort | None", options: Namespace) -> list[Diagnostic]:
    said = list(scans.diagnostics(file, options.all))
    if options.diff:  # the port says what it could not do with these
        said = [diagnostic for diagnostic in said if diagnostic.finding.kind != "not-constant"]
    if port:
        from flyviz.views import patches

        said += (patches.remarks if options.diff else patches.diagnostics)(file.path, port)
    return sorted(said, key=lambda diagnostic: (diagnostic.finding.line or 0, diagnostic.finding.column or 0))


def run(options: Namespace) -> bool:
    _check(options)
    gpu, there = (fv.target(name) if name else None for name in (options.arch, options.to))
    files = list(scan_tree((Path(path) for path in options.paths if not _is_a_stream(path)), gpu, options.language))
    sources: dict[str, str | Path] = {file.path: Path(file.path) for file in files if not file.skipped}
    for path in dict.fromkeys(filter(_is_a_stream, options.paths)):
        name, text = ("<stdin>", decoded(read_standard_input())) if path == "-" else (path, read_text(path))
        sources[name] = text
        files.append(Scanned(name, fv.scan(text, gpu, language=options.language or of_file(path))))
    ports = {path: _port(source, options) for path, source in sources.items()} if there else {}

    said = wanted((entry for file in files for entry in _diagnostics(file, ports.get(file.path), options)), options)
    failed = tell(write_sarif(said, input_paths([*options.paths, *(file.path for file in files)]), options))
    failed |= any(has_error(file.uses.findings) for file in files)
    if options.diff:
        return _print_patch(ports, said) or failed
    if options.json:
        records = [record for file in files for record in scans.records(file, there, ports.get(file.path))]
        print(json.dumps(records, indent=2))
    elif not prints_sarif(options):
        sys.stdout.writelines(f"{diagnostic.headline}\n" for diagnostic in said if not diagnostic.is_accepted)
    print(scans.tally(files), file=sys.stderr)
    return failed
