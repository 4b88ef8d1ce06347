"""The fuzzer's checks as quick property tests, on samples that are cut up and put together."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz.samples import SAMPLES
from tests.fuzz.targets import TARGETS

SYNTAX = st.text("\"'`\\{}[]()<>|&;:,.*$#~/-+ \t\r\n\0\ufeffé01", max_size=4)


@st.composite
def spliced(draw, samples):
    text, other = draw(st.sampled_from(samples)), draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(0, 3))):
        at, start = draw(st.integers(0, len(text))), draw(st.integers(0, len(other)))
        piece = draw(SYNTAX | st.just(other[start : start + 20]))
        text = text[:at] + piece + text[at + draw(st.integers(0, 8)) :]
    return text.encode()


@pytest.mark.parametrize("parser", TARGETS)
@given(st.data())
def test_a_parser_keeps_its_promises_on_damaged_input(parser, data):
    TARGETS[parser](data.draw(spliced(SAMPLES[parser])))
