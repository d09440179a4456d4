"""`flyviz lower`."""

import sys
from argparse import Namespace

import flyviz as fv
from flyviz.cli.common import has_error, launch_arguments, show, source_of
from flyviz.findings import FlyvizError, unknown_name
from flyviz.views.lowerings import error_text


def run(options: Namespace) -> bool:
    archs = ",".join(options.arch or ["gfx942"])
    results = fv.lower_many(
        source_of(options.path),
        archs,
        language=options.language,
        call=options.call,
        arguments=launch_arguments(options),
        flags=options.flags,
        timeout=options.timeout,
        wave_size=options.wave_size,
    )
    lowerings = [result for result in results.values() if isinstance(result, fv.Lowering)]
    errors = [error_text(result) for result in results.values() if isinstance(result, fv.LoweringError)]
    if not lowerings:
        raise FlyvizError("\n".join(dict.fromkeys(errors)))
    if options.stage:
        for lowering in lowerings:
            if options.stage not in lowering.stages and options.stage not in lowering.missing:
                raise unknown_name("stage", options.stage, lowering.stages)
            if options.stage in lowering.missing:
                errors.append(f"{lowering.arch}: {lowering.missing[options.stage]}")
        print("\n".join(lowering.stages.get(options.stage, "") for lowering in lowerings))
        sys.stderr.writelines(f"flyviz: {error}\n" for error in errors)
    else:
        show(results if len(results) > 1 else lowerings[0], options)
    return bool(errors) or any(has_error(lowering.findings) for lowering in lowerings)
