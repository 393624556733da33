package shard

import (
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
)

// tokens is the texts that a client has been given numbers for. The table never forgets one, and
// once it is full other texts are sent as they are.
type tokens struct {
	byText map[string]token
	note   wire.Writer
}

type token struct {
	number int
	end    uint64 // of its definition, in the control channel
}

// Token returns a text's number if the client is known to have it, and sends it one if it has none.
func (c *conn) Token(text []byte) (number int, known bool) {
	t, control := &c.tokens, &c.channels.Out[wire.ControlChannel]
	c.shard.shared.private = true
	if token, ok := t.byText[string(text)]; ok {
		return token.number, token.end <= control.Delivered()
	}
	if len(text) < wire.MinTokenLength || len(text) > wire.MaxTokenLength || len(t.byText) == wire.MaxTokens {
		return 0, false
	}
	if t.byText == nil {
		t.byText = map[string]token{}
	}
	t.note.Reset()
	t.note.Note(wire.TokenControl, wire.Note{Text: string(text)})
	c.queue(wire.ControlChannel, t.note.Bytes())
	t.byText[string(text)] = token{len(t.byText), control.Queued()}
	return 0, false
}

// tokenise writes a message again with this connection's tokens.
func (c *conn) tokenise(m *rep.Message, data []byte) []byte {
	s := c.shard
	row, ok := s.rows[m.Layout]
	if !ok {
		row = m.NewRows(1)
		s.rows[m.Layout] = row
	}
	s.decoder.Reader = wire.NewReader(data)
	number, object := s.decoder.MessageHead(s.catalog)
	s.decoder.Fields(m.Layout, row, s.catalog.MaxObjectBytes, nil)
	s.encoder.Start(0)
	s.encoder.Tokens = c
	s.encoder.Message(number, object, m.Layout, row)
	row.Clear()
	return s.encoder.Bytes()
}
