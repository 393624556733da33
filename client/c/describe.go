//go:build cgo

package main

// #include "glue.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/repnode/repnode/internal/rep"
)

// maxMembers bounds a description with all its elements, which can name each other.
const maxMembers = 16 * rep.MaxFields

// bind reads the caller's description, and gives a handle to what is made of it.
func bind(name string, handle C.repnode_client, layout *C.const_struct, out *C.repnode_type, k kind,
	use func(n *named, s *rep.Struct, tag uint64) error,
) C.int32_t {
	if out != nil {
		*out = 0
	}
	return live(name, handle, aClient, func(owner *named) error {
		switch {
		case out == nil:
			return null("type")
		case layout == nil:
			return null("layout")
		case layout.name == nil:
			return null("the layout's name")
		}
		left := maxMembers
		s, err := readStruct(layout, 0, &left)
		if err != nil {
			return fmt.Errorf("%s: %w", C.GoString(layout.name), err)
		}
		n, tag := &named{session: owner.session, kind: k, size: s.Size}, newHandle()
		if err := use(n, s, tag); err != nil {
			return err
		}
		owner.give(tag, n)
		*out = C.repnode_type(tag)
		return nil
	})
}

func readStruct(from *C.repnode_struct, depth int, left *int) (*rep.Struct, error) {
	switch *left -= int(from.count); {
	case from.count > rep.MaxFields:
		return nil, fmt.Errorf("count is %d, and a struct can have %d members", from.count, rep.MaxFields)
	case *left < 0:
		return nil, fmt.Errorf("more than %d members in all", maxMembers)
	case depth > rep.MaxDepth:
		return nil, fmt.Errorf("collections nest more than %d deep", rep.MaxDepth)
	case from.members == nil && from.count > 0:
		return nil, errors.New("members is null")
	}
	s := &rep.Struct{Name: C.GoString(from.name), Size: int(from.size)}
	for i, m := range unsafe.Slice(from.members, from.count) {
		if m.name == nil {
			return nil, fmt.Errorf("the name of member %d is null", i)
		}
		member := rep.Member{Name: C.GoString(m.name), Type: rep.Flat(m._type), Offset: int(m.offset), Size: int(m.size)}
		if m.element != nil {
			var err error
			if member.Element, err = readStruct(m.element, depth+1, left); err != nil {
				return nil, fmt.Errorf("field %s: %w", member.Name, err)
			}
		}
		s.Members = append(s.Members, member)
	}
	return s, nil
}
