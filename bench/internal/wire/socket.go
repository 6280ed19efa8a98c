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
	raw syscall.RawConn

	// The call in progress. It is kept here, and attempt bound once, so that a call allocates nothing.
	trap    uintptr
	data    []byte
	n       int
	errno   syscall.Errno
	attempt func(fd uintptr) (done bool)
}

func newSocket(conn *net.TCPConn) (*socket, error) {
	raw, err := conn.SyscallConn()
	s := &socket{Conn: conn, raw: raw}
	s.attempt = func(fd uintptr) bool {
		n, _, errno := syscall.RawSyscall(s.trap, fd, uintptr(unsafe.Pointer(&s.data[0])), uintptr(len(s.data)))
		s.n, s.errno = int(n), errno
		return errno != syscall.EAGAIN
	}
	return s, err
}

// receive waits for at least one byte. p must not be empty.
func (s *socket) receive(p []byte) (int, error) {
	s.trap, s.data = syscall.SYS_READ, p
	n, err := s.result("read", s.raw.Read(s.attempt))
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

// transmit waits until it can write at least one byte. p must not be empty.
func (s *socket) transmit(p []byte) (int, error) {
	s.trap, s.data = syscall.SYS_WRITE, p
	return s.result("write", s.raw.Write(s.attempt))
}

func (s *socket) result(call string, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	if s.errno != 0 {
		return 0, os.NewSyscallError(call, s.errno)
	}
	return s.n, nil
}
