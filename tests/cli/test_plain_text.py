"""Tagging plain text: its tokens, their offsets, and the columns that a model needs."""

# ruff: noqa: RUF001

import gzip
import json
import random
import select
import subprocess
from pathlib import Path

import pytest

PENN = """`` Mr. Smith does n't know the well-known U.S. firm 's price , '' J. Doe said .
It 's 1,250.5 yen -LRB- a one-off fee -RRB- in the U.K. , and we did n't pay it .
They ran . We hid . Bob left . Ann won . A. Lee paid $ 5 ."""
UNIVERSAL = """An attorney - client e-mail is n't a well - known " as - is " note .
The co - author 's up - to - date self - help e-mail costs 3.5 % , etc. ."""
TWEETS = """@ann_b I can't wait for #Friday !!! :) http://t.co/a1 ...
@bob it's a must-see !! I don't care :) #fun"""
FRENCH = "L' homme qu' il a vu aujourd'hui n' aime pas l' eau .\nL' eau d' ici , l' air d' hier ."
CHINESE = "北京 大学 的 学生 喜欢 北京 。\n我 喜欢 大学 。"
NAMES = "".join(
    f"{person} B-PER\nleft O\nNew B-LOC\nYork I-LOC\n. O\n\n" for person in ["Ann", "Zoë"] * 9
)


def tagged_by_length(corpus):
    sentences = (line.split() for line in corpus.split("\n"))
    return "".join("".join(f"{w}\tT{len(w) % 2}\n" for w in words) + "\n" for words in sentences)


def spans(schuss, text, *options):
    output = schuss("predict", "model", "-", "--spans", *options, input=text).stdout
    return [json.loads(line) for line in output.split("\n")[:-1]]


def tokens(schuss, lines):
    records = spans(schuss, "".join(line + "\n" for line in lines), "--format", "lines")
    for line, record in zip(lines, records, strict=True):
        assert all(line[span["start"] : span["end"]] == span["text"] for span in record["spans"])
    return [[span["text"] for span in record["spans"]] for record in records]


@pytest.mark.parametrize(
    ("corpus", "text"),
    [
        (PENN, "Mr. Jo|’s far-off U.N. aide ca|n’t pay $|2,000.75 (|K. Wu said|)|."),
        (PENN, "See https://a.org/b?c=1|, or mail jo.wu@a-b.co.uk|."),
        (UNIVERSAL, 'A far|-|off e-mail wo|n\'t "|fit|" 12.5|%|, etc. So|.'),
        (
            TWEETS,
            "@cy_d we won't see a far-off #show|!!!! ok|:) 👍🏽|🇳🇴|1\ufe0f\u20e3|👩\u200d🚀|...",
        ),
        (FRENCH, "Qu’|elle voit l’|été aujourd’hui|, می\u200cروم|."),
        (CHINESE, "我|的|学生|喜欢|北京|大学|和|你|。"),
        ("well - known 1 , 000 do n ' t", "far|-|off 2|,|500 don|'|t cafe\u0301|."),
    ],
    ids=["Penn", "addresses", "Universal", "tweets", "French", "Chinese", "pieces"],
)
def test_text_is_cut_as_the_training_data_was(schuss, corpus, text):
    """A bar stands where a token ends without a space."""
    schuss("train", "-", "--model", "crf", "-o", "model", input=tagged_by_length(corpus))
    assert tokens(schuss, [text.replace("|", "")]) == [text.replace("|", " ").split()]


def test_marks_are_tagged_under_the_spelling_that_training_had(schuss):
    marks = ["``", "''", "-LRB-", "-RRB-", "'s", "n't", "word"]
    text = "".join(f"{mark}\tis{mark}\n\n" for mark in marks * 5)
    schuss("train", "-", "--model", "crf", "-o", "model", input=text)
    for line in ('"word" (word’s wordn’t)', "“word” (word's wordn't)"):
        labels = [span["label"][2:] for span in spans(schuss, line)[0]["spans"]]
        assert " ".join(labels) == "`` word '' -LRB- word 's word n't -RRB-"


@pytest.mark.parametrize("corpus", [PENN, TWEETS, FRENCH + "\n" + CHINESE])
def test_tokens_cover_any_text_in_order(schuss, corpus):
    schuss("train", "-", "--model", "crf", "-o", "model", input=tagged_by_length(corpus))
    parts = [*"ab1A.,'’\"-:/@#_)  \t\u00a0\u2028\x85\u0301北京🙂🏽🇳", "n't", "www", "://", "Mr"]
    draw = random.Random(0)
    lines = ["".join(draw.choices(parts, k=draw.randrange(30))) for _ in range(2000)] + ["end"]
    for line, words in zip(lines, tokens(schuss, lines), strict=True):
        assert "".join(words) == "".join(line.split())


def test_entities_have_offsets_and_can_be_read_back(schuss):
    schuss("train", "-", "-o", "model", input=NAMES)
    text = "Zoë  left New\u00a0York.\n\n \nleft\n#Ann left."
    records = spans(schuss, text)
    assert [record["text"] for record in records] == [*text.replace("\n \n", "\n\n").split("\n")]
    assert all(0.5 < span.pop("confidence") < 1 for span in records[0]["spans"])
    assert records[0]["spans"] == [
        {"start": 0, "end": 3, "label": "PER", "text": "Zoë"},
        {"start": 10, "end": 18, "label": "LOC", "text": "New\u00a0York"},
    ]
    written = schuss("predict", "model", "-", "--spans", input=text).stdout
    assert schuss.json("eval", "model", "-", input=written)["f1"] == 1
    assert spans(schuss, written)[0]["spans"][1]["text"] == "New\u00a0York"
    columns = schuss("predict", "model", "-", input="Ann left New York.").stdout
    assert NAMES.startswith(columns) and columns.endswith("\n\n")
    (record,) = spans(schuss, columns)
    assert record["tokens"] == ["Ann", "left", "New", "York", "."]
    assert [(span["start"], span["end"]) for span in record["spans"]] == [(0, 1), (2, 4)]


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Ann left\n", 1),
        ("Ann left\nZoë stayed\nI left\n", 3),
        ("Ann left New York .\nZoë left New York .\nAnn left New York .\n", 3),
        ("Ann left.\n\nZoë left New York.\nSo did I\n", 4),
        ("# Ann left\n# Zoë left New York\n", 2),
        ("安离开了纽约。\n佐伊也离开了。\n", 2),
        ("A1\tAnn left New York\nA2\tZoë left\nA3\tSo did I\n", 3),
        ("1\tAnn left New York\n2\tZoë left\n", 2),
        ("Ann\tleft New York\nZoë\tleft New York\n", 2),
        ("New York\tB-LOC\nSan José\tB-LOC\n", 1),
        ("Ann left plan O\n", 1),
        ("Ann\nleft\nNew\nYork\n", 1),
        ("Ann B-PER\nleft O\n", 1),
        ("Ann _\nleft _\n", 1),
        ("Ann\tx\nleft\tx\n", 1),
        ("Ann NNP\nleft VBD\n. .\n", 1),
        ("Ann n\nleft v\n\nZoë n\n", 2),
    ],
)
def test_plain_text_is_told_from_columns(schuss, text, sentences):
    schuss("train", "-", "-o", "model", input=NAMES)
    assert len(spans(schuss, text)) == sentences


def test_each_line_from_a_pipe_is_answered_as_it_comes(schuss):
    schuss("train", "-", "-o", "model", input=NAMES)
    command = ("predict", "model", "-", "--spans", "--format", "lines")
    with schuss.start(*command, stdin=subprocess.PIPE) as process:
        for line in ("Ann", "Zoë left New York."):
            print(line, file=process.stdin, flush=True)
            assert select.select([process.stdout], [], [], 60)[0]
            assert json.loads(process.stdout.readline())["text"] == line
    assert process.returncode == 0


def test_text_as_people_save_it_gives_the_same_spans(schuss, tmp_path):
    schuss("train", "-", "-o", "model", input=NAMES)
    text = "Zoë left New York.\n\nAnn left.\n" * 20_000  # Several blocks.
    expected = schuss("predict", "model", "-", "--spans", input=text).stdout
    assert expected == "".join(expected.splitlines(keepends=True)[:3]) * 20_000
    forms = [
        (text.replace("\n", "\r\n").encode("utf-8-sig"), ()),
        (text.rstrip().encode("utf-16"), ("--threads", 1)),
        (text.replace("\n", "\r\n").encode("utf-8-sig"), ("--format", "lines")),
        (gzip.compress(text.encode(), 1), ("--memory", "64M")),
    ]
    for contents, options in forms:
        (tmp_path / "text").write_bytes(contents)
        assert schuss("predict", "model", "text", "--spans", *options).stdout == expected
    (tmp_path / "text").write_bytes("Ann left.\nZoë left New York.\n".encode("latin-1"))
    assert "line 2: the text is not UTF-8" in schuss.error("predict", "model", "text")


def test_a_model_needs_only_the_columns_that_its_template_reads(schuss, tmp_path):
    full = NAMES.replace(" ", " NN ")
    (tmp_path / "template").write_text("U0:%x[0,0]\nU1:%x[-1,0]\nB\n")
    schuss("train", "-", "--template", "template", "-o", "model", input=full)
    loss = schuss.json("eval", "model", "-", input=full)["loss"]
    assert schuss.json("eval", "model", "-", input=NAMES)["loss"] == loss
    first = NAMES[: NAMES.index("\n\n") + 2]
    for text in ("Ann\nleft\nNew\nYork\n.\n", "Ann left New York."):
        assert schuss("predict", "model", "-", input=text).stdout == first
    untagged = "Ann NN\nleft NN\nNew NN\nYork NN\n. NN\n"
    assert schuss("predict", "model", "-", input=untagged).stdout == first.replace(" ", " NN ")

    schuss("train", "-", "-o", "model", input=full)
    for text in ("Ann left New York.", "Ann"):
        assert "needs 2 columns" in schuss.error("predict", "model", "-", input=text)
    for text in ("Ann left", "Ann left York", NAMES):
        assert "knows hardly any value" in schuss("predict", "model", "-", input=text).stderr
    assert schuss("predict", "model", "-", input=untagged).stderr == ""


def test_a_file_taken_for_another_kind_gets_advice_for_a_tagger(schuss):
    schuss("train", "-", "-o", "model", input=NAMES)
    for text in ('{"body": "Ann left"}', "1 Ann left New York\n2 Zoë left New York\n"):
        assert "--format lines" in schuss.error("predict", "model", "-", input=text)


def treebank(*sentences):
    """In della=di+la, the first is a multiword token. Each word is its own tag."""
    text = ""
    for sentence in sentences:
        text += f"# text = {sentence}\n"
        number = 1
        for token in sentence.split():
            form, _, parts = token.partition("=")
            words = (parts or form).split("+")
            if parts:
                text += f"{number}-{number + len(words) - 1}\t{form}" + "\t_" * 8 + "\n"
            for word in words:
                text += f"{number}\t{word}\t_\t{word.upper()}" + "\t_" * 6 + "\n"
                number += 1
        text += "\n"
    return text


def test_multiword_tokens_are_cut_into_their_words(schuss):
    first = "Au=À+le x cannot=can+not della=di+la dámelo=da+me+lo à=a+a des"
    corpus = treebank(first, "des=de+les x des") * 5
    schuss("train", "-", "-o", "model", input=corpus)
    text = "Au x cannot della dámelo à des"
    assert " ".join(tokens(schuss, [text])[0]) == "A u x can not del la dá me lo à des"
    rows = schuss("predict", "model", "-", input=text).stdout.split("\n")
    words = "À le x can not di la da me lo"
    assert rows[:10] == [f"{word} {word.upper()}" for word in words.split()]


@pytest.mark.parametrize("conllu", [True, False])
def test_token_numbers_are_not_taken_for_words(schuss, conllu):
    corpus = treebank("del=de+el x y") * 5 if conllu else "de DE\nel EL\nx X\ny Y\n\n" * 5
    schuss("train", "-", "--model", "crf", "-o", "model", input=corpus)
    tagged = schuss("predict", "model", "-", input="1-2\tdel\n1\tde\n2\tel\n3\tx\n4\ty\n").stdout
    assert tagged == "1-2\tdel\n1\tde\tDE\n2\tel\tEL\n3\tx\tX\n4\ty\tY\n\n"
    assert schuss.json("eval", "model", "-", input=tagged)["accuracy"] == 1


def test_any_column_of_conllu_can_be_the_tag(schuss):
    def conllu(*blanks):
        text = ""
        for number, (word, upos, xpos) in enumerate(
            [("Ann", "PROPN", "NNP"), ("ran", "VERB", "V")]
        ):
            cells = [str(number + 1), word, word, upos, xpos, "_", "0", "dep", "_", "_"]
            text += "\t".join("_" if i in blanks else cell for i, cell in enumerate(cells)) + "\n"
        return (text + "\n") * 5

    schuss("train", "-", "--label", "xpos", "-o", "model", input=conllu())
    blanks = (2, 3, 6, 7)
    assert schuss("predict", "model", "-", input=conllu(4, *blanks)).stdout == conllu(*blanks)
    assert schuss("predict", "model", "-", input="Ann ran").stdout == "Ann NNP\nran V\n\n"
    assert "UPOS XPOS" in schuss.error("train", "-", "--label", "POS", input=conllu())
    schuss("train", "-", "--model", "crf", "-o", "model", input="Ann NNP\nran V\n\n" * 5)
    assert schuss.json("eval", "model", "-", input=conllu())["accuracy"] == 1


def test_a_stored_tagger_cuts_and_tags_as_it_did(schuss):
    folder = Path(__file__).parents[1] / "stored" / "tagger"
    (schuss.folder / "model").write_bytes((folder / "model.safetensors").read_bytes())
    for record in map(json.loads, (folder / "spans.jsonl").read_text().splitlines()):
        (found,) = spans(schuss, record["text"])
        assert found["spans"] == [pytest.approx(span, abs=1e-4) for span in record["spans"]]


def test_spans_need_a_tagger_and_no_probabilities(schuss):
    table = "x,y\n" + "1,a\n2,b\n" * 5
    schuss("train", "-", "--model", "logistic", "-o", "model", input=table)
    predict = ("predict", "model", "-", "--spans")
    assert "--spans is for a tagger" in schuss(*predict, input=table, status=2).stderr
    assert "leave out --prob" in schuss(*predict, "--probabilities", status=2).stderr


def test_a_treebank_is_tagged_from_its_words_and_from_its_text(schuss, shared):
    train, dev = (shared / "tagging" / f"partut-{part}.conllu.gz" for part in ("train", "dev"))
    assert schuss.json("train", train, "--test", dev, "-o", "model")["test"]["accuracy"] > 0.937
    blocks = gzip.decompress(dev.read_bytes()).decode().strip().split("\n\n")
    texts = [block.split("# text = ")[1].split("\n")[0] for block in blocks]
    rows = ([line.split("\t") for line in block.split("\n")] for block in blocks)
    words = [[cells[1] for cells in lines if cells[0].isdigit()] for lines in rows]
    assert sum(map(list.__eq__, tokens(schuss, texts), words)) > 0.9 * len(words)
