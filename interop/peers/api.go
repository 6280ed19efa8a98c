package peers

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

// ClusterStatus is one node's view of its cluster.
type ClusterStatus struct {
	Node, Leader string
	Term         uint64
	Members      []Member
}

// Member is a node as ClusterStatus lists it.
type Member struct {
	Name, Address string
	// Role is leader, voter, learner or invited.
	Role   string
	Active bool
	Lag    uint64
}

// Votes reports whether the named node is the leader, or a voter that is heard from.
func (s ClusterStatus) Votes(name string) bool {
	return slices.ContainsFunc(s.Members, func(m Member) bool {
		return m.Name == name && (m.Role == "leader" || m.Role == "voter" && m.Active)
	})
}

// API calls the HTTP listener of one Sluice node.
type API struct {
	Addr string
	// Client makes the requests. If nil, each has its own connection and 5 seconds.
	Client *http.Client
}

// StatusError is an HTTP answer other than a success.
type StatusError struct {
	Request, Body string
	Code          int
}

func (e *StatusError) Error() string { return fmt.Sprintf("%s: %d %s", e.Request, e.Code, e.Body) }

// Ready returns nil if the node knows a serving leader.
func (a API) Ready(ctx context.Context) error {
	return a.Call(ctx, http.MethodGet, "/readyz", nil, nil)
}

// Status returns the node's view of its cluster.
func (a API) Status(ctx context.Context) (status ClusterStatus, err error) {
	err = a.Call(ctx, http.MethodGet, "/api/v1/cluster", nil, &status)
	return status, err
}

// Add invites a node into the cluster.
func (a API) Add(ctx context.Context, name, peerAddr string) error {
	return a.Call(ctx, http.MethodPost, "/api/v1/cluster/members", map[string]string{"name": name, "address": peerAddr}, nil)
}

// Remove takes a node out of the cluster.
func (a API) Remove(ctx context.Context, name string) error {
	return a.Call(ctx, http.MethodDelete, "/api/v1/cluster/members/"+name, nil, nil)
}

// Transfer hands leadership to the named node.
func (a API) Transfer(ctx context.Context, to string) error {
	return a.Call(ctx, http.MethodPost, "/api/v1/cluster/transfer", map[string]string{"to": to}, nil)
}

// Call sends request as JSON and decodes the answer into reply. Either may be nil.
func (a API) Call(ctx context.Context, method, path string, request, reply any) error {
	var body bytes.Buffer
	if request != nil {
		if err := json.NewEncoder(&body).Encode(request); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://"+a.Addr+path, &body)
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	client := a.Client
	if client == nil {
		client = &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	answer, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
		return err
	case resp.StatusCode >= http.StatusMultipleChoices:
		return &StatusError{Request: method + " " + req.URL.String(), Code: resp.StatusCode, Body: string(bytes.TrimSpace(answer))}
	case reply != nil:
		return json.Unmarshal(answer, reply)
	}
	return nil
}
