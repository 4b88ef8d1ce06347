import pytest

from bot.reports.visible import standing_for_reader


@pytest.mark.parametrize("more", [{}, {"waiting_revert": {"reverts": ["acme/shop#1"]}}])
def test_a_reader_gets_no_verdict_of_shadow_mode(more):
    standing = {"shadow": True, "steps": [], "outcome": "would hold", **more}

    assert standing_for_reader(standing) == {"read_only": True}
