package load

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// An alarm sleeps on a timerfd. Go's own timers round a short wait up to a
// millisecond, which is more than the latencies that are to be measured.
type alarm struct {
	*os.File
	fd int // File.Fd would make the descriptor block
}

func newAlarm() (alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return alarm{}, os.NewSyscallError("timerfd_create", err)
	}
	return alarm{os.NewFile(uintptr(fd), "timerfd"), fd}, nil
}

func (a alarm) sleep(d time.Duration) error {
	if d <= 0 {
		return nil
	}
	if err := unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil); err != nil {
		return os.NewSyscallError("timerfd_settime", err)
	}
	var expirations [8]byte
	_, err := a.Read(expirations[:])
	return err
}
