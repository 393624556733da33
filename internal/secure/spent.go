package secure

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"time"
)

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

// spentSize is that of a token's record: the hash of its id, and the Unix second until which it is kept.
const spentSize = sha256.Size + 8

// AppendSpent appends a record for each token. It is no method, since games see the type.
func AppendSpent(dst []byte, s Spent) []byte {
	for token, use := range s.tokens {
		dst = binary.BigEndian.AppendUint64(append(dst, token[:]...), uint64(use.until.Unix()))
	}
	return dst
}

// ParseSpent reads such records. It leaves out those that have expired, and a last one that was cut short.
func ParseSpent(now time.Time, records []byte) Spent {
	s := Spent{map[digest]tokenUse{}}
	for ; len(records) >= spentSize; records = records[spentSize:] {
		if until := time.Unix(int64(binary.BigEndian.Uint64(records[sha256.Size:])), 0); until.After(now) {
			s.tokens[digest(records)] = tokenUse{spent: true, until: until}
		}
	}
	return s
}
