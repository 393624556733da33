package bridge

import (
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// decoder reads a game's messages. The library allocates for every list, so what a game sends in each
// tick, a Begin and updates of numbers, is read here into memory that is used again. Each function takes only
// the usual encoding and leaves any other to the library, against which a test holds it.
//
// A message is valid until the next is decoded.
type decoder struct {
	strict
	message pb.FromGame
	begin   pb.FromGame_Begin
	body    pb.FromGame_Commit
	commit  pb.Commit
	updates recycled[update]
	columns recycled[pb.Column]

	floats  []float32
	doubles []float64
	ints    []int32
	uints   []uint32
	longs   []int64
	ulongs  []uint64
	bools   []bool
}

type update struct {
	change pb.Change
	what   pb.Change_Update
	update pb.Update
}

type recycled[T any] struct {
	all  []*T
	used int
}

func (r *recycled[T]) next() *T {
	if r.used++; r.used > len(r.all) {
		r.all = append(r.all, new(T))
	}
	return r.all[r.used-1]
}

// reset lets go of what the last message did not need.
func (r *recycled[T]) reset() {
	const spare = 1024
	r.all, r.used = slices.Delete(r.all, min(len(r.all), r.used+spare), len(r.all)), 0
}

// decode returns as much as it could read, even with an error.
func (d *decoder) decode(data []byte) (*pb.FromGame, error) {
	var id uint64
	var body item
	bodies, usual := 0, true
	for f := range items(data) {
		switch {
		case f.is(1, protowire.VarintType):
			id = f.varint
		case f.is(3, protowire.BytesType) && len(f.bytes) == 0, f.is(4, protowire.BytesType):
			body, bodies = f, bodies+1
		default:
			usual = false
		}
	}
	if d.room = maxParts; !usual || bodies != 1 {
		m := &pb.FromGame{Id: uint32(id)}
		return m, d.unmarshal(data, m)
	}
	if d.message.Id = uint32(id); body.number == 3 {
		if d.message.Body = &d.begin; d.begin.Begin == nil {
			d.begin.Begin = new(pb.Begin)
		}
		return &d.message, nil
	}
	d.message.Body, d.body.Commit = &d.body, &d.commit
	return &d.message, d.decodeCommit(body.bytes)
}

func (d *decoder) decodeCommit(data []byte) error {
	d.updates.reset()
	d.columns.reset()
	d.floats, d.doubles, d.ints, d.uints = d.floats[:0], d.doubles[:0], d.ints[:0], d.uints[:0]
	d.longs, d.ulongs, d.bools = d.longs[:0], d.ulongs[:0], d.bools[:0]
	c := &d.commit
	clear(c.Changes)
	c.Tick, c.Changes = 0, c.Changes[:0]
	for f := range items(data) {
		switch {
		case f.is(1, protowire.VarintType):
			c.Tick = f.varint
		case f.is(2, protowire.BytesType):
			change, err := d.decodeChange(f.bytes)
			if err != nil {
				return refuse(err).at(len(c.Changes), kindOf(change))
			}
			c.Changes = append(c.Changes, change)
		default:
			return d.unmarshal(data, c)
		}
	}
	return nil
}

func (d *decoder) decodeChange(data []byte) (*pb.Change, error) {
	if err := d.spend(); err != nil {
		return new(pb.Change), err
	}
	if f, rest := cut(data); len(rest) == 0 && f.is(1, protowire.BytesType) {
		u := d.updates.next()
		u.change.What, u.what.Update = &u.what, &u.update
		if usual, err := d.decodeUpdate(f.bytes, &u.update); usual {
			return &u.change, err
		}
	}
	change := new(pb.Change)
	return change, d.unmarshal(data, change)
}

func (d *decoder) decodeUpdate(data []byte, u *pb.Update) (usual bool, err error) {
	u.Objects, u.Columns = nil, u.Columns[:0]
	for f := range items(data) {
		switch {
		case f.is(1, protowire.BytesType) && u.Objects == nil:
			if !varints(f.bytes, &u.Objects, &d.uints) {
				return false, nil
			}
		case f.is(2, protowire.BytesType):
			c := d.columns.next()
			if u.Columns, err = append(u.Columns, c), d.spend(); err == nil && !d.decodeColumn(f.bytes, c) {
				err = d.unmarshal(f.bytes, c)
			}
			if err != nil {
				return true, refuse(err).of(first(u.Objects)).in(c.Field)
			}
		default:
			return false, nil
		}
	}
	return true, nil
}

func first(ids []uint32) uint32 {
	if len(ids) == 0 {
		return 0
	}
	return ids[0]
}

// decodeColumn takes a name and then one packed list of numbers.
func (d *decoder) decodeColumn(data []byte, c *pb.Column) (usual bool) {
	name, data := cut(data)
	list, data := cut(data)
	if !name.is(1, protowire.BytesType) || !utf8.Valid(name.bytes) {
		return false
	}
	field := c.Field
	if field != string(name.bytes) { // it is mostly the same as in the last tick
		field = string(name.bytes)
	}
	proto.Reset(c)
	if c.Field = field; list.typ != protowire.BytesType || len(data) > 0 {
		return false
	}
	switch data := list.bytes; list.number {
	case 2:
		c.Floats = extend(&d.floats, len(data)/4)
		for i := range c.Floats {
			c.Floats[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i : 4*i+4]))
		}
		return len(data)%4 == 0
	case 3:
		c.Doubles = extend(&d.doubles, len(data)/8)
		for i := range c.Doubles {
			c.Doubles[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i : 8*i+8]))
		}
		return len(data)%8 == 0
	case 4:
		usual = varints(data, &c.Ints, &d.ints)
		for i, v := range c.Ints {
			c.Ints[i] = int32(protowire.DecodeZigZag(uint64(uint32(v))))
		}
		return usual
	case 5:
		return varints(data, &c.Uints, &d.uints)
	case 6:
		usual = varints(data, &c.Longs, &d.longs)
		for i, v := range c.Longs {
			c.Longs[i] = protowire.DecodeZigZag(uint64(v))
		}
		return usual
	case 7:
		return varints(data, &c.Ulongs, &d.ulongs)
	case 8:
		c.Bools = extend(&d.bools, len(data))
		for i, b := range data {
			c.Bools[i] = b != 0
		}
		return !slices.ContainsFunc(data, func(b byte) bool { return b > 1 })
	default:
		return false
	}
}

// extend returns n more elements of a slice. Those that it returned before stay as they are.
func extend[T any](arena *[]T, n int) []T {
	from := len(*arena)
	*arena = slices.Grow(*arena, n)[:from+n]
	return (*arena)[from : from+n : from+n]
}

// varints reads a packed list, and reports whether it was well formed.
func varints[T int32 | uint32 | int64 | uint64](data []byte, to, arena *[]T) bool {
	list, count := extend(arena, len(data)), 0
	for i := 0; i < len(data); count++ {
		switch {
		case data[i] < 0x80:
			list[count], i = T(data[i]), i+1
		case i+1 < len(data) && data[i+1] < 0x80:
			list[count], i = T(data[i]&0x7f)|T(data[i+1])<<7, i+2
		default:
			v, n := protowire.ConsumeVarint(data[i:])
			if n < 0 {
				return false
			}
			list[count], i = T(v), i+n
		}
	}
	*to, *arena = list[:count:count], (*arena)[:len(*arena)-len(data)+count]
	return true
}
