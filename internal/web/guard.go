package web

import (
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/auth"
)

// ServeHTTP keeps other sites' pages out, and what users have written from running in ours.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-store")
	// A body that nobody will read is still drained, which must not take for ever.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(auth.LoginTime)) // unsupported only without a connection
	err := s.checkSite(r)
	if err == nil {
		err = s.checkRoute(h, r)
	}
	if err != nil {
		writeError(w, err)
		return
	}
	s.mux.ServeHTTP(w, r)
}

func (s *Server) checkSite(r *http.Request) error {
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	// Any other name could be one that a page's author has pointed at this machine.
	listed := slices.ContainsFunc(s.options.Hosts, func(name string) bool { return strings.EqualFold(name, host) })
	if s.options.Gate.IsUnguardedFor(r.RemoteAddr) && !s.options.Trusted && !listed && host != "localhost" && net.ParseIP(host) == nil {
		return refuse(http.StatusForbidden, "the Host %.128q is not this broker's; if it is, name it with --http-host", host)
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		if from, err := url.Parse(origin); err != nil || !strings.EqualFold(from.Host, r.Host) {
			return refuse(http.StatusForbidden, "a page from %.128q may not use this broker", origin)
		}
	}
	// A link from elsewhere may open the console, and no more.
	site, opensConsole := r.Header.Get("Sec-Fetch-Site"), r.Method == http.MethodGet && r.URL.Path == "/"
	if site != "" && site != "same-origin" && site != "none" && !opensConsole {
		return refuse(http.StatusForbidden, "a page of another site may not use this broker")
	}
	return nil
}
