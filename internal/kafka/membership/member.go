package membership

import (
	"slices"
	"time"
)

type member struct {
	id         string
	request    Join
	assignment []byte
	// joined and synced are set while it waits for those answers.
	joined    chan Joined
	synced    chan Synced
	heardAt   time.Time
	timer     *time.Timer
	footprint int
}

func (m *member) touch() { m.heardAt = time.Now() }

func (m *member) answerJoin(answer Joined) {
	if m.touch(); m.joined != nil {
		m.joined <- answer
		m.joined = nil
	}
}

func (m *member) answerSync(answer Synced) {
	if m.touch(); m.synced != nil {
		m.synced <- answer
		m.synced = nil
	}
}

func (m *member) metadata(protocol string) ([]byte, bool) {
	i := slices.IndexFunc(m.request.Protocols, func(p Protocol) bool { return p.Name == protocol })
	if i < 0 {
		return nil, false
	}
	return m.request.Protocols[i].Metadata, true
}

// sizeWith is what the member would be charged with an assignment.
func (m *member) sizeWith(assignment []byte) int {
	return memberCost + len(m.id) + m.request.size() + len(assignment)
}
