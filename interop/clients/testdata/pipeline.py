"""The order pipeline, a list queue and pub/sub through redis-py. Arguments: host, port, role."""

import os
import sys

import redis

host, port, role = sys.argv[1:]
client = redis.Redis(host=host, port=int(port))


def take(verb, entries):
    for entry_id, fields in entries:
        print(verb, entry_id.decode(), fields[b"order"].decode())
    return [entry_id for entry_id, _ in entries]


def read(consumer, block):
    streams = client.xreadgroup("billing", consumer, {"orders": ">"}, count=4, block=block)
    if not streams:
        print("timed out")
        return []
    return take("read", streams[0][1])


def ack(ids):
    print("acked", client.xack("orders", "billing", *ids))


def produce():
    client.xgroup_create("orders", "billing", "0", mkstream=True)
    for transaction, orders in (False, [1, 2, 3]), (True, [4, 5, 6]):
        pipe = client.pipeline(transaction=transaction)
        for n in orders:
            pipe.xadd("orders", {"order": f"order-{n}"})
        for entry_id in pipe.execute():
            print("added", entry_id.decode())
    print("length", client.xinfo_stream("orders")["length"])


def crash():
    ack(read("worker-1", 2000)[:1])
    sys.stdout.flush()
    os._exit(0)


def recover():
    pending = client.xpending_range("orders", "billing", "-", "+", 10)
    for p in pending:
        print("pending", p["message_id"].decode(), p["consumer"].decode(), p["times_delivered"])
    ack(take("claimed", client.xclaim("orders", "billing", "worker-2", 0, [pending[0]["message_id"]])))
    ack(take("claimed", client.xautoclaim("orders", "billing", "worker-2", 0)[1]))
    ack(read("worker-2", 10))
    read("worker-2", 10)
    for g in client.xinfo_groups("orders"):
        print("group", g["name"].decode(), "consumers", g["consumers"], "pending", g["pending"], "lag", g["lag"])


def enqueue():
    print("queued", client.lpush("jobs", "job-1", "job-2", "job-3"))
    print("took", client.blmove("jobs", "working", 2, "RIGHT", "LEFT").decode())


def drain():
    for job in client.lrange("working", 0, -1):
        print("unfinished", job.decode())
        print("removed", client.lrem("working", 1, job))
        client.incr("done")
    while popped := client.brpop("jobs", 0.01):
        print("popped", popped[1].decode())
        client.incr("done")
    print("timed out")
    print("done", client.get("done").decode())


def broadcast():
    with client.pubsub() as subscriber:

        def take_two():
            return [subscriber.get_message(timeout=10) for _ in range(2)]

        subscriber.subscribe("news")
        subscriber.psubscribe("n*")
        take_two()
        print("receivers", client.publish("news", "hello"))
        for m in take_two():
            print(m["type"], *(m[part].decode() for part in ("pattern", "channel", "data") if m[part]))
        subscriber.unsubscribe()
        subscriber.punsubscribe()
        take_two()
        print("receivers", client.publish("news", "hello"))


{play.__name__: play for play in (produce, crash, recover, enqueue, drain, broadcast)}[role]()
