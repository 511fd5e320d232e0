from types import SimpleNamespace

import pytest
import trustme
from confluent_kafka import admin

from tests.conftest import run
from tests.harness.processes import ROOT, Broker, Deployment, free_port

PASSWORD = "correct-horse"
CALL = ROOT / "examples" / "call.jsonl"


@pytest.fixture(scope="module")
def secure(kafka_jars, tmp_path_factory):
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
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl.plain.sasl.jaas.config={modules}.plain.PlainLoginModule required \
user_tagger="{PASSWORD}" user_guest="{PASSWORD}";
listener.name.sasl.scram-sha-256.sasl.jaas.config={modules}.scram.ScramLoginModule required;
listener.name.sasl.scram-sha-512.sasl.jaas.config={modules}.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
super.users=User:ANONYMOUS;User:tagger
"""
    with Broker(folder, properties, ports["PLAINTEXT"]) as broker:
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
        result = run("serve", env=deployment.env | env, check=False)
        assert result.returncode == 1 and len(result.err.splitlines()) == 1
        assert f"{deployment.changelog} partitions=8 cleanup.policy=compact" in result.err
        assert f"{deployment.dead} partitions=8" in result.err
