"""moto's S3 on loopback, at the port given. In the bucket `locked`, a client may use only the prefix `team/out`."""

import re
import sys
from urllib.parse import parse_qs

from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug import Request, Response, run_simple

DENIED = "<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"
moto = create_backend_app("s3")


def keys_of(request, key):
    if "delete" in request.args:
        return re.findall("<Key>(.*?)</Key>", request.get_data(as_text=True))
    return [key] if key else parse_qs(request.query_string.decode()).get("prefix", [""])


@Request.application
def with_policy(request):
    bucket, _, key = request.path[1:].partition("/")
    if bucket == "locked" and not all(re.match("team/out(/|$)", each) for each in keys_of(request, key)):
        return Response(DENIED, 403, content_type="application/xml")
    if bucket == "locked" and "delete" in request.args:  # Its body has been read.
        return moto.test_client().post(request.full_path, data=request.get_data(), headers=dict(request.headers))
    return Response.from_app(moto, request.environ)


if __name__ == "__main__":
    moto.test_client().put("/locked")
    run_simple("127.0.0.1", int(sys.argv[1]), with_policy, threaded=True)
