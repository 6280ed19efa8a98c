package resp

import (
	"context"
	"net"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/sluice/sluice/internal/disk"
	"github.com/sluice/sluice/internal/engine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pipeListener needs no network, so it works on a simulated clock. Its
// connections buffer nothing: a write waits until the other side reads.
type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case nc := <-l.conns:
		return nc, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }

// setup says what to start. The zero value is an engine in memory, behind pipes.
type setup struct {
	dir    disk.Dir
	engine engine.Options
	server Options
	tcp    bool
}

// onDisk has tiny blocks and no cache, so that reads after a restart are cold.
func onDisk(dir disk.Dir) setup {
	return setup{dir: dir, engine: engine.Options{Tuning: engine.Tuning{BlockSize: 256, NoCache: true}}}
}

type testServer struct {
	*Server
	t    testing.TB
	dial func() net.Conn
	// close stops the server and the engine, as the end of the test does.
	close func()
}

func (o setup) start(t testing.TB) *testServer {
	e, err := engine.Open(o.dir, o.engine)
	must(t, err)
	s := &testServer{Server: New(e, o.server), t: t}
	var l net.Listener
	if o.tcp {
		l, err = net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		s.dial = func() net.Conn {
			nc, err := net.Dial("tcp", l.Addr().String())
			must(t, err)
			return nc
		}
	} else {
		pipes := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
		l, s.dial = pipes, func() net.Conn {
			near, far := net.Pipe()
			pipes.conns <- far
			return near
		}
	}
	served := make(chan error, 1)
	go func() { served <- s.Serve(l) }()
	s.close = sync.OnceFunc(func() {
		must(t, s.Shutdown(context.Background()))
		must(t, <-served)
		if err := e.Close(); e.Journal().Err() == nil {
			must(t, err)
		}
	})
	t.Cleanup(s.close)
	return s
}

func (s *testServer) connect() *client { return newClient(s.t, s.dial()) }
