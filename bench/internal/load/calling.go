package load

// Calling is a Link to a client library. It is given bodies end to end, and
// returns once the server has acknowledged them all.
type Calling func(bodies []byte) error

// AppendPublish leaves the encoding to the library.
func (Calling) AppendPublish(dst []byte, _ int, body []byte) []byte { return append(dst, body...) }

// Send makes the call.
func (c Calling) Send(bodies []byte) error { return c(bodies) }

// Acks has nothing left to wait for.
func (Calling) Acks(limit int) (int, error) { return limit, nil }
