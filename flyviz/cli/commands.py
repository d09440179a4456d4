"""One function for each command, returning whether it failed. Each imports only its own job, to start fast."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import flyviz as fv
from flyviz.files.reading import decoded, read_standard_input
from flyviz.findings import Finding, FlyvizError, unknown_name
from flyviz.shown import as_data
from flyviz.syntax.text import plain


def _show(result: Any, options: Namespace) -> None:
    print(json.dumps(as_data(result), indent=2) if options.json else result)


def _has_error(findings: Iterable[Finding]) -> bool:
    return any(each.severity == "error" for each in findings)


def _source(path: str) -> str | Path:
    return decoded(read_standard_input()) if path == "-" else Path(path)


def _pairs(words: list[str]) -> dict[str, str]:
    if bad := [word for word in words if "=" not in word]:
        raise FlyvizError(f"Write NAME=VALUE, not {bad[0]!r}.")
    pairs = dict(word.split("=", 1) for word in words)
    if len(pairs) < len(words):
        raise FlyvizError("Give each name once.")
    return pairs


def _say_reading(reading: str, options: Namespace) -> None:
    if reading and not (options.json or options.svg or options.markdown):
        print(f"The input was read as {reading}.")


def _show_value(value: Any, options: Namespace, reading: str = "") -> bool:
    if options.svg and options.to:
        raise FlyvizError("A diagram has no room for --to; use one or the other.")
    if options.svg or options.markdown:
        print(value.svg() if options.svg else value.markdown())
        if options.to:
            print(f"\n```\n{fv.port(value, options.to)}\n```")
    elif not options.to:
        _show(value, options)
    else:
        ported = fv.port(value, options.to)
        _show({**as_data(value), "port": ported} if options.json else f"{value}\n{ported}", options)
    _say_reading(reading, options)
    return _has_error(value.findings)


def decode_command(options: Namespace) -> bool:
    """Say what a number means: on one GPU, or with no --arch on every generation."""
    from flyviz.syntax.dumps import number_in

    text = str(_source("-")) if options.value == ["-"] else " ".join(options.value)
    if not options.encoding:
        if not (options.arch and (uses := fv.scan(text, options.arch))):
            raise FlyvizError("Name the encoding with --as (see `flyviz list`), or give a line of code and --arch.")
        if len(uses) == 1 and uses[0].value is not None and uses[0].findings == uses[0].value.findings:
            return _show_value(uses[0].value, options, uses[0].reading)
        if options.svg or options.markdown or (options.json and options.to):
            raise FlyvizError(f"That output takes one plain value, which this is not:\n{uses}")
        _show(uses, options)
        for use in uses if options.to else ():
            if use.value is not None:
                print(fv.port(use, options.to))
        return _has_error(uses.findings)
    if options.arch:
        return _show_value(
            fv.decode(options.encoding, text, options.arch, options.mode), options, number_in(plain(text))[1]
        )
    if options.to:
        raise FlyvizError("--to needs --arch, the GPU that the value was written for.")
    comparison = fv.decode(options.encoding, text, None, options.mode)
    _show(comparison.svg() if options.svg else comparison.markdown() if options.markdown else comparison, options)
    _say_reading(number_in(plain(text))[1], options)
    return False


def _encode_tdm(given: dict[str, str], options: Namespace) -> bool:
    from flyviz.cli.tdm import descriptor_from

    if options.to or options.mode:
        raise FlyvizError("A whole TDM descriptor takes no --to or --mode; its keywords choose the mode.")
    copy = descriptor_from(given, options.arch)
    if options.svg:
        print(copy.svg())
    elif options.markdown:
        print("\n".join(group.markdown() for group in copy.groups))
    else:
        _show({"groups": copy.groups, "findings": copy.findings} if options.json else copy, options)
    return _has_error(copy.findings)


def encode_command(options: Namespace) -> bool:
    """Build a value from its fields."""
    from flyviz.syntax.values import field_value

    words = [*options.words, *options.rest]
    name = options.encoding or (words.pop(0) if words else "")
    given = _pairs(words)
    if name == "tdm":
        return _encode_tdm(given, options)
    mode = given.pop("mode", None)
    fields = {key: field_value(text) for key, text in given.items()}
    return _show_value(fv.encode(name, options.arch, mode=options.mode or mode, **fields), options)


def list_command(options: Namespace) -> bool:
    """List the encodings by generation, or search their names and fields."""
    from flyviz.views import catalogue

    if options.words:
        print(catalogue.matches_text(" ".join(options.words)))
    else:
        print(catalogue.markdown() if options.markdown else catalogue.availability_text())
    return False


def scan_command(options: Namespace) -> bool:
    """Check the magic numbers in files or whole source trees, or port them to another GPU."""
    from flyviz.cli import scan
    from flyviz.syntax.values import field_value

    return scan.run(options, {name: field_value(text) for name, text in _pairs(options.arg).items()})


def lower_command(options: Namespace) -> bool:
    """Compile a kernel, and show each stage down to the ISA."""
    from flyviz.syntax.values import field_value
    from flyviz.views.lowerings import error_text

    arguments = {name: field_value(text) for name, text in _pairs(options.arg).items()}
    archs = ",".join(options.arch or ["gfx942"])
    results = fv.lower_many(
        _source(options.path),
        archs,
        language=options.language,
        call=options.call,
        arguments=arguments,
        flags=options.flags,
        timeout=options.timeout,
        wave_size=options.wave_size,
    )
    good = [each for each in results.values() if isinstance(each, fv.Lowering)]
    errors = [error_text(each) for each in results.values() if isinstance(each, fv.LoweringError)]
    if not good:
        raise FlyvizError("\n".join(dict.fromkeys(errors)))
    if options.stage:
        for each in good:
            if options.stage not in each.stages and options.stage not in each.missing:
                raise unknown_name("stage", options.stage, each.stages)
            if options.stage in each.missing:
                errors.append(f"{each.arch}: {each.missing[options.stage]}")
        print("\n".join(each.stages.get(options.stage, "") for each in good))
        sys.stderr.writelines(f"flyviz: {error}\n" for error in errors)
    else:
        _show(results if len(results) > 1 else good[0], options)
    return bool(errors) or any(_has_error(each.findings) for each in good)


def explain_command(options: Namespace) -> bool:
    """Say what each wait in a kernel waits for, or check many kernels."""
    from flyviz.cli import explain

    return explain.run(options)


def measure_command(options: Namespace) -> bool:
    """Run a latency study on a GPU or on the model."""
    from flyviz.cli import studies

    return studies.measure(options, _pairs(options.set))


def survey_command(options: Namespace) -> bool:
    """Run every latency study, and save them in a folder."""
    from flyviz.cli import studies

    return studies.survey(options)


def compare_command(options: Namespace) -> bool:
    """Give the difference between two saved runs, and say where it is within the noise."""
    from flyviz.cli import studies

    return studies.compare(options)


def report_command(options: Namespace) -> bool:
    """Turn folders of studies into one HTML page."""
    from flyviz.cli import studies

    return studies.report(options)


def doctor_command(options: Namespace) -> bool:
    """Try each job on this machine, and say how to get or mend what does not work."""
    from flyviz.cli import doctor

    return doctor.run(options)


def lab_command(options: Namespace) -> bool:
    """Start JupyterLab on your own copy of the notebooks."""
    from flyviz.course.lab import start

    start(Path(options.folder), options.rest)


def export_command(options: Namespace) -> bool:
    """Write the course and an atlas of every layout as static HTML."""
    from flyviz.cli.outputs import tell
    from flyviz.course.export import export

    places = export(Path(options.folder), options.force)
    displaced = tell(places)
    print(places[0].path)
    return displaced
