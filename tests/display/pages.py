"""A report page's data, for tests that need no browser."""

import json
import re


def page_data(file):
    return json.loads(re.search(r'id="data">(.*?)</script>', file.read_text(encoding="utf-8"))[1])


def facts(file, topic):
    return dict(page_data(file)["facts"][topic])
