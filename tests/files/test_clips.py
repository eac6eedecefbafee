import pytest

from lipedge.core.errors import DatasetError
from lipedge.files.clips import Clip, in_split, read_clips


def read(folder, content):
    table = folder / "clips.csv"
    table.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_clips(table)


@pytest.mark.parametrize(
    "content",
    [
        "path,text,split,start\nday/a.mp4,perché no,test,1.5\n",
        "\ufeffpath,text,split,start\r\nday/a.mp4,perché no,test,1.5\r\n",
        "sep=;\nPath;TEXT;Split;Start\nday\\a.mp4;perché no;Test;1,5\n;;;\n",
        "My clips,,\n\nstart\ttext\tnote\tpath\tsplit\n1.5\tperché no\tok\tday/a.mp4\ttest",
        'path, text, split, start,\r day/a.mp4 , "perche\u0301\u00a0 no", test, 1.50,\r',
    ],
)
def test_table_reads_the_same_however_it_was_saved(tmp_path, content):
    expected = Clip(tmp_path / "day" / "a.mp4", "perché no", split="test", start=1.5)
    assert read(tmp_path, content) == [expected]


@pytest.mark.parametrize(
    "last", ["Total", "Total,2", "TOTAL:,two clips", ",Total,2", "Insgesamt,2", "Filmed on Monday"]
)
def test_a_sum_or_note_under_the_rows_is_skipped_and_named(tmp_path, last, caplog):
    clips = read(tmp_path, f"path,text,take\na.mp4,yes,1\nday/b,no,1\n{last}\n")
    assert [clip.text for clip in clips] == ["yes", "no"]
    assert "line 4: skipped" in caplog.text


def test_a_folder_named_total_and_a_missing_folder_are_clips(tmp_path):
    (tmp_path / "total").mkdir()
    clips = read(tmp_path, "path,text\ntotal,total\ngone,2\nSum,2\n")
    assert [clip.path.name for clip in clips] == ["total", "gone"]
    assert len(read(tmp_path, "path,text\na.mp4,yes\nb.mp4,no\nmistyped,yes\n")) == 3


def test_absolute_path_and_empty_text_are_kept(tmp_path):
    elsewhere = tmp_path.parent / "b.mp4"
    assert read(tmp_path, f"path,text\n{elsewhere},\n") == [Clip(elsewhere, "")]


def test_file_is_found_whichever_way_its_accents_are_composed(tmp_path):
    (tmp_path / "si\u0300.mp4").touch()
    assert read(tmp_path, "path,text\nsì.mp4,sì\n")[0].path.exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "needs a header"),
        ("file,label\na.mp4,hi\n", "`path` and `text`"),
        ("path,text\n", "lists no clips"),
        ("path,text,text\na,b,c\n", "more than one column named 'text'"),
        ("path,text\na.mp4,yes, please\n", "line 2: more cells"),
        ('path,text\na.mp4,"yes\nb.mp4,no\n', "line 2: a quote is not closed"),
        ("path,text\n\n,hi\n", "line 3: the path is empty"),
        ("path,text\na.mp4\n", "line 2: 'a.mp4' has no text cell"),
        ("path,text,start\na.mp4,hi,soon\n", "line 2: the start 'soon' is not a number"),
        ("path;text;end\na.mp4;hi;1,234\n", "two readings"),
        ("path,text\na.mp4,\x1b[32mhi\n", "line 2: it holds a control character"),
        ("path,text,start,end\na.mp4,hi,2,1\n", "not after the start"),
        ("path,text\na.mp4,perché\n".encode("cp1252"), "line 2: not UTF-8"),
    ],
)
def test_bad_table_names_the_cause(tmp_path, content, message):
    with pytest.raises(DatasetError, match=message):
        read(tmp_path, content)


def test_labels_that_were_saved_as_numbers_are_whole_again(tmp_path):
    (clip,) = read(tmp_path, "path,text,speaker,take\na.mp4,2.0,7.0,1.0\n")
    assert (clip.text, clip.speaker, clip.take) == ("2.0", "7", "1")


def test_bad_rows_can_be_reported_while_the_others_are_read(tmp_path):
    (tmp_path / "clips.csv").write_text("path,text\na,yes, please\nb,no\n,hi\n")
    errors = []
    assert [clip.text for clip in read_clips(tmp_path / "clips.csv", errors.append)] == ["no"]
    assert [str(error).split(", line ")[1][:8] for error in errors] == ["2: more ", "4: the p"]


def test_table_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "clips.csv").open("wb") as table:
        table.truncate(60_000_000)
    with pytest.raises(DatasetError, match="past the limit of 50 MB"):
        read_clips(tmp_path / "clips.csv")


def test_unknown_split_lists_the_known_ones(tmp_path):
    clips = read(tmp_path, "path,text,split\na,x,train\nb,y,test\n")
    assert [clip.text for clip in in_split(clips, "TEST")] == ["y"]
    with pytest.raises(DatasetError, match="test, train"):
        in_split(clips, "val")
