package bridge

import (
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
	"github.com/repnode/repnode/shard"
)

// seal checks a message, and returns what sends it.
func (b *Bridge) seal(s *pb.Send, now bool) (send func() error, err error) {
	m := b.messages[s.Type]
	if m == nil {
		return nil, refusef("no message is named %.200q; without from_clients, the Hello has %s", s.Type, listed(slices.Sorted(maps.Keys(b.messages)))).of(s.Object)
	}
	var to *node.Player
	if s.Player != nil {
		to, err = b.players.find(*s.Player)
	}
	if s.Object != 0 && err == nil {
		_, err = b.objects.find(s.Object)
	}
	if err == nil {
		_, err = m.check(s.Columns, 1, &b.objects)
	}
	if err != nil {
		return nil, refuse(err).of(s.Object)
	}
	value := reflect.New(m.typ)
	m.write(s.Columns, rows{value.UnsafePointer()}, &b.objects)
	sealed, err := m.node.Seal(b.objects.handle(s.Object), value)
	if bad, ok := errors.AsType[*wire.FieldError](err); ok {
		err = refuse(err).in(bad.Field)
	} else if errors.Is(err, core.ErrLimit) {
		err = refuse(err).in(new(rep.Poller).Largest(m.binding, value.UnsafePointer()))
	}
	if err != nil {
		return nil, refuse(err).of(s.Object)
	}
	return func() error {
		if s.Player != nil && to == nil {
			return nil
		}
		return sealed.Send(to, now)
	}, nil
}

// maxSends leaves a shard room for one tick's messages while it sends the last's. A shard without room
// drops its players, which would be too late for a refusal.
const maxSends = shard.OrderRoom / 2

func (t *transaction) send(s *pb.Send) error {
	if t.sends++; t.sends > maxSends {
		return refusef("a commit can send %d messages", maxSends).of(s.Object)
	}
	send, err := t.seal(s, false)
	t.later(send)
	return err
}

func (b *Bridge) sendNow(s *pb.Send) error {
	send, err := b.seal(s, true)
	if err != nil {
		return err
	}
	return send()
}

func (b *Bridge) rewind(id uint32, r *pb.Rewind) error {
	var c *class
	var past rows
	seen := map[uint32]bool{}
	for _, object := range r.Objects {
		o, err := b.objects.find(object)
		switch {
		case err != nil:
			return err
		case seen[object]: // or a small request could ask for any amount of memory
			return refusef("it is named twice").of(object)
		case c != nil && o.class != c:
			return o.notOf(c)
		}
		value := reflect.New(o.class.typ).UnsafePointer()
		if c, seen[object], past = o.class, true, append(past, value); !c.core.Rewind(o.handle, core.Moment(r.Moment), value) {
			return refusef("its class, %s, has no rewind_ms", c.name()).of(object)
		}
	}
	answer := &pb.Rewound{Objects: r.Objects}
	if c != nil {
		fixed := c.only(func(f *field) bool { return !f.IsPart() })
		answer.Columns = fixed.read(fixed.columns(), past, &b.objects)
	}
	return b.answer(&pb.FromNode{Id: id, Body: &pb.FromNode_Rewound{Rewound: answer}})
}

func (b *Bridge) invite(id uint32, m *pb.Invite) error {
	var claims map[string]any
	if given := m.Who.GetClaimsJson(); given != "" {
		if err := json.Unmarshal([]byte(given), &claims); err != nil {
			return refusef("claims_json must be a JSON object: %w", err)
		}
	}
	join, err := b.node.Invite(m.Who.GetName(), claims)
	if err != nil {
		return refuse(err)
	}
	if query := b.browserQuery(); query != "" {
		join += "?" + query
	}
	return b.answer(&pb.FromNode{Id: id, Body: &pb.FromNode_Invitation{Invitation: &pb.Invitation{Join: join}}})
}

func (b *Bridge) record(file string) (err error) {
	var next *node.Recording
	switch {
	case file == "":
	case b.config.Recordings == "":
		return refusef("the node has no directory for recordings")
	case !filepath.IsLocal(file) || filepath.Base(file) != file:
		return refusef("%.200q is not the plain name of a file", file)
	default:
		if next, err = b.node.Record(filepath.Join(b.config.Recordings, file)); err != nil {
			return refuse(err)
		}
	}
	b.endRecording()
	b.recording = next
	return nil
}

func (b *Bridge) endRecording() {
	if b.recording == nil {
		return
	}
	if err := b.recording.Close(); err != nil {
		b.noteFault(err)
	}
	b.recording = nil
}
