"""`jaxvos train`."""

from pathlib import Path

from absl import flags

from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.cli.command import Call, Command, require
from jaxvos.cli.terminal import printable
from jaxvos.errors import UsageError


def _define(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "labels", None, "A segment run's folder, or label images as <video>/<frame>.png.", values
    )
    flags.DEFINE_string("out", None, "The folder to write to. The same call resumes in it.", values)
    flags.DEFINE_list(
        "classes",
        [],
        "The names of the ids 1, 2, ... in label images; for a run, the classes to learn.",
        values,
    )
    flags.DEFINE_string("init", None, "FCN weights to start from, instead of VGG-16's.", values)
    flags.DEFINE_string(
        "config", None, "A training config file. --config.FIELD=VALUE sets one field.", values
    )


def _main(call: Call) -> int:
    require(call, "labels", "out")
    if not call.inputs:
        raise UsageError("no input is given: name the videos or frames that the labels belong to")
    from jaxvos import configs, training
    from jaxvos.models import fcn

    keep_compiled_programs()
    report = training.train(
        call.inputs,
        labels=call.flags.labels,
        out=call.flags.out,
        classes=call.flags.classes,
        init=call.flags.init or None,
        config=configs.load(call.flags.config or training.get_config(), call.overrides),
    )
    print(f"Examples learnt from: {sum(report.trained_on.values())}.", end=" ")
    print(printable(f"Held out: {sum(report.held_out.values())}{_source(report.held_out)}."))
    if report.iou:
        width = max(map(len, report.iou))
        print(f"\n{'':{width}}  IoU")
        for name, iou in report.iou.items():
            print(printable(f"{name:{width}}  {iou:.3f}"))
    print(f"\nWeights: {printable(str(Path(call.flags.out, fcn.FILE_NAME)))}")
    return 0


def _source(videos: dict[str, int], shown: int = 8) -> str:
    names = list(videos)[:shown] + ["..."] * (len(videos) > shown)
    return f", from {', '.join(names)}" if names else ""


COMMAND = Command(
    "INPUT... --labels=DIR --out=DIR",
    "Fits an FCN-8s to labelled frames, or to the masks of a segment run.",
    _define,
    _main,
)
