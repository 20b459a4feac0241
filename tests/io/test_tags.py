import pytest

from jaxvos.errors import UsageError
from jaxvos.io import read_tags

VIDEOS = ["farm/café", "dog", "untagged", "x.mp4", "x.mov"]
CLEAN = "video,tag\nfarm/café,horse\nfarm/café,person\ndog,Dog\n"
BARE = CLEAN.partition("\n")[2]
EXPECTED = {"farm/café": ("horse", "person"), "dog": ("Dog",)}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_tags(tmp_path / "t.csv", VIDEOS)

    return read


def each_line(template, text=CLEAN):
    return "\n".join(template.format(*line.split(",")) for line in text.splitlines())


SAME = {
    "clean": CLEAN,
    "bom-crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "case": CLEAN.replace("video,tag", "Video Name,TAGS").replace("farm/café", "Farm/CAFÉ"),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "blank-rows": CLEAN.replace("\n", "\n\n , \n"),
    "spaces-quotes": each_line(' "{}" , "{}" '),
    "title": "Tags, by video\n\n" + CLEAN,
    "swapped": each_line("{1},{0}"),
    "extra-columns": each_line("id,{0},note,{1},name"),
    "no-header": BARE,
    "no-header-swapped": "My tags\n" + each_line("{1};{0};", BARE),
    "windows-path": CLEAN.replace("farm/café", ".\\farm\\café.MP4"),
    "twice": CLEAN + CLEAN,
    "empty-tag": CLEAN + "untagged,\nuntagged\n",
}


@pytest.mark.parametrize("form", SAME)
def test_forms_that_mean_the_same(read, form):
    assert read(SAME[form]) == (EXPECTED, ())


def test_rows_that_match_no_video_are_returned(read):
    tags = read(CLEAN + "café,cat\ngone,cat\ngone,dog\nx.mov,cat\n")
    assert tags == ({**EXPECTED, "x.mov": ("cat",)}, ("café", "gone"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "the file has no rows"),
        ("video\ndog\n", "the file has no rows"),
        ("video,tag\ngone,cat\n", "no `video,tag` row"),
        (CLEAN + "x,cat\n", "line 5: 'x' may be 'x.mp4' or 'x.mov'"),
        (CLEAN + ",cat\n", "line 5 has the tag 'cat' but no video"),
        (CLEAN + "dog,cat,horse\n", "line 5 has more cells"),
        (CLEAN + '"dog,cat\ndog,horse\n', "a quote is left open"),
        ("video,tag 1,tag 2\ndog,cat,horse\n", "line 1 has several"),
        ("dog,cat,horse\n", "cannot tell which column"),
    ],
)
def test_faults(read, content, cause):
    with pytest.raises(UsageError, match=f"t.csv: {cause}"):
        read(content)


def test_a_missing_file(tmp_path):
    with pytest.raises(UsageError, match=r"t\.csv: No such file"):
        read_tags(tmp_path / "t.csv", VIDEOS)
