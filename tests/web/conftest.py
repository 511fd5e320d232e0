import json
import urllib.error
import urllib.request

import pytest

from harness.processes import COMMAND, Process, free_port, wait_for


class Gateway(Process):
    def __init__(self, folder, *flags, env=None, port=None, command=COMMAND):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        log = folder / f"web-{free_port()}.log"
        super().__init__([*command, "web", "--port", self.port, *flags], log, env)
        wait_for(lambda: "listening" in self.log or not self.running, "the gateway")
        assert self.running, self.log

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def request(self, path, body=None, method=None, **headers):
        """Give the status and the body, decoded if it is JSON."""
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        asked = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            reply = urllib.request.urlopen(asked, timeout=60)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            self.headers, content = reply.headers, reply.read()
            is_json = reply.headers.get_content_type() == "application/json"
            return reply.status, json.loads(content) if is_json else content.decode()

    def post(self, body, query=""):
        return self.request(f"/v1/events{query}", body)


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("web")) as gateway:
        yield gateway
