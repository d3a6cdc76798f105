"""A long report shows its progress, on a terminal only."""

from support import run

from harness.paths import PREFLIGHT
from harness.processes import OPERATOR_KEY, on_terminal, preflight
from harness.wallet import Wallet


def test_a_report_reads_every_page_and_says_how_far_it_is(http, tmp_path):
    with preflight("serve", tmp_path) as server:
        token = Wallet(http, server.url, OPERATOR_KEY).run("create", limit_usd=2, name="team")["token"]
        Wallet(http, server.url, token).crowd(2, 600)
        report = [PREFLIGHT, "budget", "report", "team", "--by", "tool", "--csv", "--url", server.url]
        settings = {"OPERATOR_KEY": OPERATOR_KEY}
        assert "1,000 entries read" in on_terminal(report, settings)
        assert run(*report, env=settings).splitlines()[1:] == ["model,1200,0,1.2,0,0"]
