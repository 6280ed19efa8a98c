import java.util.List;
import java.util.Map;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.StreamEntryID;
import redis.clients.jedis.params.XAutoClaimParams;
import redis.clients.jedis.params.XClaimParams;
import redis.clients.jedis.params.XPendingParams;
import redis.clients.jedis.params.XReadGroupParams;
import redis.clients.jedis.resps.StreamEntry;

/** The order pipeline through Jedis. Arguments: host, port, role. */
public record Pipeline(RedisClient client) {
    public static void main(String[] args) {
        try (var client = RedisClient.create(args[0], Integer.parseInt(args[1]))) {
            var pipeline = new Pipeline(client);
            switch (args[2]) {
                case "produce" -> pipeline.produce();
                case "crash" -> pipeline.crash();
                case "recover" -> pipeline.recover();
                default -> throw new IllegalArgumentException("unknown role " + args[2]);
            }
        }
    }

    void produce() {
        client.xgroupCreate("orders", "billing", new StreamEntryID(), true);
        try (var pipe = client.pipelined()) {
            var ids = List.of(1, 2, 3).stream().map(n -> pipe.xadd("orders", StreamEntryID.NEW_ENTRY, order(n))).toList();
            pipe.sync();
            ids.forEach(id -> say("added %s", id.get()));
        }
        try (var transaction = client.multi()) {
            List.of(4, 5, 6).forEach(n -> transaction.xadd("orders", StreamEntryID.NEW_ENTRY, order(n)));
            transaction.exec().forEach(id -> say("added %s", id));
        }
        say("length %d", client.xinfoStream("orders").getLength());
    }

    void crash() {
        ack(read("worker-1", 2000).subList(0, 1));
        System.out.flush();
        Runtime.getRuntime().halt(0);
    }

    void recover() {
        var pending = client.xpending("orders", "billing", XPendingParams.xPendingParams("-", "+", 10));
        pending.forEach(p -> say("pending %s %s %d", p.getID(), p.getConsumerName(), p.getDeliveredTimes()));
        ack(take("claimed", client.xclaim("orders", "billing", "worker-2", 0, new XClaimParams(), pending.get(0).getID())));
        ack(take("claimed",
                client.xautoclaim("orders", "billing", "worker-2", 0, new StreamEntryID(), new XAutoClaimParams()).getValue()));
        ack(read("worker-2", 10));
        read("worker-2", 10);
        for (var g : client.xinfoGroups("orders")) {
            say("group %s consumers %d pending %d lag %s",
                    g.getName(), g.getConsumers(), g.getPending(), g.getGroupInfo().get("lag"));
        }
    }

    List<StreamEntryID> read(String consumer, int block) {
        var streams = client.xreadGroup("billing", consumer, new XReadGroupParams().count(4).block(block),
                Map.of("orders", StreamEntryID.XREADGROUP_UNDELIVERED_ENTRY));
        if (streams == null) {
            say("timed out");
            return List.of();
        }
        return take("read", streams.get(0).getValue());
    }

    void ack(List<StreamEntryID> ids) {
        say("acked %d", client.xack("orders", "billing", ids.toArray(StreamEntryID[]::new)));
    }

    static List<StreamEntryID> take(String verb, List<StreamEntry> entries) {
        entries.forEach(e -> say("%s %s %s", verb, e.getID(), e.getFields().get("order")));
        return entries.stream().map(StreamEntry::getID).toList();
    }

    static Map<String, String> order(int n) {
        return Map.of("order", "order-" + n);
    }

    static void say(String format, Object... values) {
        System.out.println(format.formatted(values));
    }
}
