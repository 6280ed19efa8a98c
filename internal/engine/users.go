package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/codec"
)

const maxUsers, userCost = 10_000, 1024

// Directory is the users, for front ends to log clients in against.
func (e *Engine) Directory() *auth.Directory { return e.directory }

// Users lists them by name.
func (tx *Tx) Users() []*auth.User {
	tx.depends = tx.Position()
	return slices.SortedFunc(maps.Values(tx.engine.state.users), func(a, b *auth.User) int { return strings.Compare(a.Name, b.Name) })
}

// User is nil if there is none of that name.
func (tx *Tx) User(name string) *auth.User {
	tx.depends = tx.Position()
	return tx.engine.state.users[name]
}

// SetUser adds, replaces or, if u is nil, removes the user of a name, and ends that user's connections.
func (tx *Tx) SetUser(name string, u *auth.User) error {
	users := tx.engine.state.users
	others, governed := 0, u != nil && u.Grants.MayEverywhere(auth.Admin)
	for _, other := range users {
		if other.Name != name {
			others, governed = others+1, governed || other.Grants.MayEverywhere(auth.Admin)
		}
	}
	switch {
	case u == nil && tx.User(name) == nil:
		return ErrNoUser
	case !governed && (u != nil || others > 0):
		return fmt.Errorf("%w: one user must have the admin right on the whole broker, or nobody could manage the others", auth.ErrInvalid)
	case others >= maxUsers:
		return fmt.Errorf("%w: there are %d users, the most allowed", ErrTooLarge, maxUsers)
	}
	tx.emitShared(&userSet{name, u})
	tx.engine.directory.Replace(users)
	return nil
}

// userSet removes the user if it has none.
type userSet struct {
	name string
	user *auth.User
}

func (*userSet) kind() effectKind { return kindUserSet }

func (e *userSet) code(c *coder) {
	c.String(&e.name)
	present := e.user != nil
	if c.Bool(&present); !present {
		return
	}
	if c.Decoding() {
		e.user = &auth.User{Name: e.name}
	}
	c.grants(&e.user.Grants)
	for _, s := range []*auth.Secret{&e.user.SHA256, &e.user.SHA512} {
		number(c, &s.Iterations)
		for _, field := range []*[]byte{&s.Salt, &s.StoredKey, &s.ServerKey} {
			if c.Bytes(field); c.Decoding() {
				*field = slices.Clone(*field)
			}
		}
	}
}

func (c *coder) grants(grants *auth.Grants) {
	for i := range codec.Slice(&c.Codec, (*[]auth.Grant)(grants)) {
		g := &(*grants)[i]
		number(c, &g.Right)
		c.String(&g.Namespace)
		c.String(&g.Pattern)
	}
}

func (e *userSet) apply(st *state) {
	before := len(st.users)
	st.usersChanged = true
	if delete(st.users, e.name); e.user != nil {
		st.users[e.name] = e.user
	}
	st.footprint += int64(len(st.users)-before) * userCost
}
