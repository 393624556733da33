package replay_test

import (
	"bytes"
	"cmp"
	"compress/flate"
	"encoding/binary"
	"hash/crc32"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/fuzztest"
	"github.com/repnode/repnode/internal/replay"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// What a step of FuzzRecording's script adds to a file. The verb's high bits are a block's time in seconds.
const (
	addHeader = iota // the stored recording's, with edits
	addOwnHeader
	addTicks
	addKeyframe
	addEnd
	addPacked // a block of ticks whose data is taken as compressed already
	addBytes

	fileVerbs
)

// A forged recording, whose checksums are right, is played or refused.
func FuzzRecording(f *testing.F) {
	const maxMemory = 1 << 20
	replay.LimitMemory(f, maxMemory)
	forger := newForger(f)
	whole := forger.stored
	start := whole[:bytes.LastIndex(whole, fuzztest.Step(nil, addKeyframe|10<<4, nil))]
	f.Add(false, whole)
	f.Add(true, whole)
	f.Add(false, slices.Concat(fuzztest.Step(nil, addHeader, []byte{4, 1, 0, 7, 9, 6, 0, 0}), start))
	f.Add(false, fuzztest.Step(nil, addOwnHeader, forger.header))
	f.Add(false, fuzztest.Step(fuzztest.Step(slices.Clone(start), addPacked|15<<4, split()[2][headSize:]), addBytes, []byte("cut")))
	require.NoError(f, read(f, forger.forge(f, whole)))
	require.NoError(f, watch(f, forger.forge(f, whole)))
	f.Fuzz(func(t *testing.T, watched bool, script []byte) {
		path := forger.forge(t, script)
		// A few bytes can ask for all the memory that there is to have, and then again.
		fuzztest.Bound(t, 32*maxMemory+maxMemory/8*len(script), func() {
			if _ = read(t, path); watched {
				_ = watch(t, path)
			}
		})
	})
}

// forger writes files from scripts, by docs/replays.md.
type forger struct {
	path           string
	preamble       []byte
	header, stored []byte // the stored recording's, and all of that as a script
	deflater       *flate.Writer
}

func newForger(t testing.TB) *forger {
	parts := split()
	f := &forger{path: filepath.Join(t.TempDir(), "forged.rec"), preamble: parts[0], deflater: must(flate.NewWriter(nil, flate.NoCompression))}
	for _, block := range parts[1:] {
		data := must(io.ReadAll(flate.NewReader(bytes.NewReader(block[headSize:]))))
		if block[0] == 'H' {
			f.header = data
			continue
		}
		seconds := byte(time.Duration(binary.LittleEndian.Uint64(block[1:])) / time.Second)
		f.stored = fuzztest.Step(f.stored, map[byte]byte{'T': addTicks, 'K': addKeyframe, 'E': addEnd}[block[0]]|seconds<<4, data)
	}
	return f
}

// forge starts with the stored header, unless the script starts with one.
func (f *forger) forge(t testing.TB, script []byte) (path string) {
	file := slices.Clone(f.preamble)
	for verb, data := range fuzztest.Steps(script, 64) {
		what, at := verb&15%fileVerbs, time.Duration(verb>>4)*time.Second
		if len(file) == preambleSize && what > addOwnHeader && what < addBytes {
			file = appendBlock(file, 'H', 0, f.deflate(f.header))
		}
		switch what {
		case addHeader:
			file = appendBlock(file, 'H', at, f.deflate(fuzztest.EditCatalog(f.header, data)))
		case addPacked:
			file = appendBlock(file, 'T', at, data)
		case addBytes:
			file = append(file, data...)
		default:
			file = appendBlock(file, " HTKE"[what], at, f.deflate(data))
		}
	}
	require.NoError(t, os.WriteFile(f.path, file, 0o600))
	return f.path
}

func (f *forger) deflate(data []byte) []byte {
	var packed bytes.Buffer
	f.deflater.Reset(&packed)
	must(f.deflater.Write(data))
	must(0, f.deflater.Close())
	return packed.Bytes()
}

func appendBlock(file []byte, kind byte, at time.Duration, packed []byte) []byte {
	le, table := binary.LittleEndian, crc32.MakeTable(crc32.Castagnoli)
	head := le.AppendUint32(le.AppendUint32(le.AppendUint64([]byte{kind}, uint64(at)), uint32(len(packed))), crc32.Checksum(packed, table))
	return slices.Concat(file, le.AppendUint32(head, crc32.Checksum(head, table)^uint32(len(file))), packed)
}

// read does all that `repnode replay` can without a node, and returns the first error.
func read(t testing.TB, path string) error {
	f, err := replay.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	described, dumped, traced := f.Describe(io.Discard), f.WriteJSON(io.Discard), f.WriteTrace(io.Discard)
	require.True(t, described == nil || dumped != nil && traced != nil, "what cannot be described was exported")
	s := f.NewState(nil)
	if err = f.Rewind(f.Duration); err == nil {
		err = f.Play(s, f.Duration, nil)
	}
	for _, o := range s.Objects {
		require.True(t, err != nil || o.Root == nil || s.Objects[o.Root.ID] == o.Root && slices.Contains(o.Root.Children, o))
	}
	return cmp.Or(described, dumped, traced, err)
}

// watch plays a recording to a real client, fast, and seeks in it.
func watch(t testing.TB, path string) error {
	m := must(nodetest.New(nodetest.Config{Config: node.Config{MaxConnections: 1, Logger: slog.New(slog.DiscardHandler)}}))
	p, err := m.Play(path)
	if err != nil {
		return err
	}
	require.NoError(t, p.SetSpeed(4))
	viewer := must(m.Connect("eve", nodetest.Link{}))
	viewer.SetMaxMemory(4 << 20)
	for tick := 0; tick < 20 && m.Err() == nil; tick++ {
		if m.Step(); tick == 12 {
			p.Seek(11 * time.Second)
			_ = viewer.SetView(schema.Vec3{}, 0.5) // it has closed, if the recording breaks its own limits
		}
	}
	return cmp.Or(m.Err(), m.Close())
}
