package trace_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/bench/trace"
	"github.com/repnode/repnode/internal/fuzztest"
)

// Whatever is accepted can be played by the benchmark.
func FuzzTrace(f *testing.F) {
	const text = "tick,id,x,y,z,yaw,health\n7,10,1.5,-2,0.25,3,90\n7,9,0,0,,,\n8,ball,4,4,1,0,1\n9,10,2.5,-2,,,\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(f, err)
	for _, seed := range []string{
		text, utf16, strings.NewReplacer(",", "\t", "\n", "\r").Replace(text), strings.NewReplacer(",", ";", ".", ",").Replace(text),
		"\ufeffA \"title\"\r\n\r\nY,X,note,\"ID\",TICK\r\n-2,2.5e3,\"a, b\",10,-9.0\r\n,,,\r\n",
		"tick,id,x,y\n0,a,0,0\n999999,a,0,0\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		fuzztest.Bound(t, 1<<20+1024*len(text), func() {
			got, err := trace.Read(bytes.NewReader(text))
			if err != nil {
				require.Less(t, len(err.Error()), 1000)
				return
			}
			alive, most := 0, 0
			w := scene.New(scene.Recorded(got), func(e scene.Event, _ *scene.Object) {
				alive += map[scene.Event]int{scene.Spawned: 1, scene.Destroyed: -1}[e]
				most = max(most, alive)
			})
			const played = 1000
			for range min(got.Ticks, played) {
				w.Step()
			}
			require.True(t, most == got.MostAtOnce || got.Ticks > played && most < got.MostAtOnce)
			for _, track := range got.Tracks {
				before := int64(-1)
				for _, r := range track.Rows {
					require.True(t, before < r.Tick && r.Tick < int64(got.Ticks))
					require.Zero(t, 0*(r.X+r.Y+r.Z+r.Yaw+r.Health), "a value is not finite")
					before = r.Tick
				}
			}
		})
	})
}

func TestAWideHeaderDoesNotSlowEachRow(t *testing.T) {
	text := "tick,id,x,y" + strings.Repeat(",", 60_000) + "\n" + strings.Repeat("0,a,0,0\n", 100_000)
	fuzztest.Bound(t, 100*len(text), func() {
		_, err := trace.Read(strings.NewReader(text))
		require.ErrorContains(t, err, "duplicate row")
	})
}
