package sim

// .ci/arch builds these tests for each architecture and compares their digests. So that only the product can make
// those differ, the games here convert every product before they add to it, and call nothing of package math that
// rounds but Sqrt.

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/cryptotest"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/internal/replay"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/node/nodetest"
)

var digestsPath = flag.String("digests", "", "write digests of the seeds to this file")

// digest is the hash of a stream, and its length.
type digest struct {
	hash  hash.Hash
	bytes int
}

func (d *digest) Write(b []byte) (int, error) {
	d.bytes += len(b)
	return d.hash.Write(b)
}

// witness digests all that comes of a match.
type witness struct {
	t *testing.T
	// Packets are those that reach a client. With the keys fixed, sealed stands for the plaintext of all others too.
	packets, sealed, values, recording digest

	finish func()
}

func (w *witness) watch(m *nodetest.Match) {
	const tagSize = 16
	m.Sniff = func(datagram []byte) {
		// A handshake has the time of day, and the head and the tag depend on a connection id that no seed fixes.
		if secure.IsData(datagram) {
			_, _ = w.sealed.Write(datagram[secure.Overhead-tagSize : len(datagram)-tagSize])
		}
	}
	path := filepath.Join(w.t.TempDir(), "match.rec")
	recording, err := m.Record(path)
	require.NoError(w.t, err)
	w.finish = func() {
		require.NoError(w.t, recording.Close())
		file, err := replay.Open(path)
		require.NoError(w.t, err)
		defer file.Close()
		require.NoError(w.t, file.WriteJSON(&w.recording))
	}
}

func (w *witness) tap(c *nodetest.Client) {
	c.SetTap(func(_ time.Duration, _ uint32, packet []byte) { _, _ = w.packets.Write(packet) })
}

// see takes values, whose floats are printed with every digit that tells them apart.
func (w *witness) see(values ...any) { _, _ = fmt.Fprintln(&w.values, values...) }

// seeFlat is see for a value with no pointers and no padding, at a small part of the cost.
func seeFlat[T any](w *witness, value T) {
	_, _ = w.values.Write(unsafe.Slice((*byte)(unsafe.Pointer(&value)), unsafe.Sizeof(value)))
}

func witnessSim(w *witness, seed uint64, ticks int) {
	s := newSim(seed)
	s.onStart = func() { w.watch(s.match) }
	s.onConnect = func(p *peer) {
		w.tap(p.Client)
		p.OnFrame = func() {
			if n := uint64(len(p.sightings)); n > 0 {
				w.see(p.sightings[p.Tick()%n].state)
			}
		}
	}
	_, err := s.run(ticks)
	require.NoError(w.t, err)
}

func writeDigests(t *testing.T, to io.Writer, seed uint64, ticks int) {
	for i, scene := range []func(*witness, uint64, int){witnessSim, witnessEdges} {
		cryptotest.SetGlobalRandom(t, seed)
		w := &witness{t: t}
		parts := []*digest{&w.packets, &w.sealed, &w.values, &w.recording}
		for _, d := range parts {
			d.hash = sha256.New()
		}
		scene(w, seed, ticks)
		w.finish()
		for j, d := range parts {
			_, _ = fmt.Fprintf(to, "%s seed %d %s: %d bytes, %x\n",
				[]string{"sim", "edges"}[i], seed, []string{"packets", "sealed", "values", "recording"}[j], d.bytes, d.hash.Sum(nil))
		}
	}
}

// TestEveryKernelGivesTheSameDigests plays one short seed, unless it is to write them.
func TestEveryKernelGivesTheSameDigests(t *testing.T) {
	count, length := uint64(*seeds), *ticks
	if *digestsPath == "" {
		count, length = 1, 40
	}
	t.Cleanup(func() { require.NoError(t, asm.Use("auto")) })
	var first string
	for _, kernel := range asm.Available() {
		require.NoError(t, asm.Use(kernel.String()))
		var all strings.Builder
		for seed := *firstSeed; seed < *firstSeed+count; seed++ {
			writeDigests(t, &all, seed, length)
		}
		if kernel == asm.Go {
			first = all.String()
		}
		require.Equal(t, first, all.String(), "%v against %v", asm.Go, kernel)
	}
	t.Logf("kernels: %v", asm.Available())
	require.NotRegexp(t, `edges.*: 0 bytes`, first)
	if *digestsPath != "" {
		require.NoError(t, os.WriteFile(*digestsPath, []byte(first), 0o644))
	}
}
