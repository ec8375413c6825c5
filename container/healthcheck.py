"""Exits 0 while the daemon answers. An offline folder is no cause for a restart, so it passes."""

import os
import sys
from http.client import HTTPConnection

host, _, port = os.environ["PHOTODROP_HTTP__LISTEN"].rpartition(":")
host = {"0.0.0.0": "127.0.0.1", "[::]": "::1"}.get(host, host.strip("[]"))
connection = HTTPConnection(host, int(port), timeout=5)
try:
    connection.request("GET", "/healthz")
    response = connection.getresponse()
except OSError as error:
    sys.exit(f"photodrop does not answer: {error}")
print(response.read().decode())
sys.exit(response.status != 200)
