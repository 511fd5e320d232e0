import asyncio
import base64
import time
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
import trustme
from confluent_kafka import admin

from harness.processes import ROOT, Broker, Deployment, free_port, wait_for
from harness.token_server import TokenServer
from harness.traffic import Publisher, Reader, by_conversation, calls, offline
from stream_tagger.connection import Connection
from tests.conftest import run

PASSWORD = "correct-horse"
CALL = ROOT / "examples" / "call.jsonl"


@pytest.fixture(scope="module")
def provider():
    with TokenServer("tagger", PASSWORD) as server:
        yield server


@pytest.fixture(scope="module")
def secure(kafka_jars, tmp_path_factory, provider):
    folder, authority = tmp_path_factory.mktemp("secure"), trustme.CA(key_type=trustme.KeyType.RSA)
    ca, server, client = (folder / f"{name}.pem" for name in ("ca", "server", "client"))
    authority.cert_pem.write_to_path(ca)
    for path in (server, client):
        issued = authority.issue_cert("127.0.0.1")
        path.write_bytes(_pkcs8(issued.private_key_pem.bytes()) + issued.cert_chain_pems[0].bytes())
    ports = {name: free_port() for name in ("PLAINTEXT", "TLS", "MTLS", "SASL")}
    listeners = ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items())
    modules = "org.apache.kafka.common.security"
    properties = f"""
listeners={listeners},CONTROLLER://127.0.0.1:@CONTROLLER@
advertised.listeners={listeners}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MTLS:SSL,SASL:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location={server}
ssl.truststore.type=PEM
ssl.truststore.location={ca}
listener.name.mtls.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
listener.name.sasl.oauthbearer.sasl.jaas.config={modules}.oauthbearer.OAuthBearerLoginModule \
required unsecuredLoginStringClaim_sub="unused";
listener.name.sasl.oauthbearer.sasl.server.callback.handler.class=\
{modules}.oauthbearer.OAuthBearerValidatorCallbackHandler
sasl.oauthbearer.jwks.endpoint.url={provider.url}/keys
sasl.oauthbearer.jwt.validator.class={modules}.oauthbearer.BrokerJwtValidator
sasl.oauthbearer.expected.audience=kafka
listener.name.sasl.oauthbearer.connections.max.reauth.ms=60000
listener.name.sasl.plain.sasl.jaas.config={modules}.plain.PlainLoginModule required \
user_tagger="{PASSWORD}" user_guest="{PASSWORD}";
listener.name.sasl.scram-sha-256.sasl.jaas.config={modules}.scram.ScramLoginModule required;
listener.name.sasl.scram-sha-512.sasl.jaas.config={modules}.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
super.users=User:ANONYMOUS;User:tagger
"""
    allowed = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={provider.url}/keys"
    with Broker(folder, properties, ports["PLAINTEXT"], {"JAVA_TOOL_OPTIONS": allowed}) as broker:
        for mechanism in (admin.ScramMechanism.SCRAM_SHA_256, admin.ScramMechanism.SCRAM_SHA_512):
            user = admin.UserScramCredentialUpsertion(
                "tagger", admin.ScramCredentialInfo(mechanism, 4096), PASSWORD.encode()
            )
            broker.admin.alter_user_scram_credentials([user])["tagger"].result()

        def environment(listener, **settings):
            given = {"BROKER": f"127.0.0.1:{ports[listener]}", "SSL_CA_FILE": ca, **settings}
            return {f"STREAM_TAGGER_{name}": str(value) for name, value in given.items()}

        (folder / "password").write_text(PASSWORD + "\n")
        yield SimpleNamespace(
            broker=broker, env=environment, client=client, password=folder / "password"
        )


def _pkcs8(key):
    """The only form of PEM key that Kafka reads."""
    from cryptography.hazmat.primitives import serialization as pem

    loaded = pem.load_pem_private_key(key, None)
    return loaded.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())


@pytest.mark.parametrize("way", ["TLS", "MTLS", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_serve_publish_and_watch(secure, way):
    if way.endswith("TLS"):
        env = secure.env(way, **({"SSL_CERT_FILE": secure.client} if way == "MTLS" else {}))
    else:
        secret = (
            {"SASL_PASSWORD": PASSWORD}
            if way == "PLAIN"
            else {"SASL_PASSWORD_FILE": secure.password}
        )
        env = secure.env("SASL", SASL_MECHANISM=way, SASL_USERNAME="tagger", **secret)
    with Deployment(secure.broker) as deployment:
        worker = deployment.worker("--partitions", 1, env=env)
        run("publish", CALL, env=deployment.env | env)
        [label] = run("watch", "--from-start", "--count", 1, env=deployment.env | env).lines
        assert label["conversation_id"] == "call-7"
        assert PASSWORD not in worker.log


@pytest.mark.parametrize(
    ("listener", "settings", "cause"),
    [
        ("SASL", {"SASL_USERNAME": "tagger", "SASL_PASSWORD": "wrong-horse"}, "authentication"),
        ("TLS", {"SSL_CA_FILE": "", "SECURITY_PROTOCOL": "SSL"}, "certificate"),
        ("MTLS", {}, "cannot connect"),
    ],
)
def test_a_refused_connection_is_one_clear_line(secure, listener, settings, cause):
    result = run("publish", CALL, env=secure.env(listener, **settings), check=False)
    assert result.returncode == 1
    assert (
        len(result.err.splitlines()) == 1
        and cause in result.err.lower()
        and "horse" not in result.err
    )


def test_a_cluster_that_forbids_new_topics_gets_a_list(secure):
    with Deployment(secure.broker) as deployment:
        kinds = admin.ResourcePatternType
        rules = [
            admin.AclBinding(
                resource,
                name,
                pattern,
                "User:guest",
                "*",
                admin.AclOperation.CREATE,
                admin.AclPermissionType.DENY,
            )
            for resource, name, pattern in (
                (admin.ResourceType.BROKER, "kafka-cluster", kinds.LITERAL),
                (admin.ResourceType.TOPIC, deployment.name, kinds.PREFIXED),
            )
        ]
        for future in secure.broker.admin.create_acls(rules).values():
            future.result()
        env = secure.env("SASL", SASL_USERNAME="guest", SASL_PASSWORD=PASSWORD)
        result = run("serve", "--log-level", "warning", env=deployment.env | env, check=False)
        assert result.returncode == 1 and len(result.err.splitlines()) == 1
        assert f"{deployment.changelog} partitions=8 cleanup.policy=compact" in result.err
        assert f"{deployment.dead} partitions=8" in result.err
        assert "Authorization failed" in result.err, "the broker's own reason"


def _oauth(secure, provider, **changes):
    settings = {
        "SASL_MECHANISM": "OAUTHBEARER",
        "SASL_USERNAME": "tagger",
        "SASL_PASSWORD": PASSWORD,
        "OAUTH_TOKEN_URL": f"{provider.url}/token",
        "OAUTH_SCOPE": "kafka",
        "OAUTH_EXTENSIONS": "logicalCluster=one",
    }
    return secure.env("SASL", **settings | changes)


def test_oauth_goes_on_after_its_first_token_has_expired(secure, provider):
    with Deployment(secure.broker) as deployment:
        env, events = _oauth(secure, provider), calls(40)
        worker = deployment.worker("--partitions", 1, env=env)
        publisher, issued = Publisher(secure.broker.config, deployment.input), provider.issued
        publisher.events(events[:20])
        time.sleep(provider.LIFE_SECONDS + 1)
        publisher.events(events[20:])
        labels = Reader(secure.broker, deployment.labels).distinct(40)
        assert by_conversation(labels) == offline(events)
        wait_for(lambda: provider.issued > issued, "another token")
        assert run("watch", "--from-start", "--count", 1, env=deployment.env | env).lines
        assert PASSWORD not in worker.log and "eyJ" not in worker.log


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"SASL_PASSWORD": "wrong-horse"}, "invalid_client"),
        ({"OAUTH_SCOPE": "another-service"}, "token"),
        ({"OAUTH_TOKEN_URL": "ftp://127.0.0.1/token"}, "https://"),
    ],
)
def test_a_refused_token_is_one_clear_line(secure, provider, changes, cause):
    result = run("publish", CALL, env=_oauth(secure, provider, **changes), check=False)
    assert result.returncode == 1 and len(result.err.splitlines()) == 1
    assert cause in result.err and "horse" not in result.err


def test_msk_tokens_are_signed_by_awss_signer(monkeypatch):
    """Only MSK can check one, so this reads it. Nothing is sent anywhere."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy-id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    options = Connection(sasl_mechanism="AWS_MSK_IAM", aws_region="eu-west-2").client_options()
    assert (options["security_protocol"], options["sasl_mechanism"]) == ("SASL_SSL", "OAUTHBEARER")
    token = asyncio.run(options["sasl_oauth_token_provider"].token())
    query = parse_qs(urlsplit(base64.urlsafe_b64decode(token + "===").decode()).query)
    assert query["Action"] == ["kafka-cluster:Connect"] and query["X-Amz-Signature"]
    assert query["X-Amz-Credential"][0].split("/")[::2] == ["dummy-id", "eu-west-2", "aws4_request"]
