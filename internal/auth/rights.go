// Package auth holds the users of every protocol, and is the one place that says what
// they may do. It imports only glob and pause, and stores nothing: the engine does.
//
// A User never changes. Replacing one ends its connections, so no check can be stale.
package auth

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/glob"
)

// Right is a set of rights. The numbers are stored.
type Right uint8

// The rights.
const (
	Read  Right = 1 << iota // browse, consume and acknowledge
	Write                   // publish
	Admin                   // configure, remove and delete; it includes the others

	// Any, in a check, is met by any right. It lets a user see that something exists.
	Any = Read | Write | Admin
)

func (r Right) String() string {
	return map[Right]string{Read: "read", Write: "write", Admin: "admin", Any: "any"}[r]
}

// ParseRight takes read, write or admin.
func ParseRight(word string) (Right, error) {
	for _, r := range []Right{Read, Write, Admin} {
		if word == r.String() {
			return r, nil
		}
	}
	return 0, fmt.Errorf("%w: %.40q is not one of read, write, admin", ErrInvalid, word)
}

// Errors may be wrapped with details; use errors.Is.
var (
	ErrNoLogin  = errors.New("authentication required")
	ErrBadLogin = errors.New("wrong user name or password")
	ErrTooFast  = errors.New("too many failed logins; try again later")
	ErrDenied   = errors.New("permission denied")
	ErrInvalid  = errors.New("invalid user")
)

// DefaultNamespace is how users write the one that the engine calls "".
const DefaultNamespace = "/"

// ShowNamespace is the name of one of the engine's namespaces for users.
func ShowNamespace(namespace string) string {
	if namespace == "" {
		return DefaultNamespace
	}
	return namespace
}

// Grant gives one right on the names that match a pattern, in the namespaces that match another.
type Grant struct {
	Right              Right
	Namespace, Pattern string
}

// Grants are all that a user has.
type Grants []Grant

// Everything is those of an administrator of the whole broker.
func Everything() Grants { return Grants{{Admin, "*", "*"}} }

// in takes a namespace as the engine names it.
func (g *Grant) in(right Right, namespace string) bool {
	return (g.Right == Admin || g.Right&right != 0) && (g.Namespace == "*" || glob.Match(g.Namespace, ShowNamespace(namespace)))
}

// May reports whether they give a right on a name.
func (gs Grants) May(right Right, namespace, name string) bool {
	for i := range gs {
		if g := &gs[i]; g.in(right, namespace) && (g.Pattern == "*" || glob.Match(g.Pattern, name)) {
			return true
		}
	}
	return false
}

// MayAllOf reports whether they give a right on every name that a pattern could match.
func (gs Grants) MayAllOf(right Right, namespace, pattern string) bool {
	return slices.ContainsFunc(gs, func(g Grant) bool {
		prefix, isPrefix := strings.CutSuffix(g.Pattern, "*")
		plain := !strings.ContainsAny(prefix, `*?[\`)
		return g.in(right, namespace) && (g.Pattern == pattern || isPrefix && plain && strings.HasPrefix(pattern, prefix))
	})
}

// MayEnter reports whether they give any right at all in a namespace.
func (gs Grants) MayEnter(namespace string) bool { return gs.MaySomewhere(Any, namespace) }

// MaySomewhere reports whether they give a right on some name in a namespace.
func (gs Grants) MaySomewhere(right Right, namespace string) bool {
	return slices.ContainsFunc(gs, func(g Grant) bool { return g.in(right, namespace) })
}

// MayEverywhere reports whether they give a right on the whole broker.
func (gs Grants) MayEverywhere(right Right) bool {
	return slices.ContainsFunc(gs, func(g Grant) bool { return g.Namespace == "*" && g.Pattern == "*" && g.in(right, "") })
}
