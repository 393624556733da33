package client

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
)

// receive takes in one datagram, and decrypts it in place.
func (c *Client) receive(now, arrival time.Duration, datagram []byte) {
	if c.now, c.link.arrival = now, arrival; c.closed {
		return
	}
	plain, refused := c.link.open(now, datagram)
	switch {
	case refused != nil:
		c.fail(refused)
	case plain != nil:
		c.stats.Packets++
		c.stats.Bytes += uint64(len(plain))
		if c.tap != nil {
			c.tap(now, c.link.session.ID(), plain)
		}
		c.readPacket(plain)
		c.drainChannels()
	}
}

func (c *Client) readPacket(plain []byte) {
	l, d := &c.link, &c.mirror.packet
	d.Reader = wire.NewReader(plain)
	header := wire.ReadNodeHeader(&d.Reader)
	if !l.heard { // until the welcome gives the rest of the tick
		l.heard, l.tick = true, 1<<32|uint64(header.Tick)
	}
	tick := wire.Expand(header.Tick, l.tick)
	c.clock.count(header.Seq)
	late := tick < l.tick
	l.tick = max(l.tick, tick)

	for section := d.Section(); section != wire.End && !c.closed && l.heard; section = d.Section() {
		if late && (section == wire.Record || section == wire.Motion) {
			break
		}
		c.readSection(d, section, tick)
	}
	switch {
	case d.Failed():
		_ = c.incompatible("the node sent a malformed packet")
	case late: // only what was applied is acknowledged
		c.stats.Late++
	case !c.closed && l.heard:
		l.acknowledge(c.now, header.Seq)
	}
}

func (c *Client) readSection(d *wire.Decoder, section wire.Section, tick uint64) {
	if !c.greeted && (section == wire.Record || section == wire.Motion || section == wire.Unreliable) {
		d.Fail()
		return
	}
	switch section {
	case wire.Record:
		c.mirror.readRecord(d, tick)
	case wire.Motion:
		c.mirror.readMotion(d, tick)
	case wire.Segment:
		c.link.channels.ReadSegment(d)
	case wire.SegmentAck:
		c.link.channels.ReadAck(d, c.now)
	case wire.Unreliable:
		if message := d.Blob(wire.MaxPayload); !d.Failed() && !c.deliver(message) {
			c.stats.Cancelled++
		}
	case wire.Close:
		if reason := d.Close(); !d.Failed() {
			if c.drainChannels(); reason.Cause == TimedOut {
				c.timeOut(reason)
			} else {
				c.fail(reason)
			}
		}
	default:
		number, body := d.Extension()
		switch r := wire.NewReader(body); {
		case number == wire.PongExtension && c.greeted:
			if pong := wire.ReadPong(&r); !r.Failed() {
				c.clock.measure(c.link.arrival, tick, pong)
			}
		case number == wire.AuditExtension && c.greeted && tick == c.link.tick: // and so not late
			c.answerAudit(&r, tick)
		}
	}
}

// drainChannels acts on the reliable messages that are whole.
func (c *Client) drainChannels() {
	c.drain(wire.ControlChannel, wire.MaxUnitSize, (*Client).control)
	if c.greeted {
		limit := wire.MaxEncodedSize(c.catalog.MaxObjectBytes)
		c.drain(wire.ReliableChannel, limit, (*Client).deliver)
		c.drain(wire.BulkChannel, limit, (*Client).deliver)
	}
}

// drain offers a channel's messages to take, until it has none or take must wait.
func (c *Client) drain(channel, limit int, take func(*Client, []byte) bool) {
	for in := &c.link.channels.In[channel]; !c.closed; in.Take() {
		message, err := in.Peek(limit)
		if err != nil {
			_ = c.incompatible("from the node: %v", err)
		}
		if message == nil || !take(c, message) {
			return
		}
	}
}

func (c *Client) control(message []byte) bool {
	d := &c.mirror.message
	d.Reader = wire.NewReader(message)
	switch kind := d.Control(); {
	case d.Failed() || (kind == wire.WelcomeControl) == c.greeted:
		d.Fail()
	case kind == wire.WelcomeControl:
		c.greet(message[1:])
	case kind == wire.UnitControl:
		c.mirror.readRecord(d, d.Unit())
	case kind == wire.TokenControl && len(d.Tokens) < wire.MaxTokens:
		d.Tokens = append(d.Tokens, []byte(d.Note().Text))
		c.mirror.packet.Tokens = d.Tokens
	case kind == wire.TickRateControl:
		c.welcome.TickRate = int(min(max(d.Note().Number, 1), maxTickRate))
		c.clock.setRate(c.now, c.welcome.TickRate)
	}
	if d.Failed() {
		_ = c.incompatible("the node sent a malformed control message")
	}
	return true
}

// maxTickRate is more than any node has.
const maxTickRate = 1000

// greet reads the welcome, and binds the types that were registered before it.
func (c *Client) greet(data []byte) {
	var welcome wire.Welcome
	resumed, err := c.catalog != nil, json.Unmarshal(data, &welcome)
	switch {
	case err != nil:
	case welcome.TickRate < 1 || welcome.TickRate > maxTickRate:
		err = fmt.Errorf("%d is not a tick rate", welcome.TickRate)
	case !resumed:
		c.catalog, err = rep.ParseCatalog(welcome.Catalog)
	}
	if err != nil {
		_ = c.incompatible("the node's welcome: %v", err)
		return
	}
	welcome.Catalog = nil
	c.welcome, c.greeted, c.link.tick = welcome, true, wire.Expand(uint16(c.link.tick), welcome.Tick)
	if c.clock.rate = float64(welcome.TickRate); resumed {
		c.resume()
		return
	}
	c.mirror.classes, c.byNumber = make([]*typedClass, len(c.catalog.Classes)), make([]*handler, len(c.catalog.Messages))
	// A type that does not fit closes the client, which is how the game hears of it.
	for _, l := range c.catalog.Classes {
		if class := c.classes[l.Name]; class != nil {
			_ = c.bindClass(class)
		}
	}
	for _, m := range c.catalog.Messages {
		if h := c.handlers[m.Name]; h != nil {
			_ = c.bindHandler(h)
		}
	}
}
