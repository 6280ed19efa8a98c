// The order pipeline, a list queue and pub/sub through ioredis. Arguments: host, port, role.
const { once } = require("node:events");
const { writeSync } = require("node:fs");
const Redis = require("ioredis");

const [host, port, role] = process.argv.slice(2);
const client = new Redis({ host, port: Number(port) });

// Unlike console.log, this has finished before the process can exit.
const say = (...words) => writeSync(1, words.join(" ") + "\n");

function take(verb, entries) {
  for (const [id, [, order]] of entries) say(verb, id, order);
  return entries.map(([id]) => id);
}

async function read(consumer, block) {
  const streams = await client.xreadgroup("GROUP", "billing", consumer, "COUNT", 4, "BLOCK", block, "STREAMS", "orders", ">");
  if (streams === null) {
    say("timed out");
    return [];
  }
  return take("read", streams[0][1]);
}

async function ack(ids) {
  say("acked", await client.xack("orders", "billing", ...ids));
}

const roles = {
  async produce() {
    await client.xgroup("CREATE", "orders", "billing", "0", "MKSTREAM");
    for (const [pipe, orders] of [[client.pipeline(), [1, 2, 3]], [client.multi(), [4, 5, 6]]]) {
      for (const n of orders) pipe.xadd("orders", "*", "order", `order-${n}`);
      for (const [error, id] of await pipe.exec()) say("added", error ?? id);
    }
    say("length", await client.xlen("orders"));
  },

  async crash() {
    await ack((await read("worker-1", 2000)).slice(0, 1));
    process.exit(0);
  },

  async recover() {
    const pending = await client.xpending("orders", "billing", "-", "+", 10);
    for (const [id, consumer, , deliveries] of pending) say("pending", id, consumer, deliveries);
    await ack(take("claimed", await client.xclaim("orders", "billing", "worker-2", 0, pending[0][0])));
    await ack(take("claimed", (await client.xautoclaim("orders", "billing", "worker-2", 0, "0"))[1]));
    await ack(await read("worker-2", 10));
    await read("worker-2", 10);
    for (const group of await client.xinfo("GROUPS", "orders")) {
      const field = (name) => group[group.indexOf(name) + 1];
      say("group", field("name"), "consumers", field("consumers"), "pending", field("pending"), "lag", field("lag"));
    }
  },

  async enqueue() {
    say("queued", await client.lpush("jobs", "job-1", "job-2", "job-3"));
    say("took", await client.blmove("jobs", "working", "RIGHT", "LEFT", 2));
  },

  async drain() {
    for (const job of await client.lrange("working", 0, -1)) {
      say("unfinished", job);
      say("removed", await client.lrem("working", 1, job));
      await client.incr("done");
    }
    for (let popped; (popped = await client.brpop("jobs", 0.01)); ) {
      say("popped", popped[1]);
      await client.incr("done");
    }
    say("timed out");
    say("done", await client.get("done"));
  },

  async broadcast() {
    const subscriber = client.duplicate();
    await subscriber.subscribe("news");
    await subscriber.psubscribe("n*");
    const arrivals = ["message", "pmessage"].map(async (kind) => [kind, ...(await once(subscriber, kind))]);
    say("receivers", await client.publish("news", "hello"));
    for (const words of await Promise.all(arrivals)) say(...words);
    await subscriber.unsubscribe();
    await subscriber.punsubscribe();
    say("receivers", await client.publish("news", "hello"));
    await subscriber.quit();
  },
};

roles[role]().then(() => client.quit());
