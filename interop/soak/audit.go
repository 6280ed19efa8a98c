//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/interop/soak/ledger"
	"github.com/sluice/sluice/interop/wire"
)

// command runs one Redis command on a connection that behaves.
func (r *run) command(words ...string) (wire.Value, error) {
	conn, err := wire.Dial(r.broker.Addr())
	if err != nil {
		return wire.Value{}, err
	}
	defer conn.Close()
	return conn.Do(words...)
}

func (r *run) backlog(f *flow) (int, error) {
	switch f.store {
	case queue:
		info, err := r.command("SLUICE.STREAM", "GET", f.name)
		return int(info.Field("backlog").Int()), err
	case list:
		waiting, err := r.command("LLEN", f.name)
		held, alsoErr := r.command("LLEN", heldList(f))
		return int(waiting.Int() + held.Int()), errors.Join(err, alsoErr)
	default:
		return 0, nil
	}
}

func (r *run) backlogsWithin(most int) error {
	for _, f := range r.flows {
		backlog, err := r.backlog(f)
		if err != nil {
			return err
		}
		if backlog > most {
			return fmt.Errorf("%v has a backlog of %d", f, backlog)
		}
	}
	return nil
}

// allConsumed asks the broker too, for messages whose producers never learned that they were stored.
func (r *run) allConsumed() error {
	for _, f := range r.flows {
		if waiting, _ := f.ledger.Undelivered(); waiting > 0 {
			return fmt.Errorf("%d acknowledged messages of %v have not come", waiting, f)
		}
	}
	return r.backlogsWithin(0)
}

func (r *run) counters(f *flow) (ledger.Counters, error) {
	info, err := r.command("SLUICE.STREAM", "GET", f.name)
	c := ledger.Counters{Added: int(info.Field("added").Int()), Length: int(info.Field("length").Int())}
	for i := 0; i+1 < len(info.Items); i += 2 {
		if name := info.Items[i].Text; name == f.removedAs {
			c.Removed = int(info.Items[i+1].Int())
		} else if strings.HasPrefix(name, "removed-") || name == "dropped" {
			c.RemovedOtherwise += int(info.Items[i+1].Int())
		}
	}
	return c, err
}

func (r *run) audit(ctx context.Context) (err error) {
	for _, f := range r.flows {
		f.ledger.Audit()
		for _, twin := range f.twins {
			f.ledger.AuditTwin(twin.ledger)
		}
		if f.removedAs != "" {
			counters, unread := r.counters(f)
			if err = errors.Join(err, unread); unread == nil {
				f.ledger.AuditCounters(counters)
			}
		}
		if f.rules.Compacted {
			stored, unread := r.readTopic(ctx, f)
			if err = errors.Join(err, unread); unread == nil {
				f.ledger.AuditSurvivors(stored)
			}
		}
	}
	return errors.Join(err, r.anomalies())
}

func (r *run) anomalies() (err error) {
	for _, f := range r.flows {
		if found := f.ledger.Err(); found != nil {
			err = errors.Join(err, fmt.Errorf("in %v: %w", f, found))
		}
	}
	return err
}

// exercised fails a run that was too gentle to show anything.
func (r *run) exercised() (err error) {
	if r.broker.kills == 0 {
		err = errors.New("the broker was never killed")
	}
	if r.diskFills.Load() == 0 {
		err = errors.Join(err, errors.New("the disk never filled and drained"))
	}
	if r.memoryFills.Load() == 0 {
		err = errors.Join(err, errors.New("the memory budget never filled and drained"))
	}
	for m := range mishaps {
		if r.network.counts[m].Load() == 0 {
			err = errors.Join(err, fmt.Errorf("no client %v", m))
		}
	}
	return err
}
