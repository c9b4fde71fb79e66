"""TLS and SASL from one properties file, against Apache Kafka with its access control on."""

import json
import os
from contextlib import closing
from types import SimpleNamespace

import pytest
import trustme
from confluent_kafka import admin as kafka
from cryptography.hazmat.primitives import serialization

from byline.errors import BylineError
from byline_agents.kafka.properties import Properties
from tests.support.application import Application, byline, replayed
from tests.support.brokers import free_port, local_node

PASSWORD = "hunter2=#,é x"
LOGIN = {"sasl.username": "ann", "sasl.password": PASSWORD}
_JAAS = "org.apache.kafka.common.security.{} required {};"


def write(path, settings):
    path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    return path


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("keys"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "stranger.pem")
    for name, identity in (("broker", "127.0.0.1"), ("client", "ann.example")):
        issued = authority.issue_cert(identity, common_name="ann")
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
        lock = serialization.BestAvailableEncryption(PASSWORD.encode())
        text = key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            lock if name == "client" else serialization.NoEncryption(),
        )
        (folder / f"{name}.pem").write_bytes(text + issued.cert_chain_pems[0].bytes())
    return folder


@pytest.fixture(scope="module")
def secure(java, keys):
    """The test itself comes in by the plain listener, as a superuser."""
    ports = {name: free_port() for name in ("PLAINTEXT", "SSL", "SASL_SSL", "SASL_PLAINTEXT")}
    listeners = ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items())
    settings = {
        "listeners": f"{listeners},CONTROLLER://@CONTROLLER@",
        "advertised.listeners": listeners,
        "listener.security.protocol.map": "".join(f"{n}:{n}," for n in ports)
        + "CONTROLLER:PLAINTEXT",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keys / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": keys / "ca.pem",
        "listener.name.ssl.ssl.client.auth": "required",
        "ssl.principal.mapping.rules": "RULE:.*CN=([a-z]+).*/$1/",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    user = 'user_ann="{}"'.format(PASSWORD.replace("é", "\\u00e9"))
    for listener in ("listener.name.sasl_ssl", "listener.name.sasl_plaintext"):
        settings[f"{listener}.plain.sasl.jaas.config"] = _JAAS.format(
            "plain.PlainLoginModule", user
        )
        for bits in (256, 512):
            name = f"{listener}.scram-sha-{bits}.sasl.jaas.config"
            settings[name] = _JAAS.format("scram.ScramLoginModule", "")
    with local_node(settings, ports["PLAINTEXT"]) as node:
        admin = kafka.AdminClient({"bootstrap.servers": node.address})
        for mechanism in (kafka.ScramMechanism.SCRAM_SHA_256, kafka.ScramMechanism.SCRAM_SHA_512):
            how = kafka.ScramCredentialInfo(mechanism, 4096)
            user = kafka.UserScramCredentialUpsertion("ann", how, PASSWORD.encode())
            admin.alter_user_scram_credentials([user])["ann"].result()
        yield SimpleNamespace(address=node.address, ports=ports, admin=admin)


@pytest.fixture
def app(secure, tmp_path):
    with closing(Application(secure.address, tmp_path)) as application:
        yield application


@pytest.fixture
def log_in(secure, app, keys):
    def log_in(protocol, more=(), rights=("TOPIC", "GROUP", "TRANSACTIONAL_ID")):
        """From here on the commands know the broker only through the file."""
        allowed = "User:ann", "*", "ALL", "ALLOW"
        rules = [kafka.AclBinding(kind, app.name, "PREFIXED", *allowed) for kind in rights]
        for outcome in secure.admin.create_acls(rules).values():
            outcome.result()
        settings = {"bootstrap.servers": f"127.0.0.1:{secure.ports[protocol]}"}
        settings |= {"security.protocol": protocol}
        settings |= {"ssl.ca.location": keys / "ca.pem"} if "SSL" in protocol else {}
        settings |= {"sasl.mechanism": "SCRAM-SHA-512", **LOGIN} if "SASL" in protocol else {}
        path = write(app.folder / "kafka.properties", settings | dict(more))
        app.options = ["--kafka-config", path, "--app", app.name]

    return log_in


def test_every_command_logs_in(app, log_in, model_path, stream_file, tmp_path):
    log_in("SASL_SSL")
    byline("replay", stream_file, "--model", model_path, "--state-dir", tmp_path / "archive")
    runs = [app.run("seed", tmp_path / "archive"), app.publish(stream_file)]
    app.drain(worker := app.worker(model_path).ready())
    runs += [app.run("watch", "--once"), app.run("lookup", "new-7"), app.run("forget", "new-7")]
    assert json.loads(runs[3].stdout)["author"] == "new-7"
    assert len(app.states()) == 299
    metrics = worker.get("/metrics")[1]
    worker.stop()
    runs.append(app.run("reset", "--yes"))
    assert "hunter2" not in "".join([worker.log, metrics, *(r.stdout + r.stderr for r in runs)])


@pytest.mark.parametrize("way", ["SASL_SSL PLAIN", "SASL_PLAINTEXT SCRAM-SHA-256", "SSL"])
def test_each_way_of_logging_in(app, log_in, keys, model_path, stream_file, way):
    protocol, _, mechanism = way.partition(" ")
    certificate = dict.fromkeys(
        ["ssl.certificate.location", "ssl.key.location"], keys / "client.pem"
    )
    certificate["ssl.key.password"] = PASSWORD
    log_in(protocol, {"sasl.mechanism": mechanism} if mechanism else certificate)
    app.publish(stream_file)
    app.drain(worker := app.worker(model_path).ready())
    assert app.updates() == replayed(model_path, stream_file)
    assert "hunter2" not in worker.log


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sasl.password": "hunter2-old"}, "refused the login"),
        ({"sasl.password": "hunter2-old", "sasl.mechanism": "PLAIN"}, "refused the login"),
        ({"ssl.ca.location": "stranger.pem"}, "no TLS connection"),
    ],
)
def test_a_failed_login_gets_one_message(app, log_in, keys, model_path, change, message):
    log_in("SASL_SSL", change)
    for command in (["worker", "--model", model_path], ["watch"]):
        done = app.run(*command, check=False, cwd=keys)
        (line,) = done.stderr.splitlines()
        assert (done.returncode, message in line, "hunter2" in line) == (1, True, False)


@pytest.mark.parametrize("lacking", ["TOPIC", "GROUP", "TRANSACTIONAL_ID"])
def test_a_right_that_is_lacking_is_named(app, log_in, model_path, lacking):
    log_in("SASL_SSL", rights={"TOPIC", "GROUP", "TRANSACTIONAL_ID"} - {lacking})
    cause = app.worker(model_path).failure().lower()
    assert lacking.split("_")[0].lower() in cause
    assert "authorization" in cause


def test_a_file_as_people_save_it(tmp_path):
    text = "\ufeff# ours\r\n\r\n security.protocol = SASL_PLAINTEXT \r\nsasl.mechanisms=plain\r\n"
    (tmp_path / "p").write_text(f"{text}sasl.username=ann\r\nsasl.password={PASSWORD}", newline="")
    properties = Properties.read(tmp_path / "p")
    expected = {"security.protocol": "sasl_plaintext", "sasl.mechanism": "PLAIN", **LOGIN}
    assert properties.values == expected
    assert "hunter2" not in repr(properties)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sasl.password=a\nhunter2", "line 2 is not of the form"),
        ("sasl.password=hunter2", "needs a security.protocol with SASL"),
        ("security.protocol=sasl_ssl\nsasl.password=hunter2", "SASL needs all of"),
        ("security.protocol=hunter2", "must be plaintext or ssl"),
        ("security.protocl=hunter2", "is not supported"),
        ('sasl.jaas.config=x required password="hunter2";', "byline takes .*sasl.password"),
        ("sasl.mechanism=GSSAPI", "must be PLAIN or"),
        ("session.timeout.ms=hunter2", "from 1000 to 89999"),
        ("security.protocol=ssl\nssl.ca.location=/nowhere", "no PEM certificate"),
        (
            "security.protocol=ssl\nssl.certificate.location=KEY\nssl.key.password=hunter2",
            "and key",
        ),
        ("sasl.password=hunter2\udcff", "not UTF-8"),
    ],
)
def test_a_bad_file_is_explained_without_its_secrets(tmp_path, keys, text, message):
    (tmp_path / "p").write_bytes(os.fsencode(text.replace("KEY", str(keys / "client.pem"))))
    with pytest.raises(BylineError, match=message) as caught:
        Properties.read(tmp_path / "p")
    assert "hunter2" not in str(caught.value)


def test_no_setting_can_weaken_the_guarantees(tmp_path, caplog):
    settings = {"isolation.level": "read_uncommitted", "client.id": "me", "acks": 0}
    assert Properties.read(write(tmp_path / "p", settings)).values == {"client.id": "me"}
    assert "line 1, 3" in caplog.text
