from support.results import cell, probe

from crosspin.results.display import cell_lines


def test_a_reused_step_names_only_another_cell():
    result = cell({"alpha": "1.0"}, probe("one", reused_from="alpha1.0"), probe("two", reused_from="alpha0.9"))
    assert [line.partition("pass")[2] for line in cell_lines(None, result)][-2:] == [
        "",
        " (conversion measured in alpha0.9)",
    ]
