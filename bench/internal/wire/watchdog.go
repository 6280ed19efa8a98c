package wire

import (
	"errors"
	"os"
	"time"
)

const stallLimit = time.Minute

// A watchdog ends a stall in one direction of a connection. It moves the deadline
// only when that passes, which keeps timers out of the measured path.
type watchdog struct {
	setDeadline func(time.Time) error
	progressed  bool // since the deadline was set
}

func newWatchdog(setDeadline func(time.Time) error) watchdog {
	w := watchdog{setDeadline: setDeadline}
	w.extend()
	return w
}

// forgives reports that err is only a deadline that passed while bytes were moving.
func (w *watchdog) forgives(err error) bool {
	return errors.Is(err, os.ErrDeadlineExceeded) && w.progressed && w.extend()
}

func (w *watchdog) extend() bool {
	w.progressed = false
	return w.setDeadline(time.Now().Add(stallLimit)) == nil
}
