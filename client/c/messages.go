//go:build cgo

package main

// #include "glue.h"
import "C"

import (
	"fmt"
	"time"
	"unsafe"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/schema"
)

//export repnode_receive
func repnode_receive(handle C.repnode_client, layout *C.const_struct, out *C.repnode_type) C.int32_t {
	return bind("receive", handle, layout, out, aReceived, func(n *named, s *rep.Struct, tag uint64) error { return n.Handle(s, tag) })
}

//export repnode_sender
func repnode_sender(handle C.repnode_client, layout *C.const_struct, out *C.repnode_type) C.int32_t {
	return bind("sender", handle, layout, out, aSender, func(n *named, s *rep.Struct, _ uint64) (err error) {
		n.send, err = n.Sender(s)
		return err
	})
}

//export repnode_send
func repnode_send(sender C.repnode_type, on C.repnode_id, message C.const_pointer, size C.uint32_t) C.int32_t {
	return live("send", sender, aSender, func(n *named) error {
		if err := checkValue("message", unsafe.Pointer(message), size, n.size); err != nil {
			return err
		}
		return n.send(uint64(on), unsafe.Pointer(message))
	})
}

//export repnode_flush
func repnode_flush(handle C.repnode_client) C.int32_t {
	return live("flush", handle, aClient, func(n *named) error {
		n.Flush()
		return nil
	})
}

//export repnode_inputs
func repnode_inputs(handle C.repnode_client, layout *C.const_struct, out *C.repnode_type) C.int32_t {
	return bind("inputs", handle, layout, out, anInput, func(n *named, s *rep.Struct, _ uint64) (err error) {
		n.input, err = n.SendInputs(s)
		return err
	})
}

//export repnode_set_input
func repnode_set_input(inputs C.repnode_type, input C.const_pointer, size C.uint32_t) C.int32_t {
	return live("set_input", inputs, anInput, func(n *named) error {
		err := checkValue("input", unsafe.Pointer(input), size, n.size)
		if err == nil {
			copy(n.input, unsafe.Slice((*byte)(input), size))
		}
		return err
	})
}

//export repnode_predict
func repnode_predict(class C.repnode_type, step C.repnode_step, user C.uint64_t) C.int32_t {
	return live("predict", class, aClass, func(n *named) error {
		if step == nil {
			return null("step")
		}
		return n.class.Predict(func(value, input unsafe.Pointer) {
			if n.use.Load() != freed { // after an editor's reload the function is gone
				C.glue_step(step, value, input, user)
			}
		})
	})
}

//export repnode_set_view
func repnode_set_view(handle C.repnode_client, x, y, z, scale C.float) C.int32_t {
	return live("set_view", handle, aClient, func(n *named) error {
		return n.SetView(schema.Vec3{X: float32(x), Y: float32(y), Z: float32(z)}, float32(scale))
	})
}

//export repnode_seek
func repnode_seek(handle C.repnode_client, seconds C.double) C.int32_t {
	return live("seek", handle, aClient, func(n *named) error {
		if !(seconds >= 0 && seconds <= 1e9) {
			return fmt.Errorf("%v seconds is not between 0 and 1e9", seconds)
		}
		return n.Seek(time.Duration(float64(seconds) * float64(time.Second)))
	})
}

//export repnode_set_speed
func repnode_set_speed(handle C.repnode_client, speed C.double) C.int32_t {
	return live("set_speed", handle, aClient, func(n *named) error { return n.SetSpeed(float64(speed)) })
}
