"""`doclift run` against HTTPS with a private authority: directly, and through tinyproxy's CONNECT."""

import json
from contextlib import ExitStack
from dataclasses import dataclass

import pytest
import trustme
from support.cli import doclift
from support.experiments import make_experiment, outcomes, run
from support.model import KEY
from support.servers import Server, https, tinyproxy
from yarl import URL

from doclift.gateway.standin import Reply, StandIn

AUTHORITY = trustme.CA()
HOST = "provider.test"
PASSWORD = "the-proxys-password"
VARIABLES = ["NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"]
TASKS = {"a": {"checks": [{"name": "feature", "run": "true"}]}}
ARMS = {"without": {}, "with": {"prompt_prefix": "Be brief."}}


@dataclass
class Route:
    model: StandIn
    base_url: str
    env: dict
    proxy: Server | None = None

    def experiment(self, folder, base_url=None):
        agent = {"model": "m1", "base_url": base_url or self.base_url, "api_key_env": "REAL_KEY"}
        agent["price"] = {"input": 1.0, "output": 1.0}
        return make_experiment(folder / "repo", agents={"chat": agent}, tasks=TASKS, arms=ARMS)

    def trusting(self, variable, folder):
        (folder / "certificates").mkdir()
        path = folder / "certificates/authority.pem"
        AUTHORITY.cert_pem.write_to_path(path)
        return self.env | {variable: str(path.parent if variable == "SSL_CERT_DIR" else path)}


@pytest.fixture(params=["direct", "proxied"])
def route(request, tmp_path):
    with ExitStack() as stack:
        model = stack.enter_context(StandIn(lambda _: Reply("Done.")))
        certificate = AUTHORITY.issue_cert("127.0.0.1", HOST)
        server = stack.enter_context(https(tmp_path, certificate, URL(model.url).port))
        if request.param == "direct":
            yield Route(model, f"https://127.0.0.1:{server.port}/v1", {"REAL_KEY": KEY})
        else:
            proxy = stack.enter_context(tinyproxy(tmp_path, HOST, f"BasicAuth me {PASSWORD}"))
            env = {"REAL_KEY": KEY, "HTTPS_PROXY": f"http://me:{PASSWORD}@127.0.0.1:{proxy.port}"}
            yield Route(model, f"https://{HOST}:{server.port}/v1", env, proxy)


def paused(experiment, env):
    """What a run says when it pauses at its first request."""
    done = doclift("run", experiment, "--yes", "--json", "--jobs=1", env=env, status=3)
    reasons = [trial["reason"] for trial in json.loads(done.stdout)["trials"] if trial["reason"]]
    assert reasons == ["tls-failed"]
    assert PASSWORD not in done.stdout + done.stderr
    return " ".join(done.stderr.split())


@pytest.mark.parametrize("variable", VARIABLES)
@pytest.mark.long_for("proxied")
def test_each_variable_makes_a_private_authority_trusted(variable, route, tmp_path):
    report = run(route.experiment(tmp_path), env=route.trusting(variable, tmp_path))
    assert outcomes(report) == ["pass", "pass"]
    assert sum(trial["input_tokens"] for trial in report["trials"]) == route.model.billed.input_tokens > 0
    for request in route.model.requests:
        assert request.headers["Authorization"] == f"Bearer {KEY}"
        assert "Proxy-Authorization" not in request.headers
    if route.proxy:
        assert f"CONNECT {HOST}:" in route.proxy.log


def test_an_unknown_authority_pauses_the_run_and_the_fix_resumes_it(route, tmp_path):
    experiment = route.experiment(tmp_path)
    said = paused(experiment, route.env)
    assert "is not trusted" in said
    assert "set NODE_EXTRA_CA_CERTS" in said
    assert not route.model.requests

    report = run(experiment, env=route.trusting("NODE_EXTRA_CA_CERTS", tmp_path))
    assert outcomes(report) == ["pass", "pass"]
    assert len(list(experiment.parent.glob("runs/*/plan.json"))) == 1


def test_plain_http_at_an_https_address_pauses_the_run(route, tmp_path):
    address = URL(route.base_url).with_port(URL(route.model.url).port)
    assert "does not speak TLS" in paused(route.experiment(tmp_path, str(address)), route.env)


@pytest.mark.parametrize("route", ["direct"], indirect=True)
def test_a_variable_that_names_a_missing_file_stops_the_run_before_it_starts(route, tmp_path):
    env = route.env | {"NODE_EXTRA_CA_CERTS": str(tmp_path / "gone.pem")}
    done = doclift("run", route.experiment(tmp_path), "--yes", env=env, status=2)
    assert "NODE_EXTRA_CA_CERTS" in done.stderr
    assert "gone.pem" in done.stderr
    assert not route.model.requests
