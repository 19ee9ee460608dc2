import pytest

from skewguard.optouts import unwaived
from skewguard.optouts.steps import Step
from skewguard.optouts.waivers import Waiver


def command(role, job="j", **fields):
    return Step("ci", 1, job, "text", "text", role, None, True, None, (), ())._replace(**fields)


@pytest.mark.parametrize(
    ("commands", "rules"),
    [
        ([command("scorer", masked_by="x"), command("gate")], []),
        ([command("scorer", masked_by="x"), command("check")], ["gate-masked"]),
        ([command("gate"), command("scorer", masked_by="x")], ["gate-masked"]),
        ([command("scorer", masked_by="x"), command("gate", "k")], ["gate-masked"]),
        ([command("other", masked_by="x", opt_out_line=1)], ["unwaived-flag"]),
    ],
)
def test_only_a_later_gate_excuses_a_masked_scorer(commands, rules):
    assert [opt_out.rule for opt_out in unwaived.opt_outs(commands)] == rules


def test_a_waiver_for_one_rule_is_used_before_one_for_any():
    waivers = [Waiver("ci", "j", "text", rule, "why", None) for rule in (None, "unwaived-flag")]
    review = unwaived.review(
        [command("gate", opt_out_line=1, masked_by="x")], waivers, "2027-01-02"
    )
    assert not review.unwaived and not review.unmatched
