package sluice

import (
	"cmp"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/engine"
)

// GroupOption is an argument of [Group.Configure]. A zero value turns an option off, which is its default.
type GroupOption struct{ setting engine.Setting }

// AckWait delivers a message again if it is not acknowledged or extended in that time.
func AckWait(d time.Duration) GroupOption { return GroupOption{duration("ack-wait", d)} }

// Backoff is the pause before a message's first retry. It doubles with each one after that.
func Backoff(first time.Duration) GroupOption { return GroupOption{duration("backoff", first)} }

// BackoffMax is the longest that [Backoff] grows.
func BackoffMax(d time.Duration) GroupOption { return GroupOption{duration("backoff-max", d)} }

// MaxDeliveries moves a message to the dead letters once that many attempts have failed.
func MaxDeliveries(n int64) GroupOption { return GroupOption{limit("max-deliveries", n)} }

// DeadLetter names the stream for dead letters. The default is the stream's name and ".dead".
func DeadLetter(stream string) GroupOption {
	return GroupOption{word("dead-letter", cmp.Or(stream, engine.None))}
}

// OrderMode says which messages a group keeps in order.
type OrderMode string

// The values of [Order].
const (
	// Unordered, the default, lets workers and retries overtake each other.
	Unordered OrderMode = "none"
	// ByKey delivers a key's next message only once the one before has been
	// acknowledged or has become a dead letter. Other keys go on meanwhile.
	ByKey OrderMode = "key"
)

// Order says which messages a group keeps in order.
func Order(mode OrderMode) GroupOption { return GroupOption{word("order", mode)} }

// Rate limits the group's deliveries a second, retries included.
func Rate(perSecond float64) GroupOption {
	if perSecond == 0 {
		return GroupOption{word("rate", engine.None)}
	}
	return GroupOption{word("rate", strconv.FormatFloat(perSecond, 'g', -1, 64))}
}

// MaxInFlight limits the messages in the hands of all the group's consumers.
func MaxInFlight(n int64) GroupOption { return GroupOption{limit("max-in-flight", n)} }
