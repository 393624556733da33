package bridge

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	// Two bytes can be a message that takes hundreds to hold, so those inside one are counted.
	maxParts      = 1 << 20
	maxHelloParts = 1 << 16
	maxNesting    = 64
)

// strict unmarshals as the library does, but refuses what that would pass over in silence: a field that
// bridge.proto lacks, or one of the wrong wire type. Either would be a change that the game lost.
type strict struct {
	room int // for messages inside this one
}

func (s *strict) unmarshal(data []byte, m proto.Message) error {
	if err := s.check(data, m.ProtoReflect().Descriptor(), 0); err != nil {
		return err
	}
	if err := proto.Unmarshal(data, m); err != nil {
		return refusef("the %s is malformed: %w", m.ProtoReflect().Descriptor().Name(), err)
	}
	return nil
}

func (s *strict) spend() error {
	if s.room--; s.room < 0 {
		return refusef("the message has too many others inside it: put objects that have the same columns together")
	}
	return nil
}

func (s *strict) check(data []byte, of protoreflect.MessageDescriptor, depth int) error {
	if depth > maxNesting {
		return refusef("messages nest more than %d deep", maxNesting)
	}
	for f := range items(data) {
		switch known := of.Fields().ByNumber(f.number); {
		case f.number == 0:
			return refusef("the %s is cut short, or is not Protocol Buffers", of.Name())
		case known == nil:
			return refusef("this node's %s has no field with the number %d", of.Name(), f.number)
		case f.typ != wireType(known.Kind()) && (f.typ != protowire.BytesType || !known.IsList()):
			return refusef("%s.%s has the wrong wire type", of.Name(), known.Name())
		case known.Message() != nil:
			if err := s.spend(); err != nil {
				return err
			}
			if err := s.check(f.bytes, known.Message(), depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// wireType knows the kinds that bridge.proto has.
func wireType(k protoreflect.Kind) protowire.Type {
	switch k {
	case protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	default:
		return protowire.VarintType
	}
}

// item is a field as it is on the wire. Its number is zero if it is malformed.
type item struct {
	number protowire.Number
	typ    protowire.Type
	varint uint64
	bytes  []byte
}

func (f item) is(number protowire.Number, typ protowire.Type) bool {
	return f.number == number && f.typ == typ
}

// cut returns the first field of a message, and the rest.
func cut(data []byte) (f item, rest []byte) {
	var n int
	if f.number, f.typ, n = protowire.ConsumeTag(data); n < 0 {
		return item{}, nil
	}
	switch data = data[n:]; f.typ {
	case protowire.VarintType:
		f.varint, n = protowire.ConsumeVarint(data)
	case protowire.BytesType:
		f.bytes, n = protowire.ConsumeBytes(data)
	default:
		n = protowire.ConsumeFieldValue(f.number, f.typ, data)
	}
	if n < 0 {
		return item{}, nil
	}
	return f, data[n:]
}

func items(data []byte) iter.Seq[item] {
	return func(yield func(item) bool) {
		for rest := data; len(rest) > 0; {
			var f item
			if f, rest = cut(rest); !yield(f) {
				return
			}
		}
	}
}
