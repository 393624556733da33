package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// refusal is an error of the game's making. It has changed nothing, and the link goes on.
type refusal struct {
	cause  error
	change *uint32
	what   string // kind of change
	object uint32
	field  string
}

func refusef(format string, args ...any) *refusal {
	return &refusal{cause: fmt.Errorf(format, args...)}
}

// refuse returns err as a refusal, to which each caller on the way up adds what it knows of the place.
func refuse(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	return &refusal{cause: err}
}

func (r *refusal) of(object uint32) *refusal {
	r.object = cmp.Or(r.object, object)
	return r
}

// in puts the name of a field in front of that of the element's field, if there is one.
func (r *refusal) in(field string) *refusal {
	r.field = strings.Trim(field+"."+r.field, ".")
	return r
}

func (r *refusal) at(change int, what string) *refusal {
	r.change, r.what = new(uint32(change)), what
	return r
}

func (r *refusal) Unwrap() error { return r.cause }

func (r *refusal) Error() string {
	var place []string
	if r.change != nil {
		place = append(place, strings.TrimSuffix(fmt.Sprintf("change %d (%s)", *r.change, r.what), " ()"))
	}
	if r.object != 0 {
		place = append(place, fmt.Sprint("object ", r.object))
	}
	if r.field != "" {
		place = append(place, fmt.Sprintf("field %.200q", r.field))
	}
	if place == nil {
		return reword(r.cause)
	}
	return strings.Join(place, ", ") + ": " + reword(r.cause)
}

func (r *refusal) message(id uint32, tick uint64) *pb.FromNode {
	return &pb.FromNode{Id: id, Body: &pb.FromNode_Refusal{Refusal: &pb.Refusal{
		Text: text(r.Error()), Change: r.change, Object: r.object, Field: text(r.field), Tick: tick,
	}}}
}

func (b *Bridge) refusal(id uint32, err error) *pb.FromNode {
	return refuse(err).message(id, b.node.World().Tick())
}

// listed quotes the first of some names.
func listed(names []string) string {
	const most = 20
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, "…")
	}
	return cmp.Or(strings.Join(quoted, ", "), "none")
}

// text makes a string fit for Protocol Buffers, which will not carry what is not UTF-8.
func text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// pick returns the counterpart of an enum's value.
func pick[E interface {
	~int32
	fmt.Stringer
}, T any](what string, value E, counterparts ...T) (none T, err error) {
	if value < 0 || int(value) >= len(counterparts) {
		return none, refusef("%v is not %s", value, what)
	}
	return counterparts[value], nil
}
