package web

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/web/api"
	"github.com/sluice/sluice/internal/web/console"
)

// Standby is the HTTP server of a cluster's node. It answers what concerns the node, and leaves the rest to the leader's Server.
type Standby struct {
	// own has no engine.
	own      *Server
	leading  atomic.Pointer[Server]
	toLeader *http.Transport
	// passed is the clients of other nodes.
	passed passedClients
}

// NewStandby needs the options' Node and Gate.
func NewStandby(options Options) *Standby {
	s := &Standby{own: newServer(nil, options), passed: passedClients{clients: make(chan net.Conn)}}
	s.own.http.Handler, s.passed.closed = s, s.own.stopping.Done()
	s.toLeader = &http.Transport{DialContext: s.dialLeader, DisableCompression: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: auth.LoginTime / 2}
	answers := map[string]func(*call) error{"/healthz": answerOK, "/readyz": standbyReadiness, "/metrics": standbyMetrics}
	for _, r := range s.own.routes {
		if serve := answers[r.path]; serve != nil {
			r.serve = serve
		}
		if answers[r.path] != nil || r.method == http.MethodGet && r.path == api.Root+clusterPath {
			s.own.mux.Handle(r.method+" "+r.path, s.own.handler(r))
		}
	}
	files := console.Handler()
	s.own.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/") {
			s.forward(w, r)
		} else {
			files.ServeHTTP(w, r)
		}
	})
	s.own.running.Go(func() { _ = s.own.Serve(s.passed) }) // it ends only at Shutdown
	return s
}

// Lead has a server answer everything, or with nil no longer.
func (s *Standby) Lead(server *Server) { s.leading.Store(server) }

func (s *Standby) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if server := s.leading.Load(); server != nil {
		server.ServeHTTP(w, r)
	} else {
		s.own.ServeHTTP(w, r)
	}
}

// Serve is that of Server. A nil listener is one that is off.
func (s *Standby) Serve(l net.Listener) error {
	if l == nil {
		return nil
	}
	return s.own.Serve(l)
}

// Shutdown is that of Server.
func (s *Standby) Shutdown(ctx context.Context) error {
	defer s.toLeader.CloseIdleConnections()
	return s.own.Shutdown(ctx)
}

// Admit takes a client of another node's.
func (s *Standby) Admit(client net.Conn) {
	select {
	case s.passed.clients <- client:
	case <-s.passed.closed:
		_ = client.Close()
	}
}

func standbyReadiness(c *call) error {
	if !c.options.Node.LocalStatus().Serving {
		return cluster.ErrNoLeader
	}
	return answerOK(c)
}

func standbyMetrics(c *call) error {
	if err := c.user.CheckEverywhere(auth.Read); err != nil {
		return err
	}
	return c.serveScrape(new(scrape))
}

var errLeadsNow = errors.New("this node has become the leader")

func (s *Standby) forward(w http.ResponseWriter, r *http.Request) {
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil {
		writeError(w, err)
		return
	}
	// The leader sets deadlines of its own, and all the headers.
	control, headers := http.NewResponseController(w), w.Header().Clone()
	_ = errors.Join(control.SetReadDeadline(time.Time{}), control.SetWriteDeadline(time.Time{})) // unsupported only without a connection
	clear(w.Header())
	proxy := httputil.ReverseProxy{
		Transport: s.toLeader, ErrorLog: s.own.http.ErrorLog, FlushInterval: -1,
		// Connections are pooled by this host, so each carries the requests of one client address.
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host, p.Out.URL.RawQuery = "http", hex.EncodeToString(client.Addr().AsSlice()), p.In.URL.RawQuery
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			for name, values := range headers {
				w.Header()[name] = slices.Clone(values)
			}
			switch {
			case errors.Is(err, errLeadsNow):
				err = engine.ErrNotLeader
			case !errors.Is(err, cluster.ErrNoLeader):
				err = engine.ErrOutcomeUnknown
			}
			writeError(w, err)
		},
	}
	// Waiting here, where the body is still unread, lets this node answer if it wins the election.
	if s.own.options.Node.AwaitLeader(r.Context()) != nil {
		proxy.ErrorHandler(w, r, cluster.ErrNoLeader)
	} else if server := s.leading.Load(); server != nil {
		server.ServeHTTP(w, r)
	} else {
		s.getToKnow(r)
		proxy.ServeHTTP(w, r)
	}
}

// getToKnow tries a stranger's login only so that its connection can stay. The verdict that counts is the leader's.
func (s *Standby) getToKnow(r *http.Request) {
	if !callerOf(r).known.Load() {
		c := &call{Server: s.own, request: r, ctx: r.Context(), cancel: func() {}}
		leave, _ := c.login()
		leave()
	}
}

func (s *Standby) dialLeader(ctx context.Context, _, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	ip, _ := hex.DecodeString(host) // forward wrote it
	link, err := s.own.options.Node.Reach(ctx, Protocol, &net.TCPAddr{IP: ip})
	if link == nil {
		return nil, cmp.Or(err, errLeadsNow)
	}
	return link, nil
}

// passedClients is a listener of connections that are open already.
type passedClients struct {
	clients chan net.Conn
	closed  <-chan struct{}
}

func (p passedClients) Accept() (net.Conn, error) {
	select {
	case client := <-p.clients:
		return client, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (passedClients) Close() error   { return nil }
func (passedClients) Addr() net.Addr { return new(net.TCPAddr) }
