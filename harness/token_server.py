"""An OIDC provider on loopback: client credentials in, signed tokens and their keys out."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa


def _encoded(value):
    data = value if isinstance(value, bytes) else json.dumps(value).encode()
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class TokenServer(ThreadingHTTPServer):
    """A token's audience is the scope that was asked for."""

    LIFE_SECONDS = 6

    def __init__(self, client_id, secret):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.issued = f"http://127.0.0.1:{self.server_port}", 0
        self.client_id, self.key = client_id, rsa.generate_private_key(65537, 2048)
        self.login = "Basic " + base64.b64encode(f"{client_id}:{secret}".encode()).decode()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        modulus = _encoded(self.server.key.public_key().public_numbers().n.to_bytes(256))
        self._answer(
            200, keys=[{"kty": "RSA", "kid": "1", "use": "sig", "n": modulus, "e": "AQAB"}]
        )

    def do_POST(self):
        server, now = self.server, int(time.time())
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if (self.headers["Authorization"], form["grant_type"]) != (
            server.login,
            ["client_credentials"],
        ):
            return self._answer(401, error="invalid_client")
        claims = {"sub": server.client_id, "aud": form["scope"], "iat": now}
        claims["exp"] = now + 1 + server.LIFE_SECONDS
        body = f"{_encoded({'alg': 'RS256', 'kid': '1'})}.{_encoded(claims)}"
        signature = server.key.sign(body.encode(), padding.PKCS1v15(), hashes.SHA256())
        server.issued += 1
        token = f"{body}.{_encoded(signature)}"
        return self._answer(200, access_token=token, expires_in=server.LIFE_SECONDS)

    def _answer(self, status, **fields):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(fields).encode())

    def log_message(self, *_):
        pass
