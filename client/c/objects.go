//go:build cgo

package main

// #include "glue.h"
import "C"

import (
	"cmp"
	"encoding/json"
	"fmt"
	"unsafe"

	"github.com/repnode/repnode/internal/foreign"
	"github.com/repnode/repnode/internal/rep"
)

//export repnode_mirror
func repnode_mirror(handle C.repnode_client, layout *C.const_struct, flags C.uint32_t, out *C.repnode_type) C.int32_t {
	return bind("mirror", handle, layout, out, aClass, func(n *named, s *rep.Struct, tag uint64) (err error) {
		if unknown := flags &^ (C.REPNODE_INTERPOLATE | C.REPNODE_CHANGES | C.REPNODE_RESOLVES); unknown != 0 {
			return fmt.Errorf("flags has the unknown bits %#x", unknown)
		}
		n.class, err = n.Mirror(s, foreign.Hooks{
			Tag: tag, Interpolate: flags&C.REPNODE_INTERPOLATE != 0, Change: flags&C.REPNODE_CHANGES != 0, Resolve: flags&C.REPNODE_RESOLVES != 0,
		})
		return err
	})
}

func (n *named) checkRead(name string, moment C.uint32_t, value unsafe.Pointer, size C.uint32_t) error {
	if moment > C.REPNODE_PREDICTED {
		return fmt.Errorf("%d is not a moment", moment)
	}
	return checkValue(name, value, size, n.size)
}

func missing(object C.repnode_id) error {
	return fail(C.REPNODE_E_MISSING, "the client does not have object %d", object)
}

//export repnode_read
func repnode_read(class C.repnode_type, moment C.uint32_t, ids *C.repnode_id, values unsafe.Pointer, size, capacity C.uint32_t) C.int32_t {
	return joined("read", class, aClass, func(n *named) (int, error) {
		if capacity == 0 {
			return n.class.Len(), nil
		}
		if err := n.checkRead("values", moment, values, size); err != nil {
			return 0, err
		}
		var into []uint64
		if ids != nil {
			into = unsafe.Slice((*uint64)(unsafe.Pointer(ids)), capacity)
		}
		n.class.Read(foreign.Moment(moment), into, values, int(capacity))
		return n.class.Len(), nil
	})
}

//export repnode_get
func repnode_get(class C.repnode_type, moment C.uint32_t, object C.repnode_id, value unsafe.Pointer, size C.uint32_t) C.int32_t {
	return joined("get", class, aClass, func(n *named) (int, error) {
		err := n.checkRead("value", moment, value, size)
		if err == nil && !n.class.Get(uint64(object), foreign.Moment(moment), value) {
			err = fmt.Errorf("%w in this class", missing(object))
		}
		return 0, err
	})
}

//export repnode_get_info
func repnode_get_info(handle C.repnode_client, object C.repnode_id, out *C.repnode_info, size C.uint32_t) C.int32_t {
	return joined("get_info", handle, aClient, func(n *named) (int, error) {
		if err := checkValue("info", unsafe.Pointer(out), size, C.sizeof_repnode_info); err != nil {
			return 0, err
		}
		info, ok := n.Info(n.Resolve(uint64(object)))
		if !ok {
			return 0, missing(object)
		}
		store(out, C.repnode_info{
			class_name: n.text(info.Class), root: C.repnode_id(info.Root.ID()), static_id: C.uint64_t(info.Static), tick: C.uint64_t(info.Tick),
			owned: flag(info.Owned), children: C.uint32_t(len(info.Children)),
		})
		return 0, nil
	})
}

//export repnode_children
func repnode_children(handle C.repnode_client, object C.repnode_id, ids *C.repnode_id, capacity C.uint32_t) C.int32_t {
	return joined("children", handle, aClient, func(n *named) (int, error) {
		info, ok := n.Info(n.Resolve(uint64(object)))
		if !ok {
			return 0, missing(object)
		}
		children := make([]uint64, len(info.Children))
		for i, child := range info.Children {
			children[i] = child.ID()
		}
		return lendIDs(children, ids, capacity)
	})
}

//export repnode_find_static
func repnode_find_static(handle C.repnode_client, staticID C.uint64_t, out *C.repnode_id) C.int32_t {
	return joined("find_static", handle, aClient, func(n *named) (int, error) {
		if out == nil {
			return 0, null("object")
		}
		h, gone := n.Static(uint64(staticID))
		*out = C.repnode_id(h.ID())
		return int(flag(gone)), nil
	})
}

//export repnode_await
func repnode_await(handle C.repnode_client, object C.repnode_id, wanted C.uint32_t) C.int32_t {
	return joined("await", handle, aClient, func(n *named) (int, error) {
		return int(flag(n.Has(n.Resolve(uint64(object))))), n.Await(uint64(object), wanted != 0)
	})
}

//export repnode_set_level
func repnode_set_level(handle C.repnode_client, name *C.const_char, loaded C.uint32_t) C.int32_t {
	return live("set_level", handle, aClient, func(n *named) error {
		if name == nil {
			return null("name")
		}
		return n.SetLevelLoaded(C.GoString(name), loaded != 0)
	})
}

//export repnode_spawn_failed
func repnode_spawn_failed(handle C.repnode_client, object C.repnode_id, why *C.const_char) C.int32_t {
	return live("spawn_failed", handle, aClient, func(n *named) error {
		switch {
		case why == nil:
			return null("why")
		case !n.Has(n.Resolve(uint64(object))):
			return missing(object)
		}
		return n.SpawnFailed(uint64(object), C.GoString(why))
	})
}

//export repnode_objects
func repnode_objects(handle C.repnode_client, ids *C.repnode_id, capacity C.uint32_t) C.int32_t {
	return joined("objects", handle, aClient, func(n *named) (int, error) { return lendIDs(n.Objects(), ids, capacity) })
}

//export repnode_schema_json
func repnode_schema_json(handle C.repnode_client, out **C.const_char) C.int32_t {
	return joined("schema_json", handle, aClient, func(n *named) (int, error) { return n.lendJSON(n.Catalog(), out) })
}

//export repnode_object_json
func repnode_object_json(handle C.repnode_client, object C.repnode_id, out **C.const_char) C.int32_t {
	return joined("object_json", handle, aClient, func(n *named) (int, error) {
		values, err := n.Values(uint64(object))
		if values == nil {
			return 0, cmp.Or(err, missing(object))
		}
		return n.lendJSON(values, out)
	})
}

func (s *session) lendJSON(value any, out **C.const_char) (int, error) {
	if out == nil {
		return 0, null("json")
	}
	text, err := json.Marshal(value)
	if err != nil {
		return 0, err
	}
	C.free(s.json)
	s.json = unsafe.Pointer(C.CString(string(text)))
	store(out, (*C.const_char)(s.json))
	return len(text), nil
}
