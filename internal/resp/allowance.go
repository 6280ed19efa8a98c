package resp

// allowance is the memory that a queue or a set of watched keys gets outside
// the budget, so that small transactions can drain a broker that has spent it.
const allowance = 64 << 10

func beyondAllowance(bytes int64) int64 { return max(0, bytes-allowance) }

// charge adds more to *bytes, if limit and the budget allow.
func (c *conn) charge(what string, bytes *int64, more, limit int64) error {
	if *bytes+more > limit {
		return errorf("ERR %s would take more than the limit of %d bytes", what, limit)
	}
	if due := beyondAllowance(*bytes+more) - beyondAllowance(*bytes); due > 0 && !c.server.engine.Memory().TryCharge(due) {
		return errorf("OOM the memory budget has no room for %s", what)
	}
	*bytes += more
	return nil
}

func (c *conn) uncharge(bytes *int64, less int64) {
	c.server.engine.Memory().Release(beyondAllowance(*bytes) - beyondAllowance(*bytes-less))
	*bytes -= less
}

func (c *conn) refund(bytes int64) { c.server.engine.Memory().Release(beyondAllowance(bytes)) }
