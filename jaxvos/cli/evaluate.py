"""`jaxvos evaluate`."""

from pathlib import Path

from absl import flags

from jaxvos.cli.command import Call, Command, require
from jaxvos.cli.terminal import printable
from jaxvos.errors import UsageError


def _define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("truth", None, "The folder of true masks.", values)
    flags.DEFINE_string(
        "protocol", "davis2016", "davis2016, davis2017, youtube_objects or coseg.", values
    )
    flags.DEFINE_string("json", None, "A file to write the scores to.", values)


def _main(call: Call) -> int:
    require(call, "truth")
    if len(call.inputs) != 1:
        raise UsageError(f"name one folder of masks, not {len(call.inputs)}")
    if call.flags.json and Path(call.flags.json).is_dir():
        raise UsageError(f"--json takes a file, and {call.flags.json} is a folder")
    from jaxvos.evaluation import evaluate
    from jaxvos.io import write_json
    from jaxvos.io.atomic import guarded_paths

    report = evaluate(call.inputs[0], call.flags.truth, call.flags.protocol)
    classes = [(f"class {name}", scores) for name, scores in report.classes.items()]
    rows = [*report.videos.items(), *classes, ("mean", report.overall)]
    width = max(len(name) for name, _ in rows)
    print(f"{'':{width}}  J      F")
    for name, scores in rows:
        print(printable(f"{name:{width}}  {scores.j:.3f}  {scores.f:.3f}"))
    if report.class_ap:
        print(f"\nClass AP: {report.to_json()['AP']:.3f}")
    print(
        f"\nVideos scored: {len(report.videos)}. The truth's not found: {len(report.not_found)}. "
        f"Without truth: {len(report.without_truth)}."
    )
    if call.flags.json:
        with guarded_paths([Path(call.flags.json)]) as (temporary,):
            write_json(temporary, report.to_json())
    return 0


COMMAND = Command("MASKS --truth=DIR", "Scores masks against true ones.", _define, _main)
