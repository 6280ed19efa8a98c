package journal

type discard struct {
	progress
	appended Position
}

// Discard returns a journal that commits each record at once and keeps none.
// Its first record follows after.
func Discard(after Position) Journal {
	d := &discard{appended: after}
	d.advance(after)
	return d
}

func (d *discard) Append([]byte) Position {
	d.appended++
	d.advance(d.appended)
	return d.appended
}

func (*discard) Written() int64 { return 0 }

func (*discard) Release(Position) {}

func (d *discard) Close() error {
	d.finish()
	return nil
}
