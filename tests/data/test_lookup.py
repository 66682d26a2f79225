import pytest

from tercet import Dataset, UnknownIdError
from tercet.data.lookup import item_numbers

TITLES = {
    "a": "Matrix, The (1999)",
    "b": "Amélie (Fabuleux destin, Le) (2001)",
    "c": "Heat (1995)",
    "d": "Heat (1986)",
    "e": "Star Wars: Episode IV (1977)",
    "f": None,
}
DATA = Dataset({"user_id": ["u"], "item_id": ["a"]}, {"id": [*TITLES], "title": [*TITLES.values()]})


def test_a_title_is_found_as_people_type_it():
    typed = ["The Matrix", "the matrix (1999)", "amelie", "heat 1986", "Star wars episode 4"]
    assert [DATA.items[n] for n in item_numbers(DATA, typed, "items")] == list("aabde")


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("heat", r"c, d \(for 'Heat \(1995\)', 'Heat \(1986\)'\)"),
        ("Star Wars", "Did you mean 'Star Wars: Episode IV"),
        ("The Matrix (2003)", "or label.$"),
        ("(1999)", "or label.$"),
    ],
)
def test_a_title_that_fits_no_one_item_is_refused(typed, message):
    with pytest.raises(UnknownIdError, match=message):
        item_numbers(DATA, typed, "items")
