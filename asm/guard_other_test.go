//go:build !linux

package asm

import "testing"

func guarded[T any](_ *testing.T, n int) []T { return make([]T, n) }
