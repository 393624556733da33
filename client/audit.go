package client

import "github.com/repnode/repnode/internal/wire"

// maxAnswers is how many audits are answered between two flushes.
const maxAnswers = 8

// answerAudit sums the objects that the node asks about, as the mirror has them at the packet's tick.
func (c *Client) answerAudit(r *wire.Reader, tick uint64) {
	l, audit := &c.link, wire.ReadAudit(r)
	if r.Failed() || len(l.checksums) == maxAnswers {
		return
	}
	answer := wire.Checksums{Tick: uint16(tick)}
	for i, number := range audit.Slots[:audit.Count] {
		s := c.mirror.slots.Peek(number)
		if audit.JustSent>>i&1 != 0 && (s == nil || s.tick != tick) {
			continue
		}
		if s != nil && s.object != nil {
			l.summer.Add(s.object.id, s.object.layout, s.object.row, wire.AllFields)
			for _, child := range s.object.children() {
				l.summer.Add(child.id, child.layout, child.row, wire.AllFields)
			}
		}
		answer.Sums[i], _ = l.summer.Sum()
		answer.Answered |= 1 << i
	}
	l.checksums = append(l.checksums, answer)
}

func (l *link) writeChecksums(p *wire.Packer) {
	for i := range l.checksums {
		var body wire.Writer
		l.checksums[i].Write(&body)
		p.Extension(wire.ChecksumsExtension, &body)
	}
	l.checksums = l.checksums[:0]
}
