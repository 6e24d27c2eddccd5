"""Two empty hops in Faust:  python -m benchmarks.peers.relay BROKER PREFIX"""

import sys

import faust

broker, prefix = sys.argv[1:]
app = faust.App(
    f"{prefix}.relay",
    broker=f"kafka://{broker}",
    web_enabled=False,
    topic_allow_declare=False,
    topic_disable_leader=True,
    key_serializer="raw",
    value_serializer="raw",
    stream_recovery_delay=0,
)


def hop(source, target):
    async def relay(stream):
        async for key, value in stream.items():
            await app.producer.send(f"{prefix}.{target}", key, value, None, None, None)

    app.agent(app.topic(f"{prefix}.{source}"), name=source)(relay)


hop("articles", "lf-outputs")
hop("lf-outputs", "predictions")
sys.argv[1:] = ["-L", "uvloop", "worker", "--without-web"]
app.main()
