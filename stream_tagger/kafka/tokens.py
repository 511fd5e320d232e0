"""Bearer tokens for SASL OAUTHBEARER: from an OIDC provider, or signed for AWS MSK."""

import asyncio
import time
from collections.abc import Mapping
from urllib.parse import quote_plus, urlsplit

import aiohttp
import msgspec
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import AuthenticationFailedError

from stream_tagger.errors import StreamTaggerError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_REQUEST_SECONDS = 10
_SHARE_OF_LIFE_USED = 0.8


class _Answer(msgspec.Struct):
    access_token: str = ""
    expires_in: float = 0
    error: str = ""


class OidcTokens(AbstractTokenProvider):  # type: ignore[misc]
    """The client-credentials grant. A token is reused for most of its life.

    Raises `StreamTaggerError` if the secret would travel to `url` unencrypted.
    """

    def __init__(
        self,
        url: str,
        client_id: str,
        secret: str,
        *,
        scope: str | None,
        extensions: Mapping[str, str],
    ) -> None:
        parts = urlsplit(url)
        if parts.scheme != "https" and not (parts.scheme == "http" and parts.hostname in _LOOPBACK):
            raise StreamTaggerError("--oauth-token-url must start with https://")
        self._url, self._host, self._extensions = url, parts.hostname, extensions
        self._login = aiohttp.BasicAuth(quote_plus(client_id), quote_plus(secret)).encode()
        self._form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
        self._token, self._stale_at = "", 0.0

    def extensions(self) -> Mapping[str, str]:
        return self._extensions

    async def token(self) -> str:
        if time.monotonic() >= self._stale_at:
            answer = await self._request()
            self._token = answer.access_token
            self._stale_at = time.monotonic() + answer.expires_in * _SHARE_OF_LIFE_USED
        return self._token

    async def _request(self) -> _Answer:
        timeout, headers = aiohttp.ClientTimeout(_REQUEST_SECONDS), {"Authorization": self._login}
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout, headers=headers) as session,
                session.post(self._url, data=self._form, allow_redirects=False) as response,
            ):
                body = await response.read()
            answer = msgspec.json.decode(body, type=_Answer, strict=False)
            if answer.access_token:
                return answer
            cause = f"HTTP {response.status} {answer.error[:100]!r}"
        except msgspec.DecodeError:
            cause = f"HTTP {response.status}, and no token in JSON"
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = str(error) or "no answer"
        raise AuthenticationFailedError(f"got no token from {self._host}: {cause}")


class MskTokens(AbstractTokenProvider):  # type: ignore[misc]
    """AWS's signer, with its usual search for credentials.

    Raises `StreamTaggerError` if the `msk` extra is not installed.
    """

    def __init__(self, region: str) -> None:
        try:
            from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
        except ModuleNotFoundError:
            raise StreamTaggerError(
                'AWS_MSK_IAM needs the `msk` extra: run pip install ".[msk]" in the clone'
            ) from None
        self._sign, self._region = generate_auth_token, region

    async def token(self) -> str:
        try:
            token, _ = await asyncio.to_thread(self._sign, self._region)
        except Exception as error:  # with no credentials at all, it is an AttributeError
            raise AuthenticationFailedError(
                f"found no usable AWS credentials ({type(error).__name__})"
            ) from None
        return str(token)
