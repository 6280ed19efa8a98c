package wire

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// socket reads and writes without telling Go's scheduler of the system call.
// The descriptor never blocks, so that is safe; and each call that is announced
// after an idle moment wakes the runtime's monitor thread, on the server's core.
type socket struct {
	net.Conn
	read, write *call
}

func newSocket(conn *net.TCPConn) (*socket, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	return &socket{conn, newCall("read", syscall.SYS_READ, raw.Read), newCall("write", syscall.SYS_WRITE, raw.Write)}, nil
}

// Read waits for at least one byte. p must not be empty.
func (s *socket) Read(p []byte) (int, error) {
	n, err := s.read.do(p)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (s *socket) Write(p []byte) (written int, err error) {
	for n := 0; written < len(p) && err == nil; written += n {
		n, err = s.write.do(p[written:])
	}
	return written, err
}

// A call keeps its arguments and results, and attempt is bound once, so that making it allocates nothing.
type call struct {
	name    string
	retry   func(attempt func(fd uintptr) (done bool)) error
	attempt func(fd uintptr) (done bool)

	data  []byte
	n     int
	errno syscall.Errno
}

func newCall(name string, trap uintptr, retry func(func(uintptr) bool) error) *call {
	c := &call{name: name, retry: retry}
	c.attempt = func(fd uintptr) bool {
		n, _, errno := syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(&c.data[0])), uintptr(len(c.data)))
		c.n, c.errno = int(n), errno
		return errno != syscall.EAGAIN
	}
	return c
}

// do waits until it can move at least one byte.
func (c *call) do(p []byte) (int, error) {
	c.data = p
	if err := c.retry(c.attempt); err != nil {
		return 0, err
	}
	if c.errno != 0 {
		return 0, os.NewSyscallError(c.name, c.errno)
	}
	return c.n, nil
}
