from tests.delivery.costly import MOST_REQUESTS, MOST_WRITES, deliver_with_20_checks


def test_a_delivery_with_20_checks_takes_little_of_githubs_limits(shop, reviewer):
    counted = deliver_with_20_checks(shop, reviewer)
    assert len(counted) <= MOST_REQUESTS, counted
    assert len(writes := [each for each in counted if each.write]) <= MOST_WRITES, writes
