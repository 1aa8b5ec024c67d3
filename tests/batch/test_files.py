"""Files as people save them."""

import pytest

CLEAN = 'id,question,context.user\n1,"write żółw, 2",ann\n2,write b,bob\n'
ANSWERS = ["żółw, 2 for ann", "b for bob"]


def save(office, content, name="questions.csv"):
    path = office.folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("id,question,context.user", "ID,QUESTION,CONTEXT.USER"),
        CLEAN.replace("id,question,context.user", "Id,Question,Context.User"),
        "sep=;\nTickets of May;;\n\nID; Question ;Context.user\n1;write żółw, 2;ann\n;;\n"
        "ID; Question ;Context.user\n2;write b;bob;;",
        "context.user\tquestion\tid\nann\twrite żółw, 2\t1\nbob\twrite b \t2\n",
        'id,question,context\n1,"write żółw, 2","{""user"": ""ann""}"\n2,write b,{"user": "bob"}',
        '\ufeff{"ID": 1, "Question": "write żółw, 2", "context": {"user": "ann"}}\r\n\r\n'
        '{"id": "2", "question": "write b", "context": {"user": "bob"}, "variables": null}',
    ],
)
def test_a_file_saved_another_way_is_the_same_batch(office, batch, content):
    clean = batch(save(office, CLEAN))
    again = batch(save(office, content))
    assert (again.exit_code, again.outputs) == (0, ANSWERS)
    assert [r["run_id"] for r in again.results] == [r["run_id"] for r in clean.results]
    assert office.writes() == ["b", "żółw, 2"]


def test_one_column_needs_no_quotes(office, batch):
    path = save(office, 'question\nHello, how much; roughly?\n"two\nlines"\nlast\n')
    ended = batch(path)
    assert ended.outputs == ["Hello, how much; roughly?", "two\nlines", "last"]
    assert [result["id"] for result in ended.results] == [2, 3, 5]


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(office, batch, encoding):
    path = save(office, CLEAN.encode(encoding))
    refused = batch(path)
    assert refused.exit_code == 1
    assert f"--encoding {encoding}" in refused.stderr
    assert batch(path, "--encoding", encoding).outputs == ANSWERS
    assert office.writes() == ["b", "żółw, 2"]


def test_bad_json_lines_are_numbered_and_stop_nothing(office, batch):
    bad = {
        '{"question": "cut': "not a JSON object",
        "[1]": "not a JSON object",
        '{"id": 1}': 'no "question"',
        '{"question": " "}': "not empty",
        '{"question": 7}': "must be text",
        '{"question": "a", "Question": "b"}': "more than one question",
        '{"question": "a", "id": [1]}': "id must be",
        '{"question": "a", "context": "ann"}': "context is not a JSON object",
        '{"question": "a", "context": {"user": []}}': "must be a string",
        '{"question": "a", "context": {"n": NaN}}': "no NaN",
        "[" * 100_000: "not a JSON object",
        '{"question": "%s"}' % ("a" * 33_000_000): "over 32,000,000",
    }
    ended = batch(save(office, "\n".join([*bad, '{"question": "fine"}']), "q.jsonl"))
    assert (ended.exit_code, ended.outputs) == (1, ["fine"])
    said = ended.stderr.splitlines()
    for number, (line, problem) in enumerate(zip(said, bad.values(), strict=False), 1):
        assert line.startswith(f"Line {number}: ")
        assert problem in line
    assert "12 bad, 1 done" in ended.stderr


def test_bad_rows_are_numbered_and_none_is_half_run(office, batch):
    rows = ["Title", "id,question", '1,"a\nb"', "2,one, two", "3,", '4,"x" y', "5,e", '6,"f', "7,g"]
    ended = batch(save(office, "\n".join(rows)))
    assert ended.outputs == ["a\nb", "e"]
    assert ended.stderr.splitlines()[:4] == [
        "Line 5: It has more cells than the header. Quote any ','.",
        'Line 6: It has no "question".',
        "Line 7: A quotation mark is misplaced or never closed.",
        "Line 9: A quotation mark is misplaced or never closed, so all up to line 10 is left out.",
    ]


def test_other_fields_are_named_once(office, batch):
    ended = batch(save(office, "question,user\na,ann\nb,bob\n"))
    assert ended.exit_code == 0
    assert ended.stderr.count("Ignoring ['user']") == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,text\n1,hello\n", 'CSV with a column headed "question"'),
        ('[\n  {"question": "a"},\n  {"question": "b"}\n]', "is a JSON array"),
        ('[{"question": "a"}]', "is a JSON array"),
    ],
)
def test_a_file_of_another_shape_is_refused_whole(office, batch, content, cause):
    ended = batch(save(office, content))
    assert (ended.exit_code, ended.results) == (1, [])
    assert cause in ended.stderr


def test_a_missing_file_is_an_error_and_an_empty_one_is_not(office, batch):
    assert "is not a file" in batch("nowhere.csv").stderr
    assert "is not known" in batch(save(office, ""), "--encoding", "klingon").stderr
    empty = batch(save(office, ""))
    assert (empty.exit_code, empty.stderr) == (0, "No records.\n")
