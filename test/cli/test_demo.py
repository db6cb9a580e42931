def test_full_feedforward_cuts_the_error_tenfold(cli, tmp_path):
    outcome = cli("demo", "--plot", tmp_path / "demo.png")
    alone, gravity, full = (
        float(outcome.row(name)[0])
        for name in ("PD alone", "gravity compensation", "full feedforward")
    )
    assert 10 * full < alone
    assert full < gravity < alone
    assert "Achieved rate" in outcome.out
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")
