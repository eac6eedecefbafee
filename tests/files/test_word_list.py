from pathlib import Path

import pytest

from lipedge.files.word_list import WordListError, read_word_list


def read(tmp_path, text):
    (tmp_path / "words.txt").write_bytes(text.encode())
    return read_word_list(tmp_path / "words.txt")


@pytest.mark.parametrize(
    "text",
    [
        "verità\nsì, grazie\n",
        "\ufeffverita\u0300\r\n\r\n  sì,  grazie  # polite\r\nVerità",
        'Words;;\nverità;;\n;;\n"sì, grazie";;\n',
        'id,Word,notes\n1,verità,x\n2,"sì, grazie"\n',
        "# My list\n\nWORD\nverità\nsì, grazie",
        'word,notes\nverità,"two\nlines, here"\n"sì,\ngrazie",\n',
        "My list\nid;phrase\n1;verità\n2;sì, grazie",
    ],
)
def test_list_is_read_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == ["verità", "sì, grazie"]


@pytest.mark.parametrize(
    ("text", "entries", "warning"),
    [
        ("word\nworld\n", ["world"], "line 1 is taken as a heading"),
        ("word\nphrase\nworld\n", ["phrase", "world"], "line 1 is taken as a heading"),
        ("yes\nPhrase\nno\n", ["yes", "Phrase", "no"], "line 2 is taken as an entry"),
        ("yes\nword, please\nno, thanks\nok", ["yes", "word, please", "no, thanks", "ok"], ""),
        (
            "Mine\nid,word\n1,yes\n",
            ["yes"],
            "line 2 is taken as a heading, and line 1 as its title",
        ),
    ],
)
def test_no_line_is_left_out_in_silence(tmp_path, caplog, text, entries, warning):
    assert read(tmp_path, text) == entries
    assert warning in caplog.text and bool(warning) == bool(caplog.text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n# nothing\n", "lists no words"),
        ("one, two, three", "line 1: several entries"),
        ("one\ntwo;2", "line 2: several entries"),
        ('id,word\n1,"one\n2,two', "line 3: unexpected end"),
        ("x" * 201, "limit of 200"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    with pytest.raises(WordListError, match=message):
        read(tmp_path, text)


def test_papers_words_are_shipped():
    words = read_word_list(Path("ita-lip"))
    assert len(words) == 100
    assert {"verità", "signore", "signora"} < set(words)
    assert {len(word) for word in words} == {6, 7, 8}


@pytest.mark.parametrize(
    "entry", ["👍", "room #1", "room # 1", "#1 station", "press #", "C# major", "call #home", "€"]
)
def test_signs_are_kept(tmp_path, entry):
    assert read(tmp_path, f"#words\n-----\n─────\nyes # a note\n{entry}\n") == ["yes", entry]
