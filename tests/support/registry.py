"""A Schema Registry on loopback, with the two requests that a reader makes."""

import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro


class Registry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers, self.requests, self.login = {}, [], None
        self.failures = []  # statuses with which to answer the next requests
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def register(self, schema, kind="AVRO", uses=()):
        """Gives the frame. A registry leaves out the kind when it is Avro."""
        number = len(self.answers) + 1
        answer = {"schema": json.dumps(schema)} | ({} if kind == "AVRO" else {"schemaType": kind})
        answer["references"] = [{"name": name, "subject": name, "version": 1} for name in uses]
        self.answers[f"/schemas/ids/{number}"] = answer
        if name := schema.get("name"):
            version = {"subject": name, "id": number, "version": 1}
            self.answers[f"/subjects/{name}/versions/1"] = answer | version
        return b"\0" + number.to_bytes(4)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, path = self.server, self.path.partition("?")[0]
        registry.requests.append(path)
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        if registry.failures:
            status, body = (status := registry.failures.pop()), {"error_code": status}
        elif registry.login and login.decode() != registry.login:
            status, body = 401, {"error_code": 401, "message": "Unauthorized"}
        elif path in registry.answers:
            status, body = 200, registry.answers[path]
        else:
            status, body = 404, {"error_code": 40403, "message": "Schema not found"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def record_of(name, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def avro(schema, value):
    fastavro.schemaless_writer(data := io.BytesIO(), schema, value)
    return data.getvalue()
