package shard

import "github.com/repnode/repnode/internal/wire"

// sharedRecords is this tick's records that are the same for many connections. An object that is new is
// so to all who are near, and a collection costs far more to search for changes than to copy.
type sharedRecords struct {
	table   [512]sharedRecord // by object index
	bytes   []byte
	tick    uint64 // of bytes
	encoder wire.Encoder
	private bool // what is being encoded depends on the connection
}

type sharedRecord struct {
	recordKey
	at   uint32
	bits uint16 // zero if it cannot be shared
}

// recordKey is all that a record depends on, for a player who does not own its object.
type recordKey struct {
	tick, id uint64
	base     uint64 // unless it is whole
	whole    bool
	complete bool
}

// encodeShared is encodeObject, done once for all who need the same.
func (c *conn) encodeShared(e *wire.Encoder, s *slot) {
	sh, tick := &c.shard.shared, c.shard.frame.Tick
	key := recordKey{tick: tick, id: s.id, whole: s.in(s.word.fresh)}
	if !key.whole {
		key.base, key.complete = s.base, s.reshapedAt > s.base
	}
	r := &sh.table[s.index%uint32(len(sh.table))]
	if r.recordKey != key {
		if sh.tick != tick {
			sh.tick, sh.bytes = tick, sh.bytes[:0]
		}
		sh.encoder.Start(8 * wire.MaxPayload)
		sh.private, *r = false, sharedRecord{recordKey: key, at: uint32(len(sh.bytes))}
		if c.encodeObject(&sh.encoder, s); !sh.private && !sh.encoder.Over() {
			r.bits = uint16(sh.encoder.Len())
			sh.bytes = append(sh.bytes, sh.encoder.Bytes()...)
		} else if !sh.encoder.Over() { // it is right for this connection, if for no other
			e.AppendFrom(&sh.encoder.Writer)
			return
		}
	}
	if r.bits == 0 {
		c.encodeObject(e, s)
	} else {
		e.Append(sh.bytes[r.at:cap(sh.bytes)], int(r.bits))
	}
}

// worthSharing reports whether a record is dear to encode, or is likely to be wanted by others in this tick.
func (c *conn) worthSharing(s *slot) bool {
	w := s.word
	if w.class.Layout.Parts > 0 || s.in(w.detail) {
		return true
	}
	if !s.in(w.fresh) {
		return false
	}
	o := c.shard.frame.Object(s.index)
	return o.Links != nil || len(w.class.Layout.Fields) > 8 || max(o.Born, o.Rescoped) > c.shard.seen
}
