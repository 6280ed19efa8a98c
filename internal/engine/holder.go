package engine

// Holder lets a public type own an engine without showing it to users: the type
// embeds a Holder, and other packages of this module get the engine from Held.
type Holder struct{ engine *Engine }

// Hold wraps an engine.
func Hold(e *Engine) Holder { return Holder{e} }

func (h Holder) held() *Engine { return h.engine }

// Held unwraps the engine of anything that embeds a Holder.
func Held(h interface{ held() *Engine }) *Engine { return h.held() }
