package amqp

import (
	"fmt"
	"strconv"
)

// Layout is the queues and bindings of a run, and how a load.Shape's streams map to them.
type Layout struct {
	queues       int
	exchange     string
	routingKey   func(stream int) string
	bindings     int
	binding      func(i int) (queue int, key string)
	copiesToEach bool // every queue gets every message; otherwise queue i gets stream i
}

// QueuePrefix and a number make the name of a queue.
const QueuePrefix = "bench-"

func queueName(i int) string { return QueuePrefix + strconv.Itoa(i) }

// Queues has a queue for each stream, reached through the default exchange.
func Queues(n int) Layout { return Layout{queues: n, routingKey: queueName} }

// FanOut copies every message to n queues.
func FanOut(n int) Layout {
	return Layout{
		queues: n, exchange: "amq.fanout", routingKey: func(int) string { return "" }, copiesToEach: true,
		bindings: n, binding: func(i int) (int, string) { return i, "" },
	}
}

// Topic binds one queue with a pattern for each of so many devices. Each stream
// has the key of a different device, and so matches one pattern.
func Topic(devices, streams int) Layout {
	device := func(i int) string { return fmt.Sprintf("region%d.device%d", i%101, i) }
	return Layout{
		queues: 1, exchange: "amq.topic", copiesToEach: true,
		routingKey: func(stream int) string { return device(stream*devices/streams) + ".reading" },
		bindings:   devices,
		binding:    func(i int) (int, string) { return 0, device(i) + [...]string{".*", ".#", ".reading"}[i%3] },
	}
}

// WithOneBinding replaces a Topic's patterns with one that matches all its keys.
func (l Layout) WithOneBinding() Layout {
	l.bindings, l.binding = 1, func(int) (int, string) { return 0, "*.*.reading" }
	return l
}
