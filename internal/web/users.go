package web

import (
	"cmp"
	"net/http"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/web/api"
)

func showUser(u *auth.User) api.User {
	return api.User{Name: u.Name, Grants: each(u.Grants, func(g auth.Grant) api.Grant {
		return api.Grant{Right: g.Right.String(), Namespace: g.Namespace, Pattern: g.Pattern}
	})}
}

func listUsers(c *call, _ *api.None) (list api.UserList, err error) {
	if err := c.user.CheckEverywhere(auth.Admin); err != nil {
		return list, err
	}
	err = c.commit(func(tx *engine.Tx) error {
		list.Users = each(tx.Users(), showUser)
		return nil
	})
	return list, err
}

func setUser(c *call, in *api.SetUser) (shown api.User, err error) {
	err = c.user.CheckEverywhere(auth.Admin)
	var grants auth.Grants
	if in.Grants != nil {
		grants = each(*in.Grants, func(g api.Grant) auth.Grant {
			right, wrong := auth.ParseRight(g.Right)
			err = cmp.Or(err, wrong)
			namespace, wrong := auth.ParseNamespacePattern(g.Namespace)
			if wrong != nil {
				err = cmp.Or(err, invalid("%v", wrong))
			}
			return auth.Grant{Right: right, Namespace: namespace, Pattern: g.Pattern}
		})
	}
	var hashed *auth.User
	if err == nil && in.Password != nil {
		hashed, err = auth.NewUser(in.Name, *in.Password, nil)
	}
	if err != nil {
		return shown, err
	}
	err = c.commit(func(tx *engine.Tx) error {
		old := tx.User(in.Name)
		switch {
		case old != nil && in.Create:
			return refuse(http.StatusConflict, "there is a user %q already", in.Name)
		case old == nil && (hashed == nil || in.Grants == nil && !in.Create):
			return refuse(http.StatusNotFound, "there is no user %.128q; a new one needs a password and grants", in.Name)
		case old != nil && in.Grants == nil:
			grants = old.Grants
		}
		u, err := cmp.Or(hashed, old).WithGrants(grants)
		if err != nil {
			return err
		}
		shown = showUser(u)
		return tx.SetUser(u.Name, u)
	})
	if err == nil {
		c.options.Logger.Info("a user was set", "user", in.Name, "by", c.user.Name)
	}
	return shown, err
}

func deleteUser(c *call, in *api.UserRef) (none api.None, err error) {
	if err = c.user.CheckEverywhere(auth.Admin); err == nil {
		err = c.commit(func(tx *engine.Tx) error { return tx.SetUser(in.Name, nil) })
	}
	if err == nil {
		c.options.Logger.Info("a user was removed", "user", in.Name, "by", c.user.Name)
	}
	return none, err
}
