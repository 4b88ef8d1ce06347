import pytest

from bot.features.delivery.closed_issues import named_as_fixed


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("Fixes #1, closed: #2 and RESOLVES GH-3. Fix #1", [1, 2, 3]),
        ("fixes Acme/Shop#4, fixes https://github.com/acme/shop/issues/5", [4, 5]),
        ("Fixes #1, #2", [1]),
        ("See #1. Prefixes #2. Fixes acme/api#3. Fixes https://x.example/acme/shop/issues/4", []),
    ],
)
def test_which_issues_a_text_names_as_fixed(text, numbers):
    assert named_as_fixed(text, "acme/shop", "github.com") == numbers
