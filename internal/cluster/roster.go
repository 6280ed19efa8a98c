package cluster

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	pb "go.etcd.io/raft/v3/raftpb"
)

// MaxMembers bounds the nodes of a cluster.
const MaxMembers = 9

// ErrRefused is a change of members that is wrong, or unsafe now.
var ErrRefused = errors.New("refused")

// member is a place in the cluster. Until a node takes it, it has no ID.
type member struct {
	Name, Address string
	// Number never changes, and Kafka is where that protocol's clients find it.
	Number int32
	Kafka  string
	ID     uint64
	Voter  bool
	// Rebuilding means that it has had a vote, and is to have it again.
	Rebuilding bool
}

// roster never changes. Every change of members carries the whole next one.
type roster struct {
	Members []member
	// Forming means that not all the first members vote yet, so nothing is served.
	Forming bool
}

func (r *roster) find(match func(*member) bool) *member {
	for i := range r.Members {
		if match(&r.Members[i]) {
			return &r.Members[i]
		}
	}
	return nil
}

func (r *roster) named(name string) *member {
	return r.find(func(m *member) bool { return m.Name == name })
}

func (r *roster) withID(id uint64) *member {
	return r.find(func(m *member) bool { return id != 0 && m.ID == id })
}

// with adds a member, or replaces the one of its name.
func (r *roster) with(m member) *roster {
	next := r.without(m.Name)
	for m.Number = max(m.Number, 1); next.find(func(other *member) bool { return other.Number == m.Number }) != nil; {
		m.Number++
	}
	next.Members = append(next.Members, m)
	slices.SortFunc(next.Members, func(a, b member) int { return strings.Compare(a.Name, b.Name) })
	next.Forming = r.Forming && next.voters() < len(next.Members)
	return next
}

func (r *roster) without(name string) *roster {
	return &roster{slices.DeleteFunc(slices.Clone(r.Members), func(m member) bool { return m.Name == name }), r.Forming}
}

func (r *roster) voters() (count int) {
	for _, m := range r.Members {
		if m.Voter {
			count++
		}
	}
	return count
}

func (r *roster) confState() *pb.ConfState {
	state := pb.EnsureConfState(nil)
	for _, m := range r.Members {
		if m.Voter {
			state.Voters = append(state.Voters, m.ID)
		} else if m.ID != 0 {
			state.Learners = append(state.Learners, m.ID)
		}
	}
	return state
}

// CheckPeer checks a node's name and its address.
func CheckPeer(name, address string) error {
	const legal = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if name == "" || len(name) > 64 || strings.Trim(name, legal) != "" || strings.Trim(name, ".") == "" {
		return fmt.Errorf("%.70q is not a node's name: 1 to 64 of the ASCII letters, digits, '.', '_' and '-'", name)
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" || len(address) > 300 || strings.Trim(port, "0") == "" || strings.Trim(port, "0123456789") != "" || net.ParseIP(host).IsUnspecified() {
		return fmt.Errorf("%.70q is not a host:port at which the others can reach node %s", address, name)
	}
	return nil
}
