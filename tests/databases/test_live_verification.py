from bmaforest.export.sql import verification
from bmaforest_flows.cli import main


def test_the_code_is_proved_where_it_will_run(database, loans, model_file, capsys, monkeypatch):
    database.put("loans", loans)
    out = model_file.with_name(f"{database.engine}.sql")
    words = ["export", str(model_file), "--to", "sql", "--table", "loans", "--reasons", "2"]
    assert main([*words, "--verify", database.url, "--out", str(out)]) == 0
    assert "Verified on 300 rows in" in capsys.readouterr().out
    assert len(database.run(out.read_text(encoding="utf-8"))) == 300

    export = verification.export

    def with_a_wrong_level(model, request):
        return export(model, request).replace(b"'SALES'", b"'SAILS'")

    monkeypatch.setattr(verification, "export", with_a_wrong_level)
    assert main([*words, "--verify", database.url]) == 1
    wrong = (loans["job"] == "Sales").sum()
    assert f"differs from the model on {wrong} of 300 rows" in capsys.readouterr().err
