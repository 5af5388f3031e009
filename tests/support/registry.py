"""A stand-in for a schema registry's REST API, and confluent-kafka's serializers on top of it."""

import json
import ssl
import tempfile
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from urllib.parse import unquote, urlsplit

from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    record_subject_name_strategy,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from grpc_tools import protoc


class StandIn:
    """While `status` is set it answers with that, and while `answering` is clear it hangs."""

    def __init__(self, certificate=None, authorization=None):
        self.schemas, self.subjects, self.asked = [], {}, []
        self.status, self.authorization, self.answering = None, authorization, threading.Event()
        self.answering.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self._server.handle_error = lambda *_: None  # a client that has given up
        if certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate[1])
            context.load_cert_chain(certificate[0])
            context.verify_mode = ssl.CERT_REQUIRED
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def register(self, subject, schema):
        """`schema` is the body of a request. Returns the body of the answer."""
        schema = {name: value for name, value in schema.items() if value and value != "AVRO"}
        if schema not in self.schemas:
            self.schemas.append(schema)
        number, versions = self.schemas.index(schema) + 1, self.subjects.setdefault(subject, [])
        versions += [number] * (number not in versions)
        return self._version(subject, versions.index(number) + 1)

    def frame(self, text, language="AVRO"):
        number = self.register("any", {"schema": text, "schemaType": language})["id"]
        return b"\0" + number.to_bytes(4)

    def avro(self, schema, references=(), **options):
        """Each of these gives a function from a record to its bytes."""
        client, named = SchemaRegistryClient({"url": self.url}), []
        for each in references:
            client.register_schema(each["name"], Schema(json.dumps(each), "AVRO", list(named)))
            named.append(SchemaReference(each["name"], each["name"], 1))
        whole = Schema(json.dumps(schema), "AVRO", named)
        return _bound(AvroSerializer(client, whole, conf=_CONFIG | options))

    def protobuf(self, message_type):
        client = SchemaRegistryClient({"url": self.url})
        return _bound(ProtobufSerializer(message_type, client, dict(_CONFIG)))

    def json(self):
        schema = json.dumps({"title": "Any", "type": "object"})
        return _bound(JSONSerializer(schema, SchemaRegistryClient({"url": self.url}), conf=_CONFIG))

    def answer(self, method, path, body):
        match method, [unquote(part) for part in path.split("/")[1:]]:
            case "POST", ["subjects", subject, *_]:
                return 200, self.register(subject, json.loads(body))
            case "GET", ["schemas", "ids", number] if int(number) < 2**31:
                return self._schema(int(number))
            case "GET", ["schemas", "guids", guid]:
                return self._schema(uuid.UUID(guid).int)
            case "GET", ["subjects", subject, "versions", version]:
                if int(version) <= len(self.subjects.get(subject, ())):
                    return 200, self._version(subject, int(version))
                return 404, {"error_code": 40402, "message": "Version not found."}
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}

    def _schema(self, number):
        if 0 < number <= len(self.schemas):
            return 200, self.schemas[number - 1]
        return 404, {"error_code": 40403, "message": "Schema not found"}

    def _version(self, subject, version):
        number = self.subjects[subject][version - 1]
        names = {"subject": subject, "version": version, "guid": str(uuid.UUID(int=number))}
        return self.schemas[number - 1] | names | {"id": number}


_CONFIG = {"subject.name.strategy": record_subject_name_strategy}


def _bound(serializer):
    return lambda record, headers=None: serializer(
        record, SerializationContext("topic", MessageField.VALUE, headers)
    )


def _handler(registry):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = urlsplit(self.path).path
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            registry.asked.append(path)
            registry.answering.wait()
            if registry.status:
                status, answer = registry.status, "<html>a proxy's page</html>"
            elif self.headers.get("Authorization") != registry.authorization:
                status, answer = 401, {"error_code": 401, "message": "Unauthorized"}
            else:
                status, answer = registry.answer(self.command, path, body)
            self.send_response(status)
            self.send_header("Content-Length", str(len(text := json.dumps(answer).encode())))
            self.end_headers()
            self.wfile.write(text)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    return Handler


def message_types(texts):
    """Compiles .proto files, given by name, and returns a function from a full name to a class."""
    roots = [files("grpc_tools") / "_proto", Path(protoc.__file__).parents[1]]
    with tempfile.TemporaryDirectory() as folder:
        for name, text in texts.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        made = Path(folder, "made")
        options = [f"-I{root}" for root in (folder, *roots)] + ["--include_imports", f"-o{made}"]
        assert protoc.main(["protoc", *options, *texts]) == 0
        compiled = descriptor_pb2.FileDescriptorSet.FromString(made.read_bytes())
    pool = descriptor_pool.DescriptorPool()
    for file in compiled.file:
        pool.AddSerializedFile(file.SerializeToString())
    return lambda name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
