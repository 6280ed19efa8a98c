package web

import (
	"net/http"
	"slices"

	"github.com/sluice/sluice/internal/auth"
	"github.com/sluice/sluice/internal/web/api"
)

// connections leaves out HTTP, whose visits are single requests.
func (s *Server) connections() []*auth.Visit {
	return slices.DeleteFunc(s.engine.Directory().Visits(), func(v *auth.Visit) bool { return v.Protocol == Protocol })
}

func listConnections(c *call, in *api.Page) (list api.ConnectionList, err error) {
	if err := c.user.CheckEverywhere(auth.Read); err != nil {
		return list, err
	}
	all := slices.DeleteFunc(each(c.connections(), func(v *auth.Visit) api.Connection {
		shown := api.Connection{ID: v.ID, Protocol: v.Protocol, Address: v.Remote, Name: v.Name(), Since: v.Since.UTC()}
		if u := v.User(); u != nil {
			shown.User = u.Name
		}
		return shown
	}), func(v api.Connection) bool { return !matches(in, v.Protocol, v.Address, v.User, v.Name) })
	list.Total = len(all)
	list.Connections, err = pageOf(in, all, func(v *api.Connection) api.Connection { return *v })
	return list, err
}

func closeConnection(c *call, in *api.ConnectionRef) (none api.None, err error) {
	if err := c.user.CheckEverywhere(auth.Admin); err != nil {
		return none, err
	}
	for _, v := range c.connections() {
		if v.ID == in.ID {
			v.Close()
			return none, nil
		}
	}
	return none, refuse(http.StatusNotFound, "there is no connection %d", in.ID)
}
