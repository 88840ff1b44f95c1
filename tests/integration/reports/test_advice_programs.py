"""Each rule on a HIP program that has the habit, and on the same program with the advice followed."""

import pytest

RULES = (
    "pageable-async-copy",
    "blocking-copy",
    "blocking-memset",
    "tiny-copies",
    "needless-sync",
    "launch-bound",
    "allocation-in-loop",
    "default-stream",
    "pinning",
    "gap-host-late",
    "gap-queued",
    "exposed-collectives",
)


@pytest.fixture
def findings(cli, profile, report_rows):
    """With the minor ones, since shares of the run depend on how busy this machine is."""

    def of(runtime, scenario, variant):
        run = profile(runtime, "--virtual-gpus", 2, runtime.program("advice"), scenario, variant)
        assert cli("check", run.database).status == 0
        return report_rows("analyze", run.database, "--all")

    return of


@pytest.mark.parametrize("rule", RULES)
def test_the_habit_is_found_and_its_cure_is_not(runtime, findings, rule):
    found = [finding for finding in findings(runtime, rule, "faulty") if finding["rule"] == rule]

    assert found and found[0]["time_at_stake_ns"] > 0
    assert all(found[0][part] for part in ("evidence", "advice", "window"))
    assert rule not in [finding["rule"] for finding in findings(runtime, rule, "mended")]
