import signal
import sys
from pathlib import Path

from confluent_kafka import Consumer, KafkaException, Producer

role, addr, topic, *files = sys.argv[1:]


def delivered(error, _):
    if error:
        raise KafkaException(error)


def produce(file):
    producer = Producer({"bootstrap.servers": addr, "compression.type": file.name})
    for line in file.read_text().splitlines():
        key, value, timestamp, headers = line.split(" ")
        producer.produce(
            topic,
            key=key,
            value=None if value == "NULL" else value,
            timestamp=int(timestamp),
            headers=[tuple(h.split("=")) for h in headers.split(",")],
            on_delivery=delivered,
        )
    producer.flush()


def consume():
    stopped = []
    signal.signal(signal.SIGTERM, lambda *_: stopped.append(True))
    consumer = Consumer({"bootstrap.servers": addr, "group.id": topic, "auto.offset.reset": "earliest"})
    consumer.subscribe([topic])
    while not stopped:
        m = consumer.poll(0.2)
        if m is None:
            continue
        if m.error():
            raise KafkaException(m.error())
        consumer.commit(m, asynchronous=False)
        value = "NULL" if m.value() is None else m.value().decode()
        headers = ",".join(f"{k}={v.decode()}" for k, v in m.headers())
        print(m.key().decode(), value, m.timestamp()[1], headers, flush=True)
    consumer.close()


if role == "consume":
    consume()
for name in files:
    produce(Path(name))
