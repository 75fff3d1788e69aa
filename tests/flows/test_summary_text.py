from bmaforest_flows.cli.progress import Progress
from bmaforest_flows.pipeline.summary_text import results_table, tell_remarks, tell_results
from evaluated import summary_of as summary_of_run
from made_up import table, trained


def summary_of(frame, **values):
    return summary_of_run(trained(frame, weighting="equal", **values))


def test_results_are_on_the_rows_least_learned_from():
    assert results_table(summary_of(table()))[0][0] == "On 120 test rows"
    header, rows = results_table(summary_of(table("regression"), test_share=0))
    assert header == ["On 120 validation rows", "RMSE", "MAE", "R squared"]
    assert rows[0][0] == "bmaforest equal (saved)"


def test_a_long_list_of_rejected_columns_is_cut_short():
    summary = summary_of(table().assign(**{f"constant {i}": 1 for i in range(30)}))
    lines = [line for line in tell_remarks(summary).splitlines() if line.startswith("Left out")]
    assert len(lines) == 8
    assert "20 more" in lines[-1]


def test_users_text_cannot_steer_the_terminal():
    summary = summary_of(table()) | {"source": "\x1b[2J.csv", "rejected": {"a": "\x1b[31m"}}
    assert "\x1b" not in tell_results(summary)


def test_a_terminal_has_one_line_that_is_cleared(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    progress = Progress()
    with progress.display:
        for box in ("tree", "tree", "[bold]weights"):
            progress.on_task(box, False)
        progress.on_task("tree", True)
    shown, _, after = capsys.readouterr().err.partition("\n")
    assert shown.endswith("Running: tree 1/2, [bold]weights")
    assert after.endswith("\x1b[1A\x1b[2K")


def test_a_pipe_gets_plain_lines(capsys):
    progress = Progress()
    with progress.display:
        for has_finished in (False, False, True, True):
            progress.on_task("tree", has_finished)
    assert capsys.readouterr().err == "Done: tree 2/2\n"
