"""A Kafka broker and a Redis of the tests' own, on free loopback ports, to restart and lock."""

import socket
import subprocess
from contextlib import ExitStack

import redis

from tests.support import ROOT, eventually, write

USER, PASSWORD = "worker", "invented-hunter2"
JAVA = ["java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
JAVA += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{ROOT}/.services/jars/*"]


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [one.getsockname()[1] for one in sockets]


def make_certificate(folder):
    """One self-signed certificate for 127.0.0.1 is the servers', the clients' and the authority."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=127.0.0.1 -addext"
    arguments = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *arguments], check=True, capture_output=True)
    return certificate, key


class _Server:
    def start(self):
        with self._log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)

    def wait(self):
        eventually(lambda: self._process.poll() is not None or self._answers(), 120)
        assert self._process.poll() is None, self._log.read_text()[-3000:]

    def kill(self):
        self._process.kill()
        self._process.wait()


class OwnKafka(_Server):
    """Listens in plain text, with TLS and a client certificate, and with TLS and SASL."""

    def __init__(self, folder, certificate, key):
        ports = dict(
            zip(("PLAINTEXT", "SSL", "SASL_SSL", "CONTROLLER"), free_ports(4), strict=True)
        )
        self.addresses = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
        listeners = [f"{name}://{address}" for name, address in self.addresses.items()]
        both = write(folder / "broker.pem", key.read_text() + certificate.read_text())
        settings = f"""
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@{self.addresses["CONTROLLER"]}
controller.listener.names=CONTROLLER
listeners={",".join(listeners)}
advertised.listeners={",".join(listeners[:3])}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
log.dirs={folder}/kafka
offsets.topic.replication.factor=1
offsets.topic.num.partitions=2
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.session.timeout.ms=3000
broker.heartbeat.interval.ms=500
auto.create.topics.enable=false
ssl.keystore.type=PEM
ssl.keystore.location={both}
ssl.truststore.type=PEM
ssl.truststore.location={certificate}
ssl.client.auth=required
sasl.enabled.mechanisms=SCRAM-SHA-512
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=\
org.apache.kafka.common.security.scram.ScramLoginModule required;
"""
        file, self._log = write(folder / "kafka.properties", settings), folder / "kafka.log"
        account = f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"
        options = ["-t", "bGl0c2lmdC10ZXN0cy0wMQ", "-c", file, "--add-scram", account]
        command = [*JAVA, "kafka.tools.StorageTool", "format", *options]
        subprocess.run(command, check=True, capture_output=True)
        self._command = [*JAVA, "kafka.Kafka", file]

    def _answers(self):
        with socket.socket() as probe:
            port = int(self.addresses["PLAINTEXT"].rpartition(":")[2])
            return probe.connect_ex(("127.0.0.1", port)) == 0


class OwnRedis(_Server):
    """Keeps only what it was told to save, so that a kill loses the writes since then."""

    def __init__(self, folder, certificate, key):
        port, tls_port = free_ports(2)
        self.address, self.tls_address = f"127.0.0.1:{port}", f"127.0.0.1:{tls_port}"
        self.client, self._log = redis.Redis("127.0.0.1", port, retry=None), folder / "redis.log"
        options = f"--bind 127.0.0.1 --port {port} --tls-port {tls_port} --tls-auth-clients no"
        self._command = ["redis-server", *options.split(), "--dir", folder, "--save", ""]
        self._command += ["--tls-cert-file", certificate, "--tls-key-file", key]
        self._command += ["--user", USER, "on", f">{PASSWORD}", "~*", "+@all"]

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


class OwnServers:
    def __init__(self, folder):
        self.certificate, self.key = make_certificate(folder)
        self.kafka = OwnKafka(folder, self.certificate, self.key)
        self.redis = OwnRedis(folder, self.certificate, self.key)
        self.environment = {
            "LITSIFT_KAFKA": self.kafka.addresses["PLAINTEXT"],
            "LITSIFT_REDIS": self.redis.address,
        }

    def __enter__(self):
        with ExitStack() as stack:
            for server in (self.kafka, self.redis):
                server.start()
                stack.callback(server.kill)
                server.wait()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()
