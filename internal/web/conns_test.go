package web_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/auth/authtest"
	"github.com/sluice/sluice/internal/web"
)

// pipes is a listener that works in a synctest bubble.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p pipes) Close() error {
	close(p)
	return nil
}

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) dial(t *testing.T) net.Conn {
	ours, theirs := net.Pipe()
	t.Cleanup(func() { _ = ours.Close() })
	p <- theirs
	return ours
}

func (s *site) listen() pipes {
	p := make(pipes)
	go func() { _ = s.server.Serve(p) }()
	return p
}

// statusOn is 0 if the connection is closed.
func statusOn(conn net.Conn, r *http.Request) int {
	go func() { _ = r.Write(conn) }()
	reply, err := http.ReadResponse(bufio.NewReader(conn), r)
	if err != nil {
		return 0
	}
	defer func() { _ = reply.Body.Close() }()
	_, _ = io.Copy(io.Discard, reply.Body)
	return reply.StatusCode
}

func TestHeadersAndConnectionsAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		port := newSite(t).listen()
		expect := func(conn net.Conn, padding, want int) {
			t.Helper()
			r := newRequest(t.Context(), "GET /healthz")
			r.Header.Set("Padding", strings.Repeat("x", padding))
			if got := statusOn(conn, r); got != want {
				t.Errorf("got status %d, want %d", got, want)
			}
		}
		var last net.Conn
		for range web.MaxConns {
			last = port.dial(t)
			if got := statusOn(last, newRequest(t.Context(), "GET streams")); got != http.StatusOK {
				t.Fatalf("got status %d", got)
			}
		}
		expect(port.dial(t), 0, 0)
		expect(last, 15<<10, http.StatusOK)
		expect(last, 32<<10, http.StatusRequestHeaderFieldsTooLarge)
		synctest.Wait()
		expect(port.dial(t), 0, http.StatusOK)
	})
}

func TestStrangersCannotCrowdUsersOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		authtest.SetUser(t, s.engine, "u", "")
		port, began := s.listen(), time.Now()
		expectServed := func(conn net.Conn) {
			t.Helper()
			r := newRequest(t.Context(), "GET streams")
			r.SetBasicAuth("u", authtest.Password)
			if got := statusOn(conn, r); got != http.StatusOK {
				t.Errorf("got status %d", got)
			}
		}
		early := port.dial(t)
		expectServed(early)
		var open atomic.Int64
		for range web.MaxConns {
			stranger := port.dial(t)
			open.Add(1)
			go func() {
				defer open.Add(-1)
				_, _ = io.WriteString(stranger, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET / HTTP/1.1\r\n")
				_, _ = io.Copy(io.Discard, stranger)
			}()
		}
		expectServed(port.dial(t))
		expectServed(early)
		if synctest.Wait(); open.Load() > web.MaxStrangers {
			t.Errorf("%d strangers are connected", open.Load())
		}
		if took, want := time.Since(began), web.MaxConns/web.MaxStrangers*web.StrangerTime; took != want {
			t.Errorf("their turns took %v, want %v", took, want)
		}
	})
}

func TestAWrongPasswordDoesNotSlowAConnectionThatGaveTheRightOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		authtest.SetUser(t, s.engine, "u", "")
		port := s.listen()
		expect := func(conn net.Conn, password string, want int) {
			t.Helper()
			r := newRequest(t.Context(), "GET streams")
			r.SetBasicAuth("u", password)
			if got := statusOn(conn, r); got != want {
				t.Errorf("got status %d, want %d", got, want)
			}
		}
		kept := port.dial(t)
		expect(kept, authtest.Password, http.StatusOK)
		expect(port.dial(t), "wrong", http.StatusUnauthorized)
		began := time.Now()
		for range 3 {
			expect(kept, authtest.Password, http.StatusOK)
		}
		if waited := time.Since(began); waited != 0 {
			t.Errorf("it waited %v", waited)
		}
	})
}
