import pytest

from pipeline.comments.mentions import addresses_app


@pytest.mark.parametrize(
    ("body", "addressed"),
    [
        ("@shop-bot why?", True),
        ("Thanks.\n@Shop-Bot, why?", True),
        ("@shop-bot[bot] why?", True),
        ("Ask @shop-bot why.", False),
        ("@shop-bot-two why?", False),
        ("@shop why?", False),
        ("@shop-bot/maintainers why?", False),
        ("> @shop-bot why?", False),
        ("```\n@shop-bot why?\n```", False),
        ("<!--\n@shop-bot why?\n-->", False),
    ],
)
def test_only_a_line_of_prose_that_starts_with_the_name_addresses_the_app(body, addressed):
    assert addresses_app(body, "shop-bot[bot]") is addressed
