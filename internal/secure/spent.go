package secure

import "maps"

// Spent is the tokens that a gate has seen used. The zero value has none.
type Spent struct{ tokens map[digest]tokenUse }

// Spent returns a copy of what the gate must not take again.
func (g *Gate) Spent() Spent {
	tokens := maps.Clone(g.tokens)
	maps.DeleteFunc(tokens, func(_ digest, use tokenUse) bool { return !use.spent })
	return Spent{tokens}
}

// Inherit has the gate refuse what another has spent, until that expires.
func (g *Gate) Inherit(s Spent) { maps.Copy(g.tokens, s.tokens) }
