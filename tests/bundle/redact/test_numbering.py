import subprocess
import sys

from bundle.model import Evidence
from bundle.redact import Numbering, mask, without_placeholders
from bundle.redact.pasted_text import conceal


def test_numbers_follow_first_appearance_whatever_was_masked_before():
    second, first = mask("password=hunter2x"), mask("password=swordfish9")
    assert Numbering()([first, second, first]) == ["password=REDACTED-1", "password=REDACTED-2", "password=REDACTED-1"]


def test_even_an_unnumbered_placeholder_tells_nothing_of_its_value():
    def masked(password):
        code = f"from bundle.redact import mask; print(mask('password={password}'))"
        return subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, text=True).stdout

    assert masked("hunter2x") == masked("swordfish9")


def test_a_value_concealed_in_a_paste_shares_its_number_with_the_same_value_in_a_log():
    [pasted] = conceal(["token: 8fj3kd92mfk3"], {})
    numbered = Numbering()({"a": Evidence("t.txt", 1, pasted), "b": (mask("pwd=8fj3kd92mfk3"), 7)})
    assert numbered == {"a": Evidence("t.txt", 1, "token: REDACTED-1"), "b": ("pwd=REDACTED-1", 7)}


def test_a_bundles_placeholder_stays_and_a_numbered_one_is_not_masked_again():
    text = "password=REDACTED5f0c19a7be42 token=REDACTED-3"
    assert Numbering()(mask(text)) == text
    assert without_placeholders(text) == "password=REDACTED token=REDACTED"
