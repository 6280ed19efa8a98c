const { readFileSync } = require("node:fs");
const { basename } = require("node:path");
const { Kafka, CompressionTypes } = require("kafkajs");

const [role, addr, topic, ...files] = process.argv.slice(2);
// KafkaJS logs to standard output, which is for records.
const kafka = new Kafka({ brokers: [addr], logCreator: () => ({ log }) => console.error(JSON.stringify(log)) });

async function produce() {
  const producer = kafka.producer();
  await producer.connect();
  for (const file of files) {
    const messages = readFileSync(file, "utf8").split("\n").map((line) => {
      const [key, value, timestamp, headers] = line.split(" ");
      const pairs = headers.split(",").map((h) => h.split("="));
      return { key, value: value === "NULL" ? null : value, timestamp, headers: Object.fromEntries(pairs) };
    });
    const compression = { none: CompressionTypes.None, gzip: CompressionTypes.GZIP }[basename(file)];
    await producer.send({ topic, messages, compression });
  }
  await producer.disconnect();
}

async function consume() {
  const consumer = kafka.consumer({ groupId: topic });
  process.on("SIGTERM", () => consumer.disconnect().then(() => process.exit()));
  await consumer.connect();
  await consumer.subscribe({ topic, fromBeginning: true });
  await consumer.run({
    eachMessage: async ({ message: m }) => {
      const headers = Object.entries(m.headers).map(([k, v]) => `${k}=${v}`);
      console.log(`${m.key} ${m.value ?? "NULL"} ${m.timestamp} ${headers}`);
    },
  });
}

({ produce, consume })[role]();
