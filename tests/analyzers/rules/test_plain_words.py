"""A tired reader must understand each built-in title and explanation at once."""

import re

from analyzers.catalog.ruleset import load_rules

RULES = load_rules().rules.values()
# A command, a placeholder or a quoted message counts as one word.
ONE_WORD = re.compile(r'(?m)^ {4}.*$|`[^`]*`|\{[^{}]*\}|"[^"]*"')


def longest_sentence(text):
    return max(len(sentence.split()) for sentence in re.split(r"[.?]\s|\n", ONE_WORD.sub("X", text)))


def test_titles_are_short():
    assert [rule.id for rule in RULES if longest_sentence(rule.title) > 22] == []


def test_the_sentences_of_explanations_are_short():
    assert [rule.id for rule in RULES if longest_sentence(rule.explanation) > 28] == []


def test_an_explanation_names_its_subject():
    assert [rule.id for rule in RULES if re.match(r"(?:It|Its|They|Their)\b", rule.explanation)] == []
