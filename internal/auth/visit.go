package auth

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/pause"
)

// LoginTime is how long a connection may go without logging in.
const LoginTime = 10 * time.Second

// Gate is one listener's way in.
type Gate struct {
	*Directory
	Protocol string
	// Unguarded lets anyone in while there are no users. It is for loopback, and for --insecure.
	Unguarded bool
	// LocalOnly limits that to clients whose own address is on loopback.
	LocalOnly bool
	// Logger, if set, hears of failed logins.
	Logger *slog.Logger
}

// IsUnguardedFor reports whether a client would get in while there are no users.
func (g Gate) IsUnguardedFor(remote string) bool {
	if !g.Unguarded || !g.LocalOnly {
		return g.Unguarded
	}
	address, err := netip.ParseAddrPort(remote)
	return err == nil && address.Addr().Unmap().IsLoopback()
}

// Visit is one connection, or one HTTP request. It is safe for concurrent use.
type Visit struct {
	ID               uint64
	Protocol, Remote string
	Since            time.Time

	gate     Gate
	end      func()
	deadline *time.Timer
	user     atomic.Pointer[User]
	name     atomic.Pointer[string]
}

// Enter begins a visit, which has to Leave. It calls end, which must not block, if the
// client does not log in in time or its user is changed or removed.
func (g Gate) Enter(remote string, end func()) *Visit {
	v := &Visit{Protocol: g.Protocol, Remote: remote, Since: time.Now(), gate: g, end: end}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lastVisit++
	v.ID, g.visits[v] = g.lastVisit, struct{}{}
	v.reset()
	return v
}

// reset needs the directory's lock.
func (v *Visit) reset() {
	if g := v.gate; len(g.users) == 0 && g.IsUnguardedFor(v.Remote) {
		v.user.Store(g.anonymous)
	} else if v.user.Swap(nil) != nil || v.deadline == nil {
		v.stopDeadline()
		v.deadline = time.AfterFunc(LoginTime, func() {
			if v.User() == nil {
				v.end()
			}
		})
	}
}

func (v *Visit) stopDeadline() {
	if v.deadline != nil {
		v.deadline.Stop()
	}
}

// Logout makes the visit as it was when it entered.
func (v *Visit) Logout() {
	v.gate.mu.Lock()
	defer v.gate.mu.Unlock()
	v.reset()
}

// Leave ends a visit.
func (v *Visit) Leave() {
	v.gate.mu.Lock()
	defer v.gate.mu.Unlock()
	v.stopDeadline()
	delete(v.gate.visits, v)
}

// Close ends the connection.
func (v *Visit) Close() { v.end() }

// User is nil until the client has logged in, unless it need not.
func (v *Visit) User() *User { return v.user.Load() }

// IsAnonymous reports that the client got in because there are no users.
func (v *Visit) IsAnonymous() bool { return v.User() == v.gate.anonymous }

// SetName notes what the client calls itself.
func (v *Visit) SetName(name string) {
	const maxLength = 256
	v.name.Store(new(strings.Clone(name[:min(len(name), maxLength)])))
}

// Name is what the client calls itself, if anything.
func (v *Visit) Name() string {
	if name := v.name.Load(); name != nil {
		return *name
	}
	return ""
}

// Login checks a password, and may wait. While the visit is anonymous, any is accepted.
// After a failure the visit stays as it was.
func (v *Visit) Login(ctx context.Context, name, password string) error {
	u := v.gate.Find(name)
	return v.LoginBy(ctx, u, func() (bool, error) { return v.gate.hasPassword(ctx, u, password) })
}

// Memo is who last logged in on a connection that has a visit for each request.
type Memo struct{ user atomic.Pointer[User] }

// LoginAgain is Login, but does not wait if the connection's last login was the same and the user is unchanged.
func (v *Visit) LoginAgain(ctx context.Context, last *Memo, name, password string) error {
	// Any other attempt wipes the memo, or guesses through a proxy's connection would go unthrottled.
	u := last.user.Swap(nil)
	if u == nil || u.Name != name || !u.remembers(digest(sha256.New, v.gate.pepper, password)) || !v.become(u) {
		if err := v.Login(ctx, name, password); err != nil {
			return err
		}
	}
	last.user.Store(v.User())
	return nil
}

// LoginBy is Login with another proof, such as SCRAM's, for a user that Find has returned.
func (v *Visit) LoginBy(ctx context.Context, u *User, prove func() (bool, error)) error {
	if v.IsAnonymous() {
		return nil
	}
	g := v.gate
	host, _, _ := net.SplitHostPort(v.Remote)
	who := suspect{host, u.Name[:min(len(u.Name), maxName)]}
	if err := g.throttle.begin(ctx, who); err != nil {
		return err
	}
	proven, err := prove()
	if err == nil && proven && v.become(u) {
		g.throttle.end(who)
		return nil
	}
	// Hanging up counts too, since having to wait has shown the guess to be wrong.
	g.failures.Add(1)
	log := g.throttle.noteFailure(who)
	if g.throttle.end(who); log && g.Logger != nil {
		g.Logger.Warn("a login failed", "protocol", g.Protocol, "address", v.Remote, "user", who.name)
	}
	if err != nil {
		return err
	}
	pause.For(ctx, failurePause)
	return ErrBadLogin
}

func (v *Visit) become(u *User) bool {
	v.gate.mu.Lock()
	defer v.gate.mu.Unlock()
	if !v.gate.isCurrent(u) {
		return false
	}
	v.stopDeadline()
	v.user.Store(u)
	return true
}
