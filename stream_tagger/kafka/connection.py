"""How to reach Kafka, and what its topics are called; shared by the service and the client."""

import ssl
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from stream_tagger.errors import StreamTaggerError


@dataclass(frozen=True)
class Topics:
    utterances: str = "asr.utterances"
    labels: str = "dialogue.acts"
    interims: str = "dialogue.acts.interim"
    dead_letters: str = "dialogue.dead-letters"

    def of_group(self, group: str) -> str:
        return f"{self.labels}.{group}"


@dataclass(frozen=True)
class Connection:
    broker: str = "localhost:9092"
    security_protocol: str | None = None
    """By default SASL_SSL with a user name, SSL with a certificate file, or else PLAINTEXT."""
    ssl_ca_file: Path | None = None
    ssl_cert_file: Path | None = None
    ssl_key_file: Path | None = None
    ssl_key_password: str | None = field(default=None, repr=False)
    sasl_mechanism: str = "PLAIN"
    """PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM."""
    sasl_username: str | None = None
    """With OAUTHBEARER, the client id."""
    sasl_password: str | None = field(default=None, repr=False)
    """With OAUTHBEARER, the client secret."""
    oauth_token_url: str | None = None
    oauth_scope: str | None = None
    oauth_extensions: str = ""
    """SASL extensions as KEY=VALUE, with commas between."""
    aws_region: str | None = None

    @property
    def protocol(self) -> str:
        has_files = self.ssl_ca_file or self.ssl_cert_file
        logs_in = self.sasl_username or self.sasl_mechanism in ("OAUTHBEARER", "AWS_MSK_IAM")
        return self.security_protocol or (
            "SASL_SSL" if logs_in else "SSL" if has_files else "PLAINTEXT"
        )

    def client_options(self) -> dict[str, Any]:
        """Give the arguments that every aiokafka client takes.

        Raises `StreamTaggerError` if a setting is missing or malformed.
        """
        servers = [server.strip() for server in self.broker.split(",")]
        for server in servers:
            host, _, port = server.rpartition(":")
            if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65536:
                raise StreamTaggerError(
                    "the broker must be HOST:PORT, or several with commas between"
                )
        options: dict[str, Any] = {
            "bootstrap_servers": servers,
            "client_id": "stream-tagger",
            "security_protocol": self.protocol,
        }
        if self.protocol.endswith("SSL"):
            options["ssl_context"] = self._ssl_context()
        if self.protocol.startswith("SASL"):
            options |= self._login
        return options

    @cached_property
    def _login(self) -> dict[str, Any]:
        """Cached, so that the clients of one process share a token."""
        if self.sasl_mechanism == "AWS_MSK_IAM":
            from stream_tagger.kafka.tokens import MskTokens

            if not self.aws_region:
                raise StreamTaggerError("AWS_MSK_IAM needs --aws-region")
            signer = MskTokens(self.aws_region)
            return {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": signer}
        if not (self.sasl_username and self.sasl_password):
            raise StreamTaggerError(
                "SASL needs --sasl-username, and a password from --sasl-password-file or "
                "STREAM_TAGGER_SASL_PASSWORD"
            )
        if self.sasl_mechanism != "OAUTHBEARER":
            return {
                "sasl_mechanism": self.sasl_mechanism,
                "sasl_plain_username": self.sasl_username,
                "sasl_plain_password": self.sasl_password,
            }
        from stream_tagger.kafka.tokens import OidcTokens

        if not self.oauth_token_url:
            raise StreamTaggerError("OAUTHBEARER needs --oauth-token-url")
        pairs = [pair.partition("=") for pair in self.oauth_extensions.replace(",", " ").split()]
        if not all(key and value for key, _, value in pairs):
            raise StreamTaggerError("write --oauth-extensions as KEY=VALUE,KEY=VALUE")
        tokens = OidcTokens(
            self.oauth_token_url,
            self.sasl_username,
            self.sasl_password,
            scope=self.oauth_scope,
            extensions={key: value for key, _, value in pairs},
        )
        return {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": tokens}

    def _ssl_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ssl_ca_file)
            if self.ssl_cert_file:
                # An empty password keeps OpenSSL from prompting for one.
                context.load_cert_chain(
                    self.ssl_cert_file, self.ssl_key_file, self.ssl_key_password or ""
                )
        except OSError as error:
            raise StreamTaggerError(
                f"cannot load the TLS files; check them and the key's password: {error}"
            ) from None
        return context
