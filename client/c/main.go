//go:build cgo

// Command c is the C library: package client behind repnode.h, built with -buildmode=c-shared.
//
// Here are only handles, the checking of arguments, and C's memory. Every export that can fail runs
// inside guard, so no panic reaches C; all that C is lent lies in C's heap, so no Go pointer does.
package main

// // Or the DLL would need those of MinGW, for its thread-local text.
// #cgo windows LDFLAGS: -static
// #include "glue.h"
import "C"

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/repnode/repnode/client"
)

func main() {}

// A text or a list of C's is a Go string only where pointers have 64 bits.
var _ [8]byte = [unsafe.Sizeof(uintptr(0))]byte{}

// failure is an error with a code other than REPNODE_E_INVALID.
type failure struct {
	error
	code C.int32_t
}

func (f failure) Unwrap() error { return f.error }

func fail(code C.int32_t, format string, args ...any) error {
	return failure{fmt.Errorf(format, args...), code}
}

func null(name string) error { return fmt.Errorf("%s is null", name) }

func internal(fault any) error {
	return fail(C.REPNODE_E_INTERNAL, "a fault in the library: %v", fault)
}

// guard turns a call's error or panic into a code, and a text for repnode_error.
func guard(name string, call func() (int, error)) (result C.int32_t) {
	defer func() {
		if fault := recover(); fault != nil {
			result = report(name, internal(fault))
		}
	}()
	n, err := call()
	if err != nil {
		return report(name, err)
	}
	return C.int32_t(n)
}

func report(name string, err error) C.int32_t {
	text, into := "repnode_"+name+": "+err.Error(), unsafe.Slice((*byte)(unsafe.Pointer(C.glue_error())), C.GLUE_ERROR_SIZE)
	into[copy(into, strings.ToValidUTF8(text[:min(len(text), len(into)-1)], ""))] = 0
	if f, ok := errors.AsType[failure](err); ok {
		return f.code
	}
	switch {
	case errors.As(err, new(*client.Reason)):
		return C.REPNODE_E_ENDED
	case errors.Is(err, client.ErrLimit):
		return C.REPNODE_E_LIMIT
	default:
		return C.REPNODE_E_INVALID
	}
}

//export repnode_abi
func repnode_abi() C.int32_t { return C.REPNODE_ABI }

//export repnode_error
func repnode_error() *C.const_char { return C.glue_error() }

// heap is a rep.Heap.
func heap(block unsafe.Pointer, size int) unsafe.Pointer {
	if size == 0 {
		C.free(block)
		return nil
	}
	if block = C.realloc(block, C.size_t(size)); block == nil {
		panic(fmt.Sprintf("out of memory for %d bytes", size))
	}
	return block
}

// checkValue checks a pointer to a struct, and what the caller says is its size.
func checkValue(name string, value unsafe.Pointer, size C.uint32_t, want int) error {
	switch {
	case value == nil:
		return null(name)
	case int(size) != want:
		return fmt.Errorf("size is %d, and the struct has %d bytes", size, want)
	}
	return nil
}

// lendIDs copies as many ids as there is room for, and returns how many there are.
func lendIDs(all []uint64, ids *C.repnode_id, capacity C.uint32_t) (int, error) {
	if ids == nil && capacity > 0 {
		return 0, null("ids")
	}
	copy(unsafe.Slice((*uint64)(unsafe.Pointer(ids)), capacity), all)
	return len(all), nil
}
