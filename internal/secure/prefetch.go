package secure

import (
	"crypto/cipher"
	"reflect"

	"github.com/repnode/repnode/asm"
)

// PrefetchSeal asks for what Seal will read besides the session itself: most of a kilobyte of tables.
func (s *Session) PrefetchSeal() { prefetchTables(s.send) }

// PrefetchOpen is PrefetchSeal for Open.
func (s *Session) PrefetchOpen() { prefetchTables(s.recv) }

func prefetchTables(aead cipher.AEAD) {
	if v := reflect.ValueOf(aead); v.Kind() == reflect.Pointer {
		asm.PrefetchBytes((*byte)(v.UnsafePointer()), v.Type().Elem().Size())
	}
}
