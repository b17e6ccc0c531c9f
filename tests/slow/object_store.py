"""An S3 server on loopback, with every client pointed at it before any starts."""

import os
import socket
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import quote
from xml.etree import ElementTree

import pytest

from tests.slow.processes import started, wait_for

HOST = "127.0.0.1"


@dataclass
class ObjectStore:
    port: int
    spark_settings: dict

    def _ask(self, method, path, body=None):
        link = HTTPConnection(HOST, self.port, timeout=30)
        link.request(method, path, body, {"Content-Type": "application/octet-stream", "Authorization": "dummy"})
        with link.getresponse() as answer:
            assert answer.status < 300, answer.read()
            return answer.read()

    def new_bucket(self):
        self._ask("PUT", f"/{(name := f'b{uuid.uuid4().hex}')}")
        return name

    def put(self, path, content=b""):
        self._ask("PUT", f"/{quote(path)}", content)

    def get(self, path):
        return self._ask("GET", f"/{quote(path)}")

    def empty(self, path):
        for key in self.keys(path):
            self._ask("DELETE", f"/{quote(f'{path}/{key}')}")

    def keys(self, path):
        """Every object below a bucket or prefix, folder markers too."""
        bucket, _, prefix = f"{path}/".partition("/")
        listing = ElementTree.fromstring(self._ask("GET", f"/{bucket}?list-type=2&prefix={quote(prefix)}"))
        return [key.text.removeprefix(prefix) for key in listing.iterfind(".//{*}Key")]


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def object_store(tools, port, folder):
    endpoint = f"http://{HOST}:{port}"
    jars = [next(tools.rglob(f"{name}-*.jar")) for name in ("hadoop-aws", "aws-java-sdk-bundle")]
    s3a = {
        "endpoint": endpoint,
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "aws.credentials.provider": "com.amazonaws.auth.EnvironmentVariableCredentialsProvider",
        "attempts.maximum": "1",
        "retry.limit": "1",
        # This client is older than Spark's Hadoop, whose defaults have units.
        "connection.establish.timeout": "30000",
        "connection.timeout": "200000",
        "threads.keepalivetime": "60",
        "multipart.purge.age": "86400",
    }
    settings = {f"spark.hadoop.fs.s3a.{name}": value for name, value in s3a.items()}
    settings["spark.driver.extraClassPath"] = os.pathsep.join(map(str, jars))
    variables = {
        **dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "dummy"),
        **dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull),
        **dict.fromkeys(["AWS_REGION", "AWS_DEFAULT_REGION"], "us-east-1"),
        **dict.fromkeys(["no_proxy", "NO_PROXY"], "*"),
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in variables.items():
            patch.setenv(name, value)
        with started([tools / "bin" / "python", "tests/slow/s3_server.py", str(port)], folder / "server.log"):
            wait_for(lambda: _is_listening(port))
            yield ObjectStore(port, settings)
