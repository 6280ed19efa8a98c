package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/pause"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/client"
)

// account is what became of the messages given to a sender.
type account struct {
	Added      int64 `json:"added"`
	Delayed    int64 `json:"delayed"`
	Duplicates int64 `json:"duplicates"`
	Dropped    int64 `json:"dropped"`
	// Unknown is those of a batch that got no answer.
	Unknown int64          `json:"unknown"`
	Last    *api.Published `json:"last,omitempty"`
}

func (a *account) settled() int64 { return a.Added + a.Delayed + a.Duplicates + a.Dropped }

func (a *account) note(results []api.Published) {
	counts := map[string]*int64{"added": &a.Added, "delayed": &a.Delayed, "duplicate": &a.Duplicates, "dropped": &a.Dropped}
	for i := range results {
		if a.Last = &results[i]; counts[a.Last.Status] != nil {
			*counts[a.Last.Status]++
		}
	}
}

func (a *account) describe(stream string) string {
	text := fmt.Sprintf("Published %s to %s", counted(a.Added+a.Delayed, "message"), stream)
	if a.settled() == 1 && a.Added == 1 {
		text += fmt.Sprintf(" as %s, in partition %d", a.Last.ID, a.Last.Partition)
	}
	for _, part := range []struct {
		count int64
		what  string
	}{{a.Delayed, "delayed"}, {a.Duplicates, "seen before"}, {a.Dropped, "dropped, as the stream was full"}, {a.Unknown, "more got no answer, and may have been published"}} {
		if part.count > 0 {
			text += fmt.Sprintf("; %s %s", showCount(part.count), part.what)
		}
	}
	return text + "."
}

// sender publishes in order. A batch is taken whole or not at all, so it cuts them to the room that the stream has.
type sender struct {
	broker  *client.Client
	adding  api.Adding
	patient bool
	account account
	// unbounded spares the question of how much room there is.
	unbounded bool
}

func (s *sender) send(ctx context.Context, messages []api.Content) error {
	const retryPause = 100 * time.Millisecond
	for most := api.MaxItems; len(messages) > 0; {
		batch, err := s.fit(ctx, messages[:min(len(messages), most)])
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		reply, err := s.publish(ctx, batch)
		switch code := client.Code(err); {
		case err == nil:
			s.account.note(reply.Results)
			messages, most = messages[len(batch):], min(2*most, api.MaxItems)
		case len(batch) > 1 && (code == "full" || code == "too_large"):
			most, s.unbounded = len(batch)/2, false
		case code == "full" && s.patient:
			if !pause.For(ctx, retryPause) {
				return ctx.Err()
			}
		default:
			if mayHaveHappened(err) {
				s.account.Unknown = int64(len(batch))
			}
			return err
		}
	}
	return nil
}

// publish outlives an interrupt for a while, so that the account can be exact.
func (s *sender) publish(ctx context.Context, batch []api.Content) (api.PublishedBatch, error) {
	const grace = 3 * time.Second
	request, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	return s.broker.Publish(request, api.PublishBatch{Adding: s.adding, Messages: batch})
}

// mayHaveHappened is false where the broker has refused, or was never reached.
func mayHaveHappened(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return false
	}
	code := client.Code(err)
	return code == "" || code == "internal" || code == "outcome_unknown" || code == "unavailable" && strings.Contains(err.Error(), sluice.ErrFailed.Error())
}

// fit gives the first messages that there is room for, and at least one.
func (s *sender) fit(ctx context.Context, messages []api.Content) ([]api.Content, error) {
	const batchBytes = 1 << 20
	count, bytes := int64(math.MaxInt64), int64(batchBytes)
	if len(messages) > 1 && !s.unbounded {
		stream, err := s.broker.Stream(ctx, s.adding.StreamRef)
		if err != nil && client.Code(err) != "not_found" {
			return nil, err
		}
		s.unbounded = stream.Capacity == 0 && stream.CapacityBytes == 0
		overflow := optionOf(stream.Options, "overflow")
		count = room(stream.Capacity, stream.Backlog, 1, overflow)
		bytes = min(bytes, room(stream.CapacityBytes, stream.BacklogBytes, sizeOf(&messages[0]), overflow))
	}
	n := 0
	for ; n < len(messages) && int64(n) < count; n++ {
		if bytes -= sizeOf(&messages[n]); bytes < 0 {
			break
		}
	}
	return messages[:max(1, n)], nil
}

// room is the whole capacity where a batch of that size fares as its messages would one by one.
func room(capacity, backlog, needed int64, overflow string) int64 {
	switch {
	case capacity == 0:
		return math.MaxInt64
	case overflow == "drop-oldest", overflow == "drop-new" && backlog+needed > capacity:
		return capacity
	}
	return capacity - backlog
}

// sizeOf errs on the large side.
func sizeOf(m *api.Content) int64 {
	const framing = 16
	size := framing + len(m.Body.Value)
	if m.Key != nil {
		size += len(m.Key.Value)
	}
	for _, h := range m.Headers {
		size += framing + len(h.Name) + len(h.Value)
	}
	return int64(size)
}
