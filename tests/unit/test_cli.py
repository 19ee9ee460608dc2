from skewguard import cli
from skewguard.lockstep import skew


def test_a_bug_shows_all_its_frames_and_not_its_text(repo, monkeypatch, capsys):
    scenario = "Delete the scratch folder."

    def broken(*_):
        raise KeyError(scenario)

    monkeypatch.setattr(skew, "check", broken)
    assert cli.main(["check", "-C", str(repo.path)]) == 2
    printed = capsys.readouterr()
    for frame in ("in execute", "in judge", "in skew_findings", "in broken"):
        assert frame in printed.err
    assert "a bug in skewguard: KeyError at test_cli.py" in printed.err
    assert scenario not in printed.err + printed.out
