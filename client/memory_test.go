package client_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/internal/fuzztest"
	"github.com/repnode/repnode/internal/wire"
)

// welcomeWith starts a script whose class 1 and message 0 have these names and fields.
func welcomeWith(class, fields string) []byte {
	layout := fmt.Sprintf(`"fields":[%s]`, fields)
	text, _ := json.Marshal(wire.Welcome{Tick: 1, TickRate: 30, Catalog: fmt.Appendf(nil, `{"maxObjectBytes":16777216,"maxMessageBytes":64,
		"classes":[{},{"name":%q,%s}],"messages":[{"name":"Shout",%s}]}`, class, layout, layout)})
	return fuzztest.Step(nil, sendControl, append([]byte{byte(wire.WelcomeControl)}, text...))
}

func manyFields(n int, rest string) string {
	fields := make([]string, n)
	for i := range fields {
		fields[i] = fmt.Sprintf(`{"name":"%d",%s}`, i, rest)
	}
	return strings.Join(fields, ",")
}

// zeroList writes the only field of a row: a list of so many zero elements.
func zeroList(w *wire.Writer, length uint64) {
	w.Number(0, 0)
	w.Number(length, 2)
	w.Number(length, 0)
	w.Number(0, 0)
}

// repeat adds 300 packets, each with what write gives for so many numbers in a row.
func repeat(script []byte, each int, write func(w *wire.Writer, i uint32)) []byte {
	for packet := range 300 {
		var w wire.Writer
		for i := range each {
			write(&w, uint32(packet*each+i))
		}
		script = fuzztest.Step(script, sendSections|1<<4, w.Bytes())
	}
	return script
}

func record(w *wire.Writer, head wire.Head, fields func(*wire.Writer)) {
	w.Section(wire.Record)
	if head.Write(w); fields != nil {
		fields(w)
		w.Children(true)
		w.ID(0)
	}
}

func TestANodeCannotHaveAClientHoldMoreThanItsLimit(t *testing.T) {
	const maxMemory = 512 << 10
	h := newHostile(t)
	list := func(name, of string) string {
		return fmt.Sprintf(`{"name":%q,"kind":"list","elem":{"fields":[%s]}}`, name, of)
	}
	zeros := func(length uint64) func(*wire.Writer) { return func(w *wire.Writer) { zeroList(w, length) } }
	blank := func(fields uint64) func(*wire.Writer) { return func(w *wire.Writer) { w.Number(fields, 0) } }
	spawns := func(fields func(*wire.Writer)) func(*wire.Writer, uint32) {
		return func(w *wire.Writer, i uint32) {
			record(w, wire.Head{Slot: i, Verb: wire.Spawn, ID: 8 * uint64(i+1), Class: 1}, fields)
		}
	}
	passing := func(fields func(*wire.Writer)) func(*wire.Writer, uint32) {
		return func(w *wire.Writer, i uint32) {
			record(w, wire.Head{Verb: wire.Spawn, ID: 8 * uint64(i+1), Class: 1, Static: uint64(i + 1)}, fields)
			record(w, wire.Head{Verb: wire.Destroyed}, nil)
		}
	}
	shouts := func(length uint64) func(*wire.Writer, uint32) {
		return func(w *wire.Writer, _ uint32) {
			var message wire.Writer
			message.Number(0, 2)
			message.ID(0)
			zeroList(&message, length)
			w.Section(wire.Unreliable)
			w.Blob(message.Bytes())
		}
	}
	wide, ref := manyFields(1000, `"kind":"int"`), `{"kind":"ref"}`
	grid := list("Grid", list("", `{"kind":"int"}`))
	for name, c := range map[string]struct {
		foreign bool
		script  []byte
	}{
		"elements of no size":      {false, repeat(welcomeWith("X", list("A", wide)), 1, spawns(zeros(60<<20)))},
		"many lists":               {false, repeat(welcomeWith("X", list("A", ref)), 1, spawns(zeros(10_000)))},
		"many wide rows":           {false, repeat(welcomeWith("X", wide), 50, spawns(blank(1000)))},
		"the game's own elements":  {false, repeat(welcomeWith("Kit", `{"name":"Stock","kind":"map","elem":{}}`), 1, spawns(zeros(500_000)))},
		"a message":                {false, repeat(welcomeWith("X", list("At", ref)), 1, shouts(8<<20))},
		"static ids":               {false, repeat(welcomeWith("X", ""), 60, passing(blank(0)))},
		"messages between frames":  {true, repeat(welcomeWith("X", list("At", ref)), 1, shouts(5000))},
		"despawns between frames":  {true, repeat(welcomeWith("Kit", grid), 1, passing(zeros(2000)))},
		"states that wait to draw": {false, repeat(welcomeWith("Unit", `{"name":"Health","kind":"int","max":255},`+wide), 2, drawn)},
	} {
		t.Run(name, func(t *testing.T) {
			fuzztest.Bound(t, 16*maxMemory, func() {
				_, err := h.play(t, c.foreign, maxMemory, c.script)
				require.ErrorContains(t, err, "more than the client's MaxMemory")
			})
		})
	}
}

// drawn changes the first of 1,001 fields of two objects.
func drawn(w *wire.Writer, i uint32) {
	record(w, wire.Head{Slot: i % 2, Verb: wire.Spawn, ID: uint64(1 + i%2), Class: 1}, func(w *wire.Writer) {
		w.Number(0, 0)
		w.Bits(uint64(i%256), 8)
		w.Number(1000, 0)
	})
}

func TestWhatIsGoneCountsNoLongerAgainstTheLimit(t *testing.T) {
	match, ships, c := fleet(t, client.Hooks[Ship]{Interpolate: true})
	c.SetMaxMemory(1 << 20)
	for range 30 {
		h := must(ships.Spawn(&Ship{Cargo: make([]uint16, 50_000)}))
		require.True(t, match.Until(time.Second, func() bool { return c.Has(c.Resolve(h.ID())) }), c.Err())
		require.NoError(t, match.World().Destroy(h))
		match.Run(time.Second / 5)
	}
	require.NoError(t, c.Err())
}
