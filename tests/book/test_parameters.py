import pytest

from pacbook.book import parameters

CELL = """\
games: int = 2 * 50
share = np.pi / 4
rates: list[float] = [rate / 10 for rate in range(3)]
grid: np.ndarray = np.zeros(3, dtype=int)
print(games)
"""


@pytest.mark.parametrize(
    ("name", "word", "value"),
    [
        ("games", "7", 7),
        ("share", "0.5", 0.5),
        ("share", "half", "half"),
        ("rates", "0,0.1", [0, 0.1]),
        ("rates", "[0, 0.1]", [0, 0.1]),
        ("rates", 0.1, [0.1]),
    ],
)
def test_a_parameter_written_as_an_expression_can_still_be_set(name, word, value):
    declared = parameters.parse(CELL)
    assert list(declared) == ["games", "share", "rates", "grid"]
    assert parameters.convert({name: word}, declared, "here") == {name: value}
