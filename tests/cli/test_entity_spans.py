"""Texts with the spans of their entities are read as the CoNLL file of their tokens is."""

import json

import pytest

#: The offsets after the first character need code points, and not bytes or UTF-16.
TEXT = "🙂 {} saw the New\u00a0York-based café, #1 in 東京都."
TOKENS = "🙂 {} saw the New York - based café , # 1 in 東 京 都 ."
TAGS = "O B-PER O O B-big_city I-big_city O O O O O O O B-big_city I-big_city O O"
PEOPLE = ["Ann", "Bob", "Cyd"] * 6
SPANS = [(2, 5, "PER"), (14, 22, "big city"), (41, 43, "big city")]
FORMS = {
    "label": lambda *span: span,
    "labels": lambda *span: span,
    "entities": lambda start, end, kind: {"label": kind, "start_offset": start, "end_offset": end},
    "spans": lambda start, end, kind: {"start": start, "end": end, "label": kind},
}


def lines(key="label", spans=SPANS):
    entities = {key: [FORMS[key](*span) for span in spans]} if key else {}
    return "".join(json.dumps({"id": 1, "text": TEXT.format(x)} | entities) + "\n" for x in PEOPLE)


def conll():
    def sentence(person):
        pairs = zip(TOKENS.format(person).split(), TAGS.split(), strict=True)
        return "".join(f"{word}\t{tag.replace('_', ' ')}\n" for word, tag in pairs)

    return "".join(sentence(person) + "\n" for person in PEOPLE)


def predicted(schuss):
    return schuss("predict", "model", "-", input=lines(None)).stdout.replace("\t", " ")


@pytest.mark.parametrize("key", FORMS)
def test_each_form_gives_the_tags_of_its_tokens(schuss, key):
    schuss("train", "-", "-o", "model", input=lines(key))
    assert predicted(schuss) == conll().replace("\t", " ")
    for text in (conll(), lines(key), schuss("predict", "model", "-", input=lines(key)).stdout):
        figures = schuss.json("eval", "model", "-", input=text)
        assert (figures["tokens"], figures["accuracy"]) == (17 * len(PEOPLE), 1)


def test_offsets_may_count_an_emoji_twice_as_a_browser_does(schuss):
    shifted = [(start + 1, end + 1, kind) for start, end, kind in SPANS]
    schuss("train", "-", "-o", "model", input=lines(spans=shifted))
    assert predicted(schuss) == conll().replace("\t", " ")


def test_of_entities_that_overlap_the_longest_is_kept(schuss):
    done = schuss("train", "-", "-o", "model", input=lines(spans=[(18, 22, "PER"), *SPANS]))
    assert "left out 18 entities that overlap" in done.stderr
    assert predicted(schuss) == conll().replace("\t", " ")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "Ann", "label": [[0, 4, "PER"]]}', "not within its text of 3 characters"),
        ('{"text": "Ann", "label": [[-1, 2, "PER"]]}', "is not a start, an end and a label"),
        ('{"label": []}', 'has no "text"'),
        ('{"text": "An', ""),
    ],
)
def test_a_faulty_line_is_named(schuss, line, message):
    error = schuss.error("train", "-", input=lines() + line + "\n")
    assert "line 19" in error and message in error


def test_labels_of_whole_texts_are_not_taken_for_entities(schuss):
    assert "is JSON" in schuss.error("train", "-", input='{"text": "Good", "label": ["yes"]}\n')
