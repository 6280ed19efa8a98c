package auth

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/pause"
)

const (
	// failurePause delays the answer to a failure, and spaces the attempts that follow one.
	failurePause = 250 * time.Millisecond
	// A failure is held against a suspect for suspicion, and no attempt waits longer than longestTurn.
	suspicion, longestTurn = time.Minute, 5 * time.Second
	maxSuspects            = 10_000
	// One host can take only so much of the suspects' table, and of the queue for hashing.
	maxSuspectsPerHost, maxProvingPerHost = 1000, 64
)

// suspect is a user as seen from one host, so that a wrong password elsewhere locks nobody out.
type suspect struct{ host, name string }

type record struct{ failedAt, nextTurn time.Time }

// throttle spaces attempts over all connections. Right ones wait too, or an answer
// that did not come at once would show a guess to be wrong.
type throttle struct {
	mu       sync.Mutex
	suspects map[suspect]record
	// perHost counts the suspects.
	perHost map[string]int
	// proving has, by host and name, the attempts that await a verdict. That closes the channel.
	proving  map[string]map[string]chan struct{}
	sweptAt  time.Time
	loggedAt time.Time
}

// key has those for whom there is no room share one record. It needs the lock.
func (t *throttle) key(who suspect) suspect {
	if now := time.Now(); now.Sub(t.sweptAt) > time.Second {
		t.sweptAt = now
		maps.DeleteFunc(t.suspects, func(_ suspect, r record) bool { return now.Sub(r.failedAt) > suspicion })
		clear(t.perHost)
		for s := range t.suspects {
			t.perHost[s.host]++
		}
	}
	if _, known := t.suspects[who]; !known && t.perHost[who.host] >= maxSuspectsPerHost {
		who.name = ""
	}
	if _, known := t.suspects[who]; !known && len(t.suspects) >= maxSuspects {
		return suspect{}
	}
	return who
}

// begin admits one attempt of a suspect's at a time, which has to end. Otherwise guesses
// could pass while the first waits to be hashed, and the right one would be answered at once.
func (t *throttle) begin(ctx context.Context, who suspect) error {
	for hadTurn := false; ; {
		t.mu.Lock()
		_, suspected := t.suspects[t.key(who)]
		ahead := t.proving[who.host][who.name]
		switch {
		case suspected && !hadTurn:
			t.mu.Unlock()
			if err := t.awaitTurn(ctx, who); err != nil {
				return err
			}
			hadTurn = true
		case ahead != nil:
			t.mu.Unlock()
			select {
			case <-ahead:
			case <-ctx.Done():
				return ctx.Err()
			}
		default:
			err := t.admit(who)
			t.mu.Unlock()
			return err
		}
	}
}

// admit needs the lock.
func (t *throttle) admit(who suspect) error {
	if len(t.proving[who.host]) >= maxProvingPerHost {
		return ErrTooFast
	}
	if t.proving == nil {
		t.proving = make(map[string]map[string]chan struct{})
	}
	if t.proving[who.host] == nil {
		t.proving[who.host] = make(map[string]chan struct{})
	}
	t.proving[who.host][who.name] = make(chan struct{})
	return nil
}

// end lets the next attempt in, so a failure has to be noted before it.
func (t *throttle) end(who suspect) {
	t.mu.Lock()
	defer t.mu.Unlock()
	names := t.proving[who.host]
	close(names[who.name])
	if delete(names, who.name); len(names) == 0 {
		delete(t.proving, who.host)
	}
}

func (t *throttle) awaitTurn(ctx context.Context, who suspect) error {
	t.mu.Lock()
	who = t.key(who)
	r, suspected := t.suspects[who]
	wait := max(0, time.Until(r.nextTurn))
	if suspected && wait <= longestTurn {
		r.nextTurn = time.Now().Add(wait + failurePause)
		t.suspects[who] = r
	}
	if t.mu.Unlock(); wait > longestTurn {
		return ErrTooFast
	}
	if wait > 0 && !pause.For(ctx, wait) {
		return ctx.Err()
	}
	return nil
}

// noteFailure reports whether it is to be logged, which one in a second is.
func (t *throttle) noteFailure(who suspect) (log bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.suspects == nil {
		t.suspects, t.perHost = make(map[suspect]record), make(map[string]int)
	}
	who = t.key(suspect{who.host, strings.Clone(who.name)})
	r, known := t.suspects[who]
	if !known {
		t.perHost[who.host]++
	}
	now := time.Now()
	if r.failedAt = now; r.nextTurn.Before(now) {
		r.nextTurn = now.Add(failurePause)
	}
	if t.suspects[who], log = r, now.Sub(t.loggedAt) >= time.Second; log {
		t.loggedAt = now
	}
	return log
}
