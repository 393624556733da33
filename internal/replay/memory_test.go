package replay_test

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/fuzztest"
	"github.com/repnode/repnode/internal/replay"
	"github.com/repnode/repnode/internal/wire"
)

func TestAForgedRecordingIsHeldToALimitOnMemory(t *testing.T) {
	const maxMemory = 1 << 20
	const spawn, update, message, hide, destroy = 1, 2, 4, 5, 7
	replay.LimitMemory(t, maxMemory)
	forger := newForger(t)
	// forge returns a file of one tick, whose class 1 and message 0 have one list.
	forge := func(element string, times int, ops ...[]byte) string {
		fields := fmt.Sprintf(`{"fields":[{"name":"A","kind":"list","elem":{"fields":[%s]}}],"name":"X"}`, element)
		header := fmt.Appendf(nil, `{"tickRate":30,"catalog":{"maxObjectBytes":16777216,"maxMessageBytes":64,"classes":[{},%s],"messages":[%[1]s]}}`, fields)
		tick := slices.Concat([]byte{0, 1, 30}, bytes.Repeat(slices.Concat(ops...), times), []byte{0})
		return forger.forge(t, fuzztest.Step(fuzztest.Step(nil, addOwnHeader, header), addTicks, tick))
	}
	zeros := func(n uint64) []byte { return append(binary.AppendUvarint([]byte{1}, n), 0, 0) }
	next, flag := []byte{spawn, 2, 1, 0, 0, 0}, `{"kind":"bool"}`
	refused := func(play func(testing.TB, string) error, path string) {
		t.Helper()
		fuzztest.Bound(t, 32*maxMemory, func() { require.ErrorContains(t, play(t, path), "needs more than 1048576 bytes of memory") })
	}

	for _, play := range []func(testing.TB, string) error{read, watch} {
		refused(play, forge(flag, 1, next, zeros(60<<20)))
		refused(play, forge(flag, 1000, next, zeros(10_000)))
		refused(play, forge(flag, 1, []byte{message, 0, 0}, zeros(60<<20)))
	}
	// An export notes each operation until the tick ends, and JSON repeats a name for each element.
	refused(read, forge(flag, 1, next, []byte{0}, bytes.Repeat([]byte{update, 0, 0}, 11_000)))
	refused(read, forge(`{"kind":"bool","name":"`+strings.Repeat("n", 10_000)+`"}`, 1, next, zeros(50_000)))
	// A node keeps what is hidden, and what has ended until it next publishes.
	for _, ending := range []byte{hide, destroy} {
		path := forge(flag, 100, next, zeros(10_000), []byte{ending, 0})
		require.NoError(t, open(t, path).Describe(io.Discard))
		refused(watch, path)
	}
}

func TestAHeaderThatInflatesPastItsLimitIsRefusedUnread(t *testing.T) {
	var chunk bytes.Buffer
	deflater := must(flate.NewWriter(&chunk, flate.BestSpeed))
	must(deflater.Write(make([]byte, 1<<20)))
	require.NoError(t, deflater.Flush())
	file := appendBlock(split()[0], 'H', 0, bytes.Repeat(chunk.Bytes(), wire.MaxUnitSize>>20+1))
	fuzztest.Bound(t, 1<<20, func() {
		_, err := openBytes(t, t.TempDir(), file)
		require.ErrorContains(t, err, "a block holds more than")
	})
}
