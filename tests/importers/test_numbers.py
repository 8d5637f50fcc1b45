"""A number reads the same in an option, a table and a tool's output."""

import re
from pathlib import Path

import pytest

import inference_index
import tool_output as out
from importing import rows
from inference_index.errors import RegistryError
from inference_index.importers.text.values import number
from inference_index.quantities import GB_PER_S
from inference_index.units import parse_number, parse_tokens


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *(("1.234,5", 1234.5), ("1,234.5", 1234.5), ("1'234.5", 1234.5), ("1234,5", 1234.5), ("1234.5", 1234.5)),
        *(("0,5", 0.5), ("12,25", 12.25), ("1_234", 1234), ("1.5e3", 1500)),
    ],
)
def test_every_reader_agrees(written, value):
    assert GB_PER_S.read(written) == value
    assert number(f"{written} tokens/s") == value
    assert parse_tokens(f"{written}k") == round(value * 1024)
    assert rows(f"streams\tdecode\n1\t{written}\n")[0]["decode_tok_s"] == value
    assert rows(out.LLAMA_BENCH.replace("140.25 ± 0.50", written))[1]["decode_tok_s"] == value


@pytest.mark.parametrize("written", ["1.2.3", "1,23,4", "1.234.5", "1,234,5"])
def test_every_reader_refuses_digits_that_are_no_number(written):
    assert number(written) is None
    for read in (GB_PER_S.read, parse_tokens, lambda cell: rows(f"streams\tdecode\n1\t{cell}\n")):
        with pytest.raises(RegistryError):
            read(written)


def test_the_decimal_mark_settles_only_digits_that_allow_either():
    assert [parse_number("1,234", mark) for mark in ".,"] == [1234, 1.234]
    assert [parse_number("1,23", mark) for mark in ".,"] == [1.23, 1.23]


@pytest.mark.parametrize("written", ["1.5", "4.000", "-5", "1e999", "1e999k", ""])
def test_a_token_count_is_whole(written):
    with pytest.raises(RegistryError, match="not a token count"):
        parse_tokens(written)


def test_no_pattern_repeats_a_plain_group_possessively():
    """Before Python 3.11.5, such as Debian 12's, a failed turn of one keeps what it took, and tables are misread."""
    source = Path(inference_index.__file__).parent
    lines = [line for file in source.rglob("*.py") for line in file.read_text("utf-8").splitlines()]
    assert [line for line in lines if len(re.findall(r"\)[*+?]\+", line)) > line.count("(?>")] == []
