from jaxvos.recipes.base import Subject
from tools.scores import table


def test_each_name_is_counted_once_by_its_score_and_verdict():
    named = [("fox", 0.8), ("fox", 0.95), ("dog", 0.9), ("fox", 0.79), ("animal", 0.3)]
    rows = table((Subject(name, score, 1, name), ["fox"]) for name, score in named).splitlines()
    assert rows[2:] == ["| 0.8 | 2 | 0 | 1 |", "| 0.6 | 1 | 0 | 0 |", "| 0.0 | 0 | 1 | 0 |"]
