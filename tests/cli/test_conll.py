"""Files from annotation tools are read, and what `predict` writes can be read back."""

import gzip

import pytest

PEOPLE = ["Ana", "Bo", "Cy"]
PLACES = ["Alps", "Rhine", "New York"]
SENTENCES = [
    [(person, "PROPN"), ("saw", "VERB"), ("#", "SYM"), (place, "NOUN")]
    for person in PEOPLE * 2
    for place in PLACES
]
TOKENS = 4 * len(SENTENCES)
CHUNKS = {"PROPN": "B-PER", "VERB": "O", "SYM": "O", "NOUN": "B-LOC"}


def conllu(comment="# sent_id = {}", misc="_", blank=False):
    text = ""
    for number, tokens in enumerate(SENTENCES):
        text += comment.format(number) + "\n1-2\tboth" + "\t_" * 8 + "\n"
        for place, (word, tag) in enumerate(tokens, 1):
            text += f"{place}\t{word}\t_\t{'_' if blank else tag}\t_\t_\t0\tdep\t_\t{misc}\n"
        text += "4.1\tgone\t_\tX" + "\t_" * 6 + "\n\n"
    return text


def columns(line, before="", first=""):
    def lines(tokens):
        return "".join(line.format(word.replace(" ", ""), CHUNKS[tag]) for word, tag in tokens)

    return first + "".join(before + lines(tokens) + "\n" for tokens in SENTENCES)


def numbered(line):
    return "".join(
        "".join(line.format(n, word, CHUNKS[tag]) for n, (word, tag) in enumerate(tokens, 1)) + "\n"
        for tokens in SENTENCES
    )


def assert_read_back(schuss, text):
    output = tagged(schuss, text)
    for written in (output, tagged(schuss, text, "--probabilities")):
        figures = schuss.json("eval", "model", "-", input=written)
        assert (figures["tokens"], figures["accuracy"]) == (TOKENS, 1)
        assert tagged(schuss, written) == output


def learn(schuss, text, *options):
    figures = schuss.json("train", "-", *options, "-o", "model", input=text)["train"]
    assert (figures["rows"], figures["tokens"], figures["accuracy"]) == (len(SENTENCES), TOKENS, 1)
    return sorted(tag["name"] for tag in figures["classes"])


def tagged(schuss, text, *options):
    result = schuss("predict", "model", "-", *options, input=text)
    assert result.stderr == ""
    return result.stdout


@pytest.mark.parametrize(
    ("comment", "misc"),
    [
        ("# sent_id = {}", "Gloss=the word"),
        ("#sent_id={}", "_"),
        ("# newpar\n#\n# text =\ta\tb {}", "SpaceAfter=No"),
    ],
)
def test_conllu_comes_back_with_the_tags_in_their_column(schuss, comment, misc):
    text = conllu(comment, misc)
    assert learn(schuss, text) == sorted(CHUNKS)
    assert tagged(schuss, conllu(comment, misc, blank=True)) == text
    output = tagged(schuss, text, "--probabilities")
    cells = next(line for line in output.split("\n") if line.startswith("2\t")).split("\t")
    attributes = dict(pair.split("=") for pair in cells[9].split("|"))
    assert (len(cells), cells[3], len(attributes)) == (10, "VERB", 4 + (misc != "_"))
    assert float(attributes["P(VERB)"]) > 0.8
    assert learn(schuss, output) == sorted(CHUNKS)


def test_conllu_plus_names_its_columns(schuss):
    def plus(*names):
        text = f"# global.columns = {' '.join(names)}\n"
        for tokens in SENTENCES:
            for place, (word, tag) in enumerate(tokens, 1):
                cells = {"ID": str(place), "FORM": word, "UPOS": tag, "MY:NE": CHUNKS[tag]}
                text += "\t".join(cells[name] for name in names) + "\n"
            text += "\n"
        return text

    text = plus("ID", "FORM", "UPOS", "MY:NE")
    assert learn(schuss, text) == sorted(CHUNKS)
    assert "the column 'UPOS'; --label" in schuss("train", "-", input=text).stderr
    assert tagged(schuss, conllu(blank=True)) == conllu()
    assert learn(schuss, text, "--label", "MY:NE") == ["B-LOC", "B-PER", "O"]
    assert tagged(schuss, plus("ID", "UPOS", "FORM")) == plus("ID", "UPOS", "FORM", "MY:NE")


@pytest.mark.parametrize(
    "text",
    [
        columns("{} -X- _ {}\n", first="-DOCSTART- -X- O\n"),
        columns("{} _ _ {}\n", before="-DOCSTART- -X- -X- O\n\n"),
        columns("{} _ _ {}\n", before="# id 12ab domain\n"),
        columns("{} {}\n", before="#begin document (a); part 0\n"),
        columns("{}\t{}\n").replace("\n\n", "\n\t\n").replace("NewYork", "New York"),
    ],
    ids=["Label Studio", "CoNLL-2003 and doccano", "MultiCoNER", "OntoNotes", "WNUT"],
)
def test_column_files_are_read_and_read_back(schuss, text):
    assert learn(schuss, text) == ["B-LOC", "B-PER", "O"]
    output = tagged(schuss, text)
    for before, after in zip(text.split("\n"), output.split("\n"), strict=True):
        assert after.split() in (before.split(), before.split() + before.split()[-1:])
    assert schuss.json("eval", "model", "-", input=output)["f1"] == 1
    assert_read_back(schuss, text)
    assert "mostly repeats the tags" in schuss("train", "-", input=output).stderr


def test_label_studio_has_spaces_in_tags(schuss):
    text = columns("{} -X- _ {}\n", first="-DOCSTART- -X- O\n").replace("B-LOC", "B-Fine view")
    assert learn(schuss, text) == ["B-Fine view", "B-PER", "O"]
    assert_read_back(schuss, text)
    learn(schuss, text, "--ignore", "2,3")
    for words in ("saw\n", columns("{}\n")):
        written = tagged(schuss, words, "--probabilities")
        assert schuss.json("eval", "model", "-", input=written)["accuracy"] == 1
    assert "B-blood type O" in learn(schuss, text.replace("Fine view", "blood type O"))


def test_probabilities_after_the_last_column_of_conllu_are_read_back(schuss):
    text = conllu().replace("VERB\t_\t_\t0\tdep\t_\t_", "VERB\t_\t_\t0\tdep\t_\tAct=Yes")
    assert learn(schuss, text, "--label", "MISC") == ["Act=Yes", "_"]
    assert_read_back(schuss, text)


def test_token_numbers_are_left_out(schuss):
    plain, text = numbered("{1}\t{2}\n"), numbered("{}\t{}\t{}\n")
    learn(schuss, plain)
    loss = schuss.json("eval", "model", "-", input=plain)["loss"]
    learn(schuss, text)
    for later in (text, plain):
        assert schuss.json("eval", "model", "-", input=later)["loss"] == loss
        assert_read_back(schuss, later)
    assert tagged(schuss, numbered("{}\t{}\n")) == text
    assert "column 1 numbers the tokens" in schuss("train", "-", input=text).stderr


@pytest.mark.parametrize(
    ("text", "column"),
    [
        (numbered("{}\t{}\t{}\t-\tkim\n").replace("O\t-\tkim", "O\t-\t-"), 3),
        (numbered("{2}\t{1}\n"), 1),
    ],
    ids=["Universal NER", "MIT Movie"],
)
def test_the_column_of_the_tags_is_found(schuss, text, column):
    plain = numbered("{1}\t{2}\n")
    learn(schuss, plain)
    loss = schuss.json("eval", "model", "-", input=plain)["loss"]
    assert learn(schuss, text) == ["B-LOC", "B-PER", "O"]
    assert schuss.json("eval", "model", "-", input=text)["loss"] == loss
    assert_read_back(schuss, text)
    notices = schuss("train", "-", input=text).stderr
    assert f"the tags are in column {column}" in notices
    assert "--label" in notices


def test_of_two_columns_of_tags_the_last_counts_unless_it_is_nested(schuss):
    assert learn(schuss, columns("{} B-NP {}\n")) == ["B-LOC", "B-PER", "O"]
    assert learn(schuss, columns("{} B-NP {}\n").replace("B-LOC", "O").replace("B-", "I-")) == [
        "I-PER",
        "O",
    ]
    nested = columns("{} {} O\n").replace("B-PER", "O").replace("York B-LOC O", "York B-LOC B-IN")
    assert learn(schuss, nested) == ["B-LOC", "O"]
    assert learn(schuss, nested, "--ignore", 2) == ["B-IN", "O"]


def test_a_file_without_tags_gets_them_where_training_had_them(schuss):
    text = columns("{1} {0}\n")
    learn(schuss, text, "--model", "crf", "--label", 1)
    assert tagged(schuss, columns("{}\n")) == text
    learn(schuss, conllu())
    output = tagged(schuss, "Ana\nsaw\n")
    assert output == "Ana PROPN\nsaw VERB\n\n"
    assert schuss.json("eval", "model", "-", input=output)["accuracy"] == 1


def test_the_penalty_stays_under_a_given_rate(schuss):
    options = ("--optimizer", "sgd", "--lr", 0.1, "--epochs", 1)
    settings = schuss.json("train", "-", *options, input=conllu())["settings"]
    assert float(settings["l2"]) == pytest.approx(1 / len(SENTENCES), rel=0.02)


def test_a_treebank_comes_back_changed_only_in_its_tags(schuss, shared):
    dev, test = (shared / "tagging" / f"partut-{part}.conllu.gz" for part in ("dev", "test"))
    accuracy = schuss.json("train", dev, "--test", test, "--epochs", 5, "-o", "model")["test"][
        "accuracy"
    ]
    given = gzip.decompress(test.read_bytes()).decode().split("\n")
    written = schuss("predict", "model", test).stdout.split("\n")
    right = []
    for before, after in zip(given, written, strict=True):
        old, new = before.split("\t"), after.split("\t")
        assert old[:3] + old[4:] == new[:3] + new[4:]
        right += [old[3] == new[3]] if old[0].isdigit() else []
    assert sum(right) / len(right) == pytest.approx(accuracy)
    assert accuracy > 0.7


@pytest.mark.parametrize("options", [(), ("--text", 1)])
def test_a_run_goes_on_with_the_columns_that_it_had(schuss, options):
    text = numbered("{}\t{}\t{}\t-\tkim\n")
    learn(schuss, text, *options, "--checkpoint", "state")
    loss = schuss.json("eval", "model", "-", input=text)["loss"]
    learn(schuss, text, "--resume", "state")
    assert schuss.json("eval", "model", "-", input=text)["loss"] == loss
    assert learn(schuss, text, "--init", "model") == ["B-LOC", "B-PER", "O"]
    assert ("numbers the tokens" in schuss("train", "-", *options, input=text).stderr) != bool(
        options
    )


@pytest.mark.parametrize("line", ["{1}\t{2}\n", "{1} {2} {2}s\n", "{0}\t{1}\t{2}\n"])
@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_tags_before_the_words_are_found(schuss, line, case):
    # A few words with tags in capitals, or many words with any tags.
    def word(text, sentence):
        return text.replace(" ", "") + ("" if case is str.upper else "x" * sentence)

    text = "".join(
        "".join(line.format(n, case(tag), word(w, i)) for n, (w, tag) in enumerate(tokens, 1))
        + "\n"
        for i, tokens in enumerate(SENTENCES)
    )
    assert learn(schuss, text, "--model", "crf") == [*map(case, ["NOUN", "PROPN", "SYM", "VERB"])]


def test_letters_before_their_many_sounds_are_no_tags(schuss):
    text = "".join(
        f"{a} {a.upper()}{n}\n{b} {b.upper()}{n}\n\n" for a, b in ("ab", "cd") for n in range(9)
    )
    classes = schuss.json("train", "-", "--model", "crf", input=text)["train"]["classes"]
    assert len(classes) == 36


def test_doubled_carriage_returns_do_not_end_sentences_unnoticed(schuss):
    (schuss.folder / "a.conll").write_bytes(b"the B-NP\r\r\ncat I-NP\r\r\n\r\r\n" * 20)
    assert "line 1: it ends in two carriage returns" in schuss.error(
        "train", "a.conll", "--model", "crf"
    )
    (schuss.folder / "a.conll").write_bytes(b"the B-NP\rcat I-NP\r\r" * 20)
    assert schuss.json("train", "a.conll", "--model", "crf")["train"]["rows"] == 20


def test_a_file_that_lost_its_blank_lines_gives_the_same_model(schuss):
    def lines(tokens):
        words = (f"{word.replace(' ', '')} {CHUNKS[tag]}\n" for word, tag in tokens * 4)
        return "".join(words) + ". O\n"

    schuss("train", "-", "-o", "whole", input="\n".join(map(lines, SENTENCES)))
    joined = "".join(map(lines, SENTENCES))
    assert "no blank lines" in schuss("train", "-", "-o", "model", input=joined).stderr
    assert (schuss.folder / "model").read_bytes() == (schuss.folder / "whole").read_bytes()
    tagging = schuss("predict", "model", "-", input=joined)
    assert "one sentence" in tagging.stderr and "\n\n" not in tagging.stdout.rstrip()


@pytest.mark.parametrize("comment", ["# sent_id = {}", ""])
def test_conllu_needs_no_blank_lines(schuss, comment):
    text = conllu(comment).replace("\n\n\n", "\n\n").lstrip()
    joined = text.replace("\n\n", "\n")
    learn(schuss, joined)
    assert tagged(schuss, joined).rstrip() == tagged(schuss, text).rstrip()


def test_one_long_sequence_without_stops_stays_whole(schuss):
    text = "a B-X\nc I-X\ng O\n" * 100
    assert schuss.json("train", "-", input=text)["train"]["rows"] == 1
