package ledger

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strconv"
)

// Serial numbers a ledger's messages in the order in which they were made.
type Serial int

// Message is published at most once, so that every copy of it can be accounted for.
type Message struct {
	Key  string
	Body []byte
}

// message can be made again from its serial and size, so a ledger keeps no
// body and still notices a changed byte. The padding does not compress.
func (r Rules) message(s Serial, padding int) Message {
	head := fmt.Appendf(nil, "%d %s ", s, r.Origin)
	body := make([]byte, len(head)+padding)
	copy(body, head)
	_, _ = rand.NewChaCha8(sha256.Sum256(head)).Read(body[len(head):]) // never fails
	return Message{Key: "k" + strconv.Itoa(int(s)%r.Keys), Body: body}
}

// serial is what the message claims to be.
func (m Message) serial() (Serial, bool) {
	digits, _, _ := bytes.Cut(m.Body, []byte(" "))
	n, err := strconv.ParseUint(string(digits), 10, 31)
	return Serial(n), err == nil
}
