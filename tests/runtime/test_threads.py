import pytest

from rarerank.runtime.threads import ahead


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_items_made_ahead_keep_their_order_and_their_error(n_jobs):
    made = []

    def items():
        for item in [None, 0, [], "last"]:
            made.append(item)
            yield item
        raise KeyError

    coming = ahead(items(), n_jobs)
    assert next(coming) is None and made == [None]
    assert [next(coming) for _ in range(3)] == [0, [], "last"]
    with pytest.raises(KeyError):
        next(coming)
