"""`jaxvos segment`."""

from absl import flags

from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.cli.command import Call, Command, require
from jaxvos.cli.summary import summarise
from jaxvos.errors import UsageError


def _define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "The folder to write to.", flag_values=values)
    flags.DEFINE_string(
        "config",
        "default",
        "default, fast, quality, tsai2016, wang2017, fst or a file. "
        "--config.FIELD=VALUE sets a field.",
        flag_values=values,
    )
    flags.DEFINE_string(
        "tags", None, "A CSV of video,tag rows. Such videos give only those classes.", values
    )
    flags.DEFINE_list("classes", None, "Tags for every video, as in 'dog,red car'.", values)
    flags.DEFINE_enum(
        "keep",
        "prominent",
        ["prominent", "all", "common"],
        "The subjects of each shot, every confident object, or what recurs across the videos.",
        values,
    )
    flags.DEFINE_float("fps", None, "The most frames a second to take.", flag_values=values)
    flags.DEFINE_float("start", 0, "The second at which to begin.", flag_values=values)
    flags.DEFINE_float("end", None, "The second before which to stop.", flag_values=values)
    flags.DEFINE_float(
        "frame_rate", None, "The frames a second of folders and raw streams.", flag_values=values
    )
    flags.DEFINE_bool("overlays", True, "Whether to write overlay videos.", values)
    flags.DEFINE_integer(
        "workers", None, "Videos at once. The default suits the machine.", flag_values=values
    )
    flags.DEFINE_string("scheduler", None, "The address of a Dask scheduler to work on.", values)


def _main(call: Call) -> int:
    require(call, "out")
    if not call.inputs:
        raise UsageError("no input is given: name a video, a folder of frames, or a tree of them")
    from jaxvos import configs, segment

    keep_compiled_programs()
    results = segment(
        call.inputs,
        config=configs.load(call.flags.config, call.overrides),
        tags=call.flags.tags,
        classes=call.flags.classes,
        keep=call.flags.keep,
        fps=call.flags.fps,
        start=call.flags.start,
        end=call.flags.end,
        frame_rate=call.flags.frame_rate,
        out=call.flags.out,
        overlays=call.flags.overlays,
        workers=call.flags.workers,
        scheduler=call.flags.scheduler,
    )
    return summarise(results, call.flags.out)


COMMAND = Command(
    "INPUT... --out=DIR",
    "Segments video files, folders of frames, or trees of either, as one collection.",
    _define,
    _main,
)
